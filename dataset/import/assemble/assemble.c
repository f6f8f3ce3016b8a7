#include "dataset/import/assemble/assemble.h"

#include "base/checked.h"
#include "base/mix.h"
#include "base/names.h"
#include "base/number.h"
#include "base/observer.h"
#include "dataset/format/lists.h"
#include "dataset/import/source/copy.h"
#include "dataset/import/splits/splits.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { IDS_AT_A_TIME = 4096, NO_LABEL = -1 };

/* Classes are often saved as floats only so that NaN can mark the unlabelled. Without a writer,
 * tells whether `labels` is such a column; with one, writes it as integers. */
static perch_status convert_classes(const found_array *labels, array_writer *writer,
                                    bool *are_classes, perch_error *err)
{
    const matrix *values = &labels->values;
    const perch_dtype dtype = values->layout.dtype;
    double reals[IDS_AT_A_TIME];
    int64_t classes[IDS_AT_A_TIME];
    bool any_missing = false;
    *are_classes = false;
    for (int64_t first = 0; first < values->layout.rows; first += IDS_AT_A_TIME) {
        const int64_t rows = MIN(IDS_AT_A_TIME, values->layout.rows - first);
        TRY(matrix_read(values, first, rows, reals, err));
        for (size_t i = 0; i < (size_t)rows; i++) {
            const bool missing = isnan(dtype_real_at(dtype, reals, i));
            any_missing |= missing;
            classes[i] = NO_LABEL;
            if (!missing &&
                !(dtype_integer_at(dtype, reals, i, &classes[i]) && classes[i] >= NO_LABEL))
                return PERCH_OK;
        }
        if (writer)
            TRY(writer_append(writer, classes, rows, err));
    }
    *are_classes = any_missing || labels->use == AS_LABELS;
    return PERCH_OK;
}

static perch_status write_array(dataset_builder *work, const char *type, const char *subfolder,
                                const found_array *found, array_list *list, perch_error *err)
{
    const npy_header *layout = &found->values.layout;
    const bool is_label_column = same_text(found->name, "y") && layout->width == 1;
    bool are_classes = false;
    if (is_label_column && dtype_is_real(layout->dtype))
        TRY(convert_classes(found, NULL, &are_classes, err));

    const perch_array shape = {.dtype = are_classes ? PERCH_I64 : layout->dtype,
                               .ndim = is_label_column ? 1 : MAX(layout->ndim, 1),
                               .shape = {0, layout->width}};
    array_writer writer;
    stored_array array;
    TRY_AT(builder_start_array(work, type, subfolder, found->name, shape, &writer, err), err, "%s",
           found->values.path);
    if (are_classes && found->use != AS_LABELS)
        log_info(work->observer, "%s: NaN labels are stored as -1", found->values.path);
    TRY(are_classes ? convert_classes(found, &writer, &are_classes, err)
                    : copy_rows(work, &found->values, &writer, err));
    TRY(builder_finish_array(work, &writer, &array, err));
    array.in_nanoseconds = found->in_nanoseconds;
    return dataset_add_array(work->dataset, list, &array, err);
}

static perch_status write_names(dataset_builder *work, const char *type, const char *subfolder,
                                const found_names *names, array_list *list, perch_error *err)
{
    if (!names->values.path)
        return PERCH_OK;
    const found_array values = {names->text.path ? NAME_STARTS : NAME_NUMBERS, names->values};
    TRY(write_array(work, type, subfolder, &values, list, err));
    if (!names->text.path)
        return PERCH_OK;
    return write_array(work, type, subfolder, &(found_array){NAME_TEXT, names->text}, list, err);
}

static perch_status check_shape(const found_type *type, found_array *array, perch_error *err)
{
    const npy_header *shape = &array->values.layout;
    const char *path = array->values.path;
    if (array->use == AS_SPLIT_IDS && shape->dtype == PERCH_BOOL)
        array->use = AS_SPLIT_MASK;
    if (!is_table(array->use) && shape->width != 1)
        return fail(err, PERCH_EFORMAT, "%s has %" PRId64 " columns, but a split has one", path,
                    shape->width);
    if (shape->width == 0)
        return fail(err, PERCH_EFORMAT, "%s has no columns", path);
    if (array->use != AS_SPLIT_IDS && shape->rows != type->count)
        return fail(err, PERCH_EFORMAT, "%s has %" PRId64 " rows, but there are %" PRId64 " %s%s",
                    path, shape->rows, type->count, type->from ? "edges in " : "nodes ",
                    type->from ? type->pairs.path : type->count_origin);
    return PERCH_OK;
}

/* A mirror that the source has itself needs no other. */
static void spare_given_reverses(const import_source *source, found_type *edges)
{
    if (!edges->from || edges->from == edges->to || !starts_with(edges->name, REVERSE_PREFIX))
        return;
    found_type *original = source_edges(source, edges->to->name,
                                        edges->name + strlen(REVERSE_PREFIX), edges->from->name);
    if (original && original->undirected) {
        log_info(source->output.observer, "%s is the reverse of %s, so none is added to either",
                 edges->name, original->name);
        original->undirected = edges->undirected = false;
    }
}

/* An edge type is called by its relation alone if no other type is. */
static perch_status name_edge_types(const import_source *source, perch_error *err)
{
    const char **names = arena_alloc(source_pool(source), source->type_count, sizeof *names);
    if (!names)
        return fail_memory(err, "a name");
    for (size_t i = 0; i < source->type_count; i++) {
        const found_type *type = source->types[i];
        size_t namesakes = 0;
        for (size_t k = 0; k < source->type_count; k++)
            namesakes += same_text(source->types[k]->name, type->name);
        names[i] = type->from && namesakes > 1
                       ? arena_printf(source_pool(source), "%s__%s__%s", type->from->name,
                                      type->name, type->to->name)
                       : type->name;
        if (!names[i])
            return fail_memory(err, "a name");
    }
    for (size_t i = 0; i < source->type_count; i++)
        source->types[i]->name = names[i];
    return PERCH_OK;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const found_array *)a)->name, ((const found_array *)b)->name);
}

static perch_status settle_types(import_source *source, perch_error *err)
{
    bool has_edges = false;
    for (size_t i = 0; i < source->type_count; i++) {
        found_type *type = source->types[i];
        has_edges |= type->from != NULL;
        if (type->arrays.count > 1)
            qsort(type->arrays.items, type->arrays.count, sizeof(found_array), by_name);
        for (size_t k = 0; k < type->arrays.count; k++)
            TRY(check_shape(type, &type->arrays.items[k], err));
        spare_given_reverses(source, type);
    }
    if ((source->options.undirected || source->options.reverse_all) && !has_edges)
        return fail(err, PERCH_EINVAL, "there are no edges to make undirected");
    return name_edge_types(source, err);
}

static perch_status write_nodes(dataset_builder *work, const found_type *type, perch_error *err)
{
    TRY(dataset_add_node_type(work->dataset, type->name, type->count, err));
    node_type *nodes = &work->dataset->nodes[work->dataset->node_type_count - 1];
    TRY(write_names(work, type->name, "originals", &type->originals, &nodes->originals, err));
    return write_names(work, type->name, "classes", &type->classes, &nodes->classes, err);
}

/* A timed edge that got no reverse because one comes later would tell a model that it is to be
 * answered. So each gets its own, unless every edge has one at the same time already, which is when
 * the edges' hashes add up to the same from either end. */
static perch_status needs_own_reverses(const found_type *edges, bool *out, perch_error *err)
{
    enum { ROWS_AT_A_TIME = 1024 };
    const matrix *times = times_of(edges);
    const int64_t total = edges->count - edges->withheld_count;
    if (*out || !edges->undirected || edges->from != edges->to || !times)
        return PERCH_OK;
    const size_t bytes = matrix_row_bytes(times);
    int64_t ends[ROWS_AT_A_TIME][2];
    char chunk[ROWS_AT_A_TIME * sizeof(uint64_t)];
    uint64_t balance = 0;
    for (int64_t first = 0; first < total; first += ROWS_AT_A_TIME) {
        const int64_t rows = MIN(ROWS_AT_A_TIME, total - first);
        TRY(matrix_read_integers(&edges->pairs, first, rows, ends[0], err));
        TRY(matrix_read(times, first, rows, chunk, err));
        for (int64_t i = 0; i < rows; i++) {
            uint64_t time = 0;
            memcpy(&time, chunk + i * bytes, bytes);
            balance += mix(mix(mix(0, time), (uint64_t)ends[i][0]), (uint64_t)ends[i][1]) -
                       mix(mix(mix(0, time), (uint64_t)ends[i][1]), (uint64_t)ends[i][0]);
        }
    }
    *out = balance != 0;
    return PERCH_OK;
}

static perch_status write_edges(dataset_builder *work, const found_type *type, bool reverse_all,
                                perch_error *err)
{
    TRY(needs_own_reverses(type, &reverse_all, err));
    const list_request request = {
        .edges = type->pairs,
        .withheld_count = type->withheld_count,
        .count_origins = {type->from->count_origin, type->to->count_origin},
        .undirected = type->undirected,
        .reverse_all = reverse_all,
    };
    edge_type edges = {.name = type->name};
    TRY(dataset_node_type(work->dataset, type->from->name, &edges.from, err));
    TRY(dataset_node_type(work->dataset, type->to->name, &edges.to, err));
    const uint64_t least_bytes = size_mul(8, (uint64_t)(type->to->count + type->count));
    TRY_AT(builder_check_room(work, least_bytes, "its lists", err), err,
           "%s has %s edges into %s nodes", type->pairs.path, count_text(type->count).text,
           count_text(type->to->count).text);
    return relation_add(work, edges, request, err);
}

static perch_status write_tables(dataset_builder *work, const found_type *type, perch_error *err)
{
    array_owner owner;
    TRY(dataset_owner(work->dataset, type->name, &owner, err));
    for (size_t i = 0; i < type->arrays.count; i++)
        if (is_table(type->arrays.items[i].use))
            TRY(write_array(work, type->name, "tables", &type->arrays.items[i], owner.tables, err));
    return PERCH_OK;
}

/* What can still be refused comes first, and the tables, which are the bulk, last. */
perch_status assemble(import_source *source, perch_error *err)
{
    dataset_builder *work = &source->output;
    split_plan plan;
    TRY(settle_types(source, err));
    TRY(splits_plan(source, &plan, err));
    for (size_t i = 0; i < source->type_count; i++) {
        const found_type *type = source->types[i];
        TRY(type->from ? write_edges(work, type, source->options.reverse_all, err)
                       : write_nodes(work, type, err));
        TRY(splits_write(source, &plan, type, err));
    }
    for (size_t i = 0; i < source->type_count; i++)
        TRY(write_tables(work, source->types[i], err));
    return PERCH_OK;
}
