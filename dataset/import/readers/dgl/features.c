/* A part's files of features have rows only for what it owns, in the order of the ids. So a whole
 * table is the parts' rows end to end. */
#include "dataset/import/readers/dgl/parts.h"

#include "base/names.h"
#include "base/observer.h"
#include "dataset/import/arrays/arrays.h"
#include "dataset/import/source/copy.h"

#include <inttypes.h>
#include <stdlib.h>

static perch_status type_of(const dgl_numbering *ids, const found_array *array, size_t *type,
                            perch_error *err)
{
    for (*type = 0; *type < ids->type_count; ++*type)
        if (starts_with(array->name, ids->names[*type]) &&
            array->name[strlen(ids->names[*type])] == '/')
            return PERCH_OK;
    return fail(err, PERCH_EFORMAT, "%s is not named TYPE/NAME after one of the graph's %s types",
                array->values.path, ids->of_edges ? "edge" : "node");
}

/* Finds the feature that `array` continues, or starts one. */
static perch_status feature_for(dataset_builder *work, dgl_features *features,
                                const found_array *array, size_t type, dgl_feature **out,
                                perch_error *err)
{
    for (size_t i = 0; i < features->count; i++) {
        *out = &features->items[i];
        if (same_text((*out)->key, array->name))
            return PERCH_OK;
    }
    const npy_header *layout = &array->values.layout;
    if (layout->width == 0)
        return fail(err, PERCH_EFORMAT, "%s has no columns", array->values.path);
    const dgl_feature added = {array->name, type};
    TRY(ARENA_APPEND(&work->dataset->pool, features->items, features->count, added, "a feature",
                     err));
    *out = &features->items[features->count - 1];
    TRY(builder_scratch_array(work, array->values.path, layout->dtype, layout->width, &(*out)->rows,
                              err));
    (*out)->rows.shape.ndim = layout->ndim == 2 ? 2 : 1;
    return PERCH_OK;
}

static perch_status append_array(dataset_builder *work, dgl_features *features, size_t part,
                                 const found_array *array, perch_error *err)
{
    const matrix *values = &array->values;
    size_t type;
    TRY(type_of(features->ids, array, &type, err));
    const dgl_range *range = &dgl_part_ranges(features->ids, part)[type];
    if (values->layout.rows != range->count)
        return fail(err, PERCH_EFORMAT,
                    "%s has %" PRId64 " rows, but part %zu owns %" PRId64 " of that type",
                    values->path, values->layout.rows, part, range->count);
    if (range->count == 0)
        return PERCH_OK;
    dgl_feature *feature;
    TRY(feature_for(work, features, array, type, &feature, err));
    const perch_array *before = &feature->rows.shape;
    if (before->shape[0] != range->first)
        return fail(err, PERCH_EFORMAT, "%s is missing from the parts before it", values->path);
    if (before->dtype != values->layout.dtype || array_width(before) != values->layout.width)
        return fail(err, PERCH_EFORMAT,
                    "%s has rows of %" PRId64 " %s, but %s has rows of %" PRId64 " %s",
                    values->path, values->layout.width, dtype_names[values->layout.dtype],
                    feature->rows.path, array_width(before), dtype_names[before->dtype]);
    return copy_rows(work, values, &feature->rows, err);
}

perch_status dgl_append_features(dataset_builder *work, dgl_features *features, size_t part,
                                 const array_set *arrays, const char *path, perch_error *err)
{
    for (size_t i = 0; i < arrays->count; i++)
        TRY(append_array(work, features, part, &arrays->items[i], err));
    for (size_t i = 0; i < features->count; i++) {
        const dgl_feature *feature = &features->items[i];
        const dgl_range *range = &dgl_part_ranges(features->ids, part)[feature->type];
        if (feature->rows.shape.shape[0] != range->first + range->count)
            return fail(err, PERCH_EFORMAT, "%s lacks %s, which the parts before it have", path,
                        feature->key);
    }
    return PERCH_OK;
}

static const char *own_name(const dgl_features *features, const dgl_feature *feature)
{
    return feature->key + strlen(features->ids->names[feature->type]) + 1;
}

/* Whether an earlier feature of the type took the name, or a later one has it as its own. */
static bool is_taken(const dgl_features *features, size_t type, const found_array *wanted)
{
    const array_set *given = &features->ids->types[type]->arrays;
    bool taken = false;
    for (size_t i = 0; i < given->count; i++)
        taken |= same_text(given->items[i].name, wanted->name) &&
                 is_table(given->items[i].use) == is_table(wanted->use);
    for (size_t i = 0; i < features->count && is_table(wanted->use); i++)
        taken |= features->items[i].type == type &&
                 same_text(own_name(features, &features->items[i]), wanted->name);
    return taken;
}

/* Files of features cannot be renamed as .npy files can, so one that cannot have its usual name or
 * use stays a table, under its own. */
static perch_status name_feature(const import_source *source, const dgl_features *features,
                                 const dgl_feature *feature, found_array *out, perch_error *err)
{
    const perch_observer *observer = source->output.observer;
    *out = (found_array){own_name(features, feature), writer_matrix(&feature->rows)};
    found_array usual = *out;
    if (ends_with(out->name, "_mask"))
        TRY(classify_array(source_pool(source), &usual, err));
    else if (!features->ids->of_edges)
        usual.name = usual_name(out->name);
    if (same_text(usual.name, out->name))
        return PERCH_OK;
    if (!is_table(usual.use) && out->values.layout.width != 1)
        log_warning(observer, "%s is kept as a table: it has %" PRId64 " columns, and a split one",
                    feature->key, out->values.layout.width);
    else if (is_taken(features, feature->type, &usual))
        log_warning(observer, "%s is kept as the table '%s': another feature is '%s'", feature->key,
                    out->name, usual.name);
    else
        *out = usual;
    return PERCH_OK;
}

static int by_key(const void *a, const void *b)
{
    return strcmp(((const dgl_feature *)a)->key, ((const dgl_feature *)b)->key);
}

perch_status dgl_finish_features(const import_source *source, dgl_features *features,
                                 perch_error *err)
{
    if (features->count > 1) /* DGL saves them in the order of a hash table */
        qsort(features->items, features->count, sizeof *features->items, by_key);
    for (size_t i = 0; i < features->count; i++) {
        const dgl_feature *feature = &features->items[i];
        found_array array;
        TRY(name_feature(source, features, feature, &array, err));
        TRY(arrays_add(source_pool(source), &features->ids->types[feature->type]->arrays, array,
                       err));
    }
    return PERCH_OK;
}
