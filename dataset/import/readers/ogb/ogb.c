/* Reading the Open Graph Benchmark's datasets: raw/ holds the graph, as CSV or as .npz, and
 * split/SCHEME/ the splits. */
#include "dataset/import/readers/ogb/ogb.h"

#include "base/checked.h"
#include "base/file.h"
#include "base/names.h"
#include "base/observer.h"
#include "dataset/import/convert/convert.h"
#include "dataset/import/links/links.h"
#include "dataset/import/readers/reader.h"

static perch_status read_csv(import_source *source, const char *path, const char *file,
                             const char *suffix, array_set *found, perch_error *err)
{
    char *name = arena_printf(source_pool(source), "%.*s%s", (int)(strstr(file, ".csv") - file),
                              file, suffix);
    if (!name)
        return fail_memory(err, "a name");
    for (char *dash = strchr(name, '-'); dash; dash = strchr(dash, '-'))
        *dash = '_';
    const bool is_edges = same_text(name, "edge");
    const perch_dtype real = ends_with(name, "_feat") ? PERCH_F32 : PERCH_F64;
    found_array array = {is_edges ? "edge_index" : name};
    TRY(is_edges ? read_numbered_edges(&source->output, path, &array.values, err)
                 : read_number_table(&source->output, path, real, &array.values, err));
    return arrays_add(source_pool(source), found, array, err);
}

perch_status ogb_read_folder(import_source *source, const char *folder, const char *suffix,
                             array_set *found, perch_error *err)
{
    char **files;
    size_t count;
    TRY(folder_list(source_pool(source), folder, &files, &count, err));
    if (count == 0)
        return fail(err, PERCH_EFORMAT, "%s is empty", folder);
    for (size_t i = 0; i < count; i++) {
        const char *path;
        TRY(source_join(source, folder, files[i], &path, err));
        if (ends_with(path, ".csv") || ends_with(path, ".csv.gz"))
            TRY(read_csv(source, path, files[i], suffix, found, err));
        else if (ends_with(path, ".npz"))
            TRY(read_npz(&source->output, path, found, err));
        else if (ends_with(path, ".pt"))
            return fail(err, PERCH_EUNSUPPORTED,
                        "%s is a Python pickle, which perch cannot read. Save each of a link "
                        "dataset's splits again, as in numpy.savez('train.npz', "
                        "**torch.load('train.pt', weights_only=False)); or give --split none, or "
                        "shares such as 80/10/10, to do without them",
                        path);
        else
            log_warning(source->output.observer, "%s is left out: it is neither CSV nor .npz",
                        path);
    }
    return PERCH_OK;
}

/* Gives NULL if there is no scheme, or none is wanted. */
static perch_status choose_scheme(import_source *source, const char *path, const char **out,
                                  perch_error *err)
{
    const char *wanted = source->options.split;
    const char *folder;
    char **schemes = NULL;
    size_t count = 0;
    *out = NULL;
    TRY(source_join(source, path, "split", &folder, err));
    if (!source_keeps_splits(source))
        return PERCH_OK;
    if (path_is_folder(folder))
        TRY(folder_list(source_pool(source), folder, &schemes, &count, err));
    name_hint hint = hint_for(wanted ? wanted : "");
    for (size_t i = 0; i < count; i++) {
        if (wanted ? same_text(schemes[i], wanted) : count == 1)
            return source_join(source, folder, schemes[i], out, err);
        hint_offer(&hint, schemes[i]);
    }
    if (wanted)
        return fail(err, PERCH_EINVAL, "%s has no scheme '%s'; %s", folder, wanted,
                    hint_text(&hint));
    if (count > 0)
        return fail(err, PERCH_EINVAL, "%s has several schemes; with --split, %s", folder,
                    hint_text(&hint));
    return PERCH_OK;
}

static perch_status read_link_set(import_source *source, const char *path, link_set *out,
                                  perch_error *err)
{
    static const char *const keys[][2] = {
        {"edge", ""}, {"source_node", "target_node"}, {"head", "tail"}};
    TRY(read_npz(&source->output, path, &out->tables, err));
    for (size_t i = 0; i < out->tables.count; i++)
        if (same_text(out->tables.items[i].name, "relation"))
            out->tables.items[i].name = "edge_reltype";
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const matrix *first = arrays_table(&out->tables, keys[i][0]);
        const matrix *second = arrays_table(&out->tables, keys[i][1]);
        if (first && (second || !*keys[i][1])) {
            out->ends[0] = *first;
            out->ends[1] = second ? *second : (matrix){0};
            return PERCH_OK;
        }
    }
    return fail(
        err, PERCH_EFORMAT,
        "%s has no links: no array edge, nor source_node and target_node, nor head and tail", path);
}

static perch_status read_link_sets(import_source *source, const char *scheme,
                                   link_set sets[USUAL_SPLITS], bool *any, perch_error *err)
{
    for (int split = 0; split < USUAL_SPLITS; split++) {
        const char *path =
            arena_printf(source_pool(source), "%s/%s.npz", scheme, split_names[split]);
        if (!path)
            return fail_memory(err, "a path");
        if (split == SPLIT_TRAIN && !path_exists(path))
            return PERCH_OK;
        *any = true;
        TRY(read_link_set(source, path, &sets[split], err));
    }
    return PERCH_OK;
}

static perch_status read_ogb(import_source *source, const char *path, perch_error *err)
{
    const char *raw;
    const char *scheme;
    bool is_typed;
    TRY(source_join(source, path, "raw", &raw, err));
    TRY(choose_scheme(source, path, &scheme, err));
    TRY(ogb_read_typed(source, raw, scheme, &is_typed, err));
    if (is_typed)
        return PERCH_OK;

    array_set arrays = {0};
    link_set links[USUAL_SPLITS] = {0};
    bool has_links = false;
    if (scheme)
        TRY(read_link_sets(source, scheme, links, &has_links, err));
    if (scheme && !has_links)
        TRY(ogb_read_folder(source, scheme, "_idx", &arrays, err));
    TRY(ogb_read_folder(source, raw, "", &arrays, err));
    if (!arrays_table(&arrays, "edge_index"))
        return fail(err, PERCH_EFORMAT, "%s has neither edge.csv.gz nor a data.npz with edge_index",
                    raw);
    TRY(add_plain_graph(source, &arrays, err));
    found_type *edges = source_edges(source, PLAIN_NODE_TYPE, PLAIN_EDGE_TYPE, PLAIN_NODE_TYPE);
    bool is_published;
    TRY(ogb_settle_direction(source, path, edges, &is_published, err));
    /* OGB's graphs hold only training edges, though a later link may join the ends of one. */
    links[SPLIT_VALID].is_withheld = links[SPLIT_TEST].is_withheld = is_published;
    return has_links ? add_link_sets(source, edges, links, err) : PERCH_OK;
}

static perch_status find_ogb(const import_source *source, const char *path, const char **found,
                             perch_error *err)
{
    const char *raw;
    TRY(source_join(source, path, "raw", &raw, err));
    if (path_is_folder(raw))
        *found = path;
    return PERCH_OK;
}

const format_reader ogb_reader = {"an OGB folder", TAKES_DIRECTED | TAKES_NODES | TAKES_NAMED_SPLIT,
                                  find_ogb, read_ogb};
