/* Reading a folder that DGL's partition_graph wrote, one file at a time. */
#include "dataset/import/readers/dgl/parts.h"

#include "base/document.h"
#include "base/file.h"
#include "dataset/import/readers/reader.h"

/* Goes by a key's presence, so that a damaged file is still found, and then refused as such. */
static perch_status tell_if_metadata(const char *path, bool *is_metadata, perch_error *err)
{
    arena pool CLEANUP(arena_free) = {0};
    char *text;
    const perch_status status = has_extension(path, ".json")
                                    ? file_read_text(&pool, path, DOCUMENT_MAX_BYTES, &text, NULL)
                                    : PERCH_EFORMAT;
    *is_metadata = status == PERCH_OK && strstr(text, "\"node_map\"");
    return status == PERCH_ENOMEM ? fail_memory(err, path) : PERCH_OK;
}

static perch_status find_in_folder(const import_source *source, const char *folder,
                                   const char **out, perch_error *err)
{
    char **names;
    size_t count;
    const char *path;
    TRY(folder_list(source_pool(source), folder, &names, &count, err));
    for (size_t i = 0; i < count; i++) {
        TRY(source_join(source, folder, names[i], &path, err));
        bool is_metadata;
        TRY(tell_if_metadata(path, &is_metadata, err));
        if (!is_metadata)
            continue;
        if (*out)
            return fail(err, PERCH_EINVAL, "%s and %s both describe DGL partitions; import one",
                        *out, path);
        *out = path;
    }
    TRY(source_join(source, folder, "part0/node_feat.dgl", &path, err));
    if (!*out && path_exists(path))
        return fail(err, PERCH_EFORMAT,
                    "%s holds DGL's parts, but no JSON file with their node_map", folder);
    return PERCH_OK;
}

typedef struct joining {
    dataset_builder *output;
    dgl_metadata metadata;
    array_writer *pairs;
    dgl_features of_nodes;
    dgl_features of_edges;
} joining;

static perch_status open_bytes(dataset_builder *work, const char *path, matrix *out,
                               perch_error *err)
{
    uint64_t bytes;
    *out = (matrix){path, {.dtype = PERCH_U8, .ndim = 1, .width = 1}};
    TRY(file_open(path, &out->fd, &bytes, err));
    out->layout.rows = (int64_t)bytes;
    return builder_keep_fd(work, out->fd, err);
}

static perch_status join_edges(joining *work, size_t part, perch_error *err)
{
    matrix file;
    dgl_graph graph;
    TRY(open_bytes(work->output, work->metadata.parts[part].graph, &file, err));
    TRY(dgl_parse_graph(&work->output->dataset->pool, &file, &graph, err));
    TRY(dgl_append_edges(work->output, &work->metadata, part, &graph, work->pairs, err));
    builder_release(work->output, file.fd);
    return PERCH_OK;
}

static perch_status join_features(dataset_builder *output, dgl_features *features, size_t part,
                                  const char *path, perch_error *err)
{
    matrix file;
    array_set arrays;
    TRY(open_bytes(output, path, &file, err));
    TRY(dgl_parse_tensors(&output->dataset->pool, &file, &arrays, err));
    TRY(dgl_append_features(output, features, part, &arrays, path, err));
    builder_release(output, file.fd);
    return PERCH_OK;
}

static perch_status join_parts(joining *work, perch_error *err)
{
    const dgl_numbering *edges = &work->metadata.edges;
    work->pairs = arena_alloc(&work->output->dataset->pool, edges->type_count, sizeof *work->pairs);
    if (!work->pairs)
        return fail_memory(err, "the edge types");
    for (size_t type = 0; type < edges->type_count; type++)
        TRY(builder_scratch_array(work->output, work->metadata.path, PERCH_I64, 2,
                                  &work->pairs[type], err));
    for (size_t part = 0; part < work->metadata.part_count; part++) {
        const dgl_part_files *files = &work->metadata.parts[part];
        TRY(join_edges(work, part, err));
        TRY(join_features(work->output, &work->of_nodes, part, files->node_features, err));
        TRY(join_features(work->output, &work->of_edges, part, files->edge_features, err));
    }
    for (size_t type = 0; type < edges->type_count; type++)
        edges->types[type]->pairs = writer_matrix(&work->pairs[type]);
    return PERCH_OK;
}

static perch_status assign_nodes(import_source *source, const dgl_metadata *metadata,
                                 perch_error *err)
{
    source->part_count = metadata->part_count;
    for (size_t type = 0; type < metadata->nodes.type_count; type++) {
        found_type *nodes = metadata->nodes.types[type];
        nodes->owners = arena_alloc(source_pool(source), (size_t)nodes->count + 1, 1);
        if (!nodes->owners)
            return fail_memory(err, "the nodes' parts");
        for (size_t part = 0; part < metadata->part_count; part++) {
            const dgl_range *range = &dgl_part_ranges(&metadata->nodes, part)[type];
            memset(nodes->owners + range->first, (int)part, (size_t)range->count);
        }
    }
    return PERCH_OK;
}

static perch_status read_dgl(import_source *source, const char *metadata, perch_error *err)
{
    joining work = {&source->output, .of_nodes.ids = &work.metadata.nodes,
                    .of_edges.ids = &work.metadata.edges};
    TRY(dgl_metadata_read(source, metadata, &work.metadata, err));
    TRY(join_parts(&work, err));
    TRY(dgl_finish_features(source, &work.of_nodes, err));
    TRY(dgl_finish_features(source, &work.of_edges, err));
    return assign_nodes(source, &work.metadata, err);
}

static perch_status find_dgl(const import_source *source, const char *path, const char **found,
                             perch_error *err)
{
    if (path_is_folder(path))
        return find_in_folder(source, path, found, err);
    if (has_extension(path, ".dgl"))
        return fail(
            err, PERCH_EINVAL,
            "%s is only one of DGL's files; give the whole partition folder, or its JSON file",
            path);
    if (has_extension(path, ".json"))
        *found = path;
    return PERCH_OK;
}

const format_reader dgl_reader = {"a DGL partition folder", 0, find_dgl, read_dgl};
