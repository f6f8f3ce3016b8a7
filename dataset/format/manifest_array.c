#include "dataset/format/manifest_array.h"

#include "base/file.h"

#include <stdlib.h>
#include <string.h>

enum { CHECKSUM_DIGITS = 16 };

static perch_status read_view(const doc_node *entry, perch_array *view, perch_error *err)
{
    const doc_node *node;
    int dtype;
    TRY(doc_require(entry, "dtype", &node, err));
    TRY(doc_choice(node, dtype_names, &dtype, err));
    TRY(doc_require(entry, "shape", &node, err));
    if (node->kind != DOC_LIST || node->count < 1 || node->count > 2)
        return doc_refuse(node, "[rows] or [rows, width]", err);
    *view = (perch_array){.dtype = (perch_dtype)dtype, .ndim = (int32_t)node->count};
    for (size_t i = 0; i < node->count; i++)
        TRY(doc_integer(&node->items[i], (int64_t)i, MOST_IDS + 1, &view->shape[i], err));
    return PERCH_OK;
}

static perch_status read_unit(const doc_node *entry, stored_array *array, perch_error *err)
{
    const doc_node *unit = doc_find(entry, "unit");
    array->in_nanoseconds = unit;
    return unit ? doc_choice(unit, (const char *[]){"ns", NULL}, &(int){0}, err) : PERCH_OK;
}

static perch_status read_checksum(const doc_node *node, uint64_t *out, perch_error *err)
{
    const char *digits;
    TRY(doc_text(node, &digits, err));
    if (strlen(digits) != CHECKSUM_DIGITS || strspn(digits, "0123456789abcdef") != CHECKSUM_DIGITS)
        return doc_refuse(node, "16 hexadecimal digits", err);
    *out = strtoull(digits, NULL, 16);
    return PERCH_OK;
}

static perch_status locate(perch_dataset *dataset, const char *file, stored_array *array,
                           perch_error *err)
{
    array->file = file;
    array->path = file ? path_join(&dataset->pool, dataset->path, file) : NULL;
    return array->path ? PERCH_OK : fail_memory(err, "a manifest");
}

static perch_status list_by_part(const perch_dataset *dataset, const doc_node *entry,
                                 const char *key, const doc_node **out, perch_error *err)
{
    TRY(doc_require(entry, key, out, err));
    if ((*out)->kind != DOC_LIST || (*out)->count != dataset->part_count)
        return doc_refuse(*out, "a list with an entry for each part", err);
    return PERCH_OK;
}

static perch_status read_slices(perch_dataset *dataset, const doc_node *entry, const char *file,
                                stored_array *array, perch_error *err)
{
    const doc_node *rows;
    const doc_node *checksums;
    TRY(list_by_part(dataset, entry, "rows", &rows, err));
    TRY(list_by_part(dataset, entry, "xxh3", &checksums, err));
    array->slices = arena_alloc(&dataset->pool, dataset->part_count, sizeof *array->slices);
    array->path = arena_printf(&dataset->pool, "%s/part-*/%s", dataset->path, file);
    if (!array->slices || !array->path)
        return fail_memory(err, "a manifest");
    int64_t total = 0;
    for (size_t part = 0; part < dataset->part_count; part++) {
        stored_array *slice = &array->slices[part];
        *slice = (stored_array){.name = array->name, .view = array->view};
        TRY(doc_integer(&rows->items[part], 0, MOST_IDS, &slice->view.shape[0], err));
        TRY(read_checksum(&checksums->items[part], &slice->checksum, err));
        TRY(locate(dataset, arena_printf(&dataset->pool, PART_FOLDER "/%s", part, file), slice,
                   err));
        total += slice->view.shape[0];
    }
    if (total != array->view.shape[0])
        return fail(err, PERCH_EFORMAT, "%s: '%s' has %s rows, but its slices have %s",
                    entry->place, array->name, count_text(array->view.shape[0]).text,
                    count_text(total).text);
    return PERCH_OK;
}

perch_status read_array(perch_dataset *dataset, const doc_node *entry, int64_t rows,
                        array_form form, stored_array *array, perch_error *err)
{
    static const char *const keys[] = {"file", "dtype", "shape", "xxh3", "rows", "unit", NULL};
    const char *file;
    TRY(doc_check_keys(entry, keys, err));
    TRY(doc_text_at(entry, "file", &file, err));
    if (path_leaves_folder(file))
        return doc_refuse(doc_find(entry, "file"), "a path within the dataset's folder", err);
    *array = (stored_array){.name = entry->key};
    const bool is_as_found = dataset->takes_files_as_found && !doc_find(entry, "rows");
    if (is_as_found)
        TRY(locate(dataset, file, array, err));
    TRY(is_as_found ? array_adopt_header(array, err) : read_view(entry, &array->view, err));
    TRY(read_unit(entry, array, err));
    if (rows != ANY_ROWS && array->view.shape[0] != rows)
        return fail(err, PERCH_EFORMAT, "%s: '%s' has %s rows, but its type needs %s", entry->place,
                    array->name, count_text(array->view.shape[0]).text, count_text(rows).text);
    if (dataset->part_count > 1 &&
        (form == DIVIDED || (form == DIVIDED_IF_WIDE && table_is_divided(false, &array->view))))
        return read_slices(dataset, entry, file, array, err);

    if (doc_find(entry, "rows"))
        return fail(err, PERCH_EFORMAT, "%s: '%s' must be whole, not divided among parts",
                    entry->place, array->name);
    if (is_as_found && !doc_find(entry, "xxh3"))
        return PERCH_OK;
    const doc_node *checksum;
    TRY(doc_require(entry, "xxh3", &checksum, err));
    TRY(read_checksum(checksum, &array->checksum, err));
    return locate(dataset, file, array, err);
}
