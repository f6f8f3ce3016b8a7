#include "dataset/import/source/source.h"

#include "base/file.h"
#include "base/names.h"
#include "base/number.h"
#include "base/observer.h"

#include <inttypes.h>

const char *const split_names[USUAL_SPLITS] = {"train", "valid", "test"};

split_code split_called(const char *name, size_t length)
{
    static const char *const spellings[USUAL_SPLITS][5] = {
        [SPLIT_TRAIN] = {"train", "training"},
        [SPLIT_VALID] = {"valid", "val", "validation", "dev"},
        [SPLIT_TEST] = {"test", "testing"},
    };
    for (split_code code = SPLIT_TRAIN; code < SPLIT_NONE; code++)
        for (const char *const *word = spellings[code]; *word; word++)
            if (strlen(*word) == length && strncasecmp(name, *word, length) == 0)
                return code;
    return SPLIT_NONE;
}

perch_status source_join(const import_source *source, const char *folder, const char *name,
                         const char **out, perch_error *err)
{
    *out = path_join(source_pool(source), folder, name);
    return *out ? PERCH_OK : fail_memory(err, "a path");
}

static perch_status add_type(import_source *source, found_type type, found_type **out,
                             perch_error *err)
{
    arena *pool = source_pool(source);
    TRY(dataset_check_name(type.name, err));
    type.name = arena_text(pool, type.name);
    found_type *added = arena_alloc(pool, 1, sizeof *added);
    if (!type.name || !added)
        return fail_memory(err, "a type");
    *added = type;
    *out = added;
    return ARENA_APPEND(pool, source->types, source->type_count, added, "a type", err);
}

perch_status source_add_nodes(import_source *source, const char *name, found_type **out,
                              perch_error *err)
{
    return add_type(source, (found_type){.name = name}, out, err);
}

perch_status source_add_edges(import_source *source, const char *from, const char *relation,
                              const char *to, found_type **out, perch_error *err)
{
    found_type edges = {.name = relation,
                        .undirected = source->options.undirected || source->options.reverse_all};
    TRY(source_nodes(source, from, &edges.from, err));
    TRY(source_nodes(source, to, &edges.to, err));
    if (source_edges(source, from, relation, to))
        return fail(err, PERCH_EINVAL, "the relation '%s' from %s to %s is given twice", relation,
                    from, to);
    return add_type(source, edges, out, err);
}

perch_status source_nodes(const import_source *source, const char *name, found_type **out,
                          perch_error *err)
{
    name_hint hint = hint_for(name);
    for (size_t i = 0; i < source->type_count; i++) {
        *out = source->types[i];
        if ((*out)->from)
            continue;
        if (same_text((*out)->name, name))
            return PERCH_OK;
        hint_offer(&hint, (*out)->name);
    }
    return fail(err, PERCH_EINVAL, "unknown node type '%s'; %s", name, hint_text(&hint));
}

found_type *source_edges(const import_source *source, const char *from, const char *relation,
                         const char *to)
{
    for (size_t i = 0; i < source->type_count; i++) {
        found_type *type = source->types[i];
        if (type->from && same_text(type->name, relation) && same_text(type->from->name, from) &&
            same_text(type->to->name, to))
            return type;
    }
    return NULL;
}

perch_status cut_triple(arena *pool, const char *text, const char *mark, const char *out[3],
                        perch_error *err)
{
    out[0] = out[1] = out[2] = NULL;
    const size_t gap = strlen(mark);
    char *copy = arena_text(pool, text);
    if (!copy)
        return fail_memory(err, "a name");
    char *first = strstr(copy, mark);
    char *second = first ? strstr(first + gap, mark) : NULL;
    if (!second || strstr(second + gap, mark))
        return PERCH_OK;
    *first = *second = '\0';
    out[0] = copy;
    out[1] = first + gap;
    out[2] = second + gap;
    return PERCH_OK;
}

perch_status arrays_add(arena *pool, array_set *set, found_array array, perch_error *err)
{
    for (size_t i = 0; i < set->count; i++)
        if (same_text(set->items[i].name, array.name) &&
            is_table(set->items[i].use) == is_table(array.use))
            return fail(err, PERCH_EFORMAT, "%s and %s would both be '%s'; remove or rename one",
                        set->items[i].values.path, array.values.path, array.name);
    return ARENA_APPEND(pool, set->items, set->count, array, "an array's description", err);
}

const matrix *arrays_table(const array_set *set, const char *name)
{
    for (size_t i = 0; i < set->count; i++)
        if (is_table(set->items[i].use) && same_text(set->items[i].name, name))
            return &set->items[i].values;
    return NULL;
}

/* Two edges could lie in rows or in columns. PyG's edge_index has them in columns, and so has an
 * array that was transposed to be saved. */
static perch_status check_square(const matrix *index, perch_error *err)
{
    int64_t ids[2][2];
    if (index->layout.column_major || strstr(index->path, "edge_index"))
        return PERCH_OK;
    TRY(matrix_read_integers(index, 0, 2, ids[0], err));
    if (ids[0][1] == ids[1][0])
        return PERCH_OK;
    return fail(err, PERCH_EFORMAT,
                "%s is 2 by 2, so its edges could be its rows or its columns; write them as text, "
                "or save them as edge_index.npy with the sources in the first row",
                index->path);
}

perch_status edges_set(const import_source *source, found_type *edges, const matrix *index,
                       perch_error *err)
{
    const npy_header *shape = &index->layout;
    if (shape->rows * shape->width > 0 &&
        (shape->ndim != 2 || (shape->rows != 2 && shape->width != 2)))
        return fail(err, PERCH_EFORMAT,
                    "%s has the shape [%" PRId64 ", %" PRId64 "], not [2, edges] or [edges, 2]",
                    index->path, shape->rows, shape->width);
    if (shape->dtype == PERCH_BOOL)
        return fail(err, PERCH_EFORMAT, "%s holds booleans, not ids", index->path);
    if (shape->rows == 2 && shape->width == 2 && !edges->has_sources_in_a_row)
        TRY(check_square(index, err));
    if (shape->rows * shape->width == 0)
        log_warning(source->output.observer, "%s has no edges", index->path);
    edges->pairs = shape->rows == 2 ? matrix_transposed(*index) : *index;
    edges->count = edges->pairs.layout.rows = shape->rows * shape->width / 2;
    edges->pairs.layout.width = edges->pairs.layout.ndim = 2;
    return PERCH_OK;
}

perch_status read_count(const matrix *values, int64_t *count, perch_error *err)
{
    const int64_t elements = values->layout.rows * values->layout.width;
    if (elements != 1)
        return fail(err, PERCH_EUNSUPPORTED, "%s lists %s graphs, and a dataset holds one",
                    values->path, count_text(elements).text);
    return matrix_read_integers(values, 0, 1, count, err);
}

perch_status check_edge_count(const found_type *edges, const matrix *stated, perch_error *err)
{
    int64_t count;
    TRY(read_count(stated, &count, err));
    if (count == edges->count)
        return PERCH_OK;
    return fail(err, PERCH_EFORMAT, "%s has %" PRId64 " edges, but %s says %" PRId64,
                edges->pairs.path, edges->count, stated->path, count);
}

const matrix *times_of(const found_type *type)
{
    const matrix *times = arrays_table(&type->arrays, "time");
    times = times ? times : arrays_table(&type->arrays, "edge_time");
    return type->from && times && times->layout.width == 1 ? times : NULL;
}

bool has_extension(const char *path, const char *extension)
{
    const size_t wanted = strlen(extension);
    size_t length = strlen(path);
    if (length > 3 && strcasecmp(path + length - 3, ".gz") == 0)
        length -= 3;
    return length >= wanted && strncasecmp(path + length - wanted, extension, wanted) == 0;
}
