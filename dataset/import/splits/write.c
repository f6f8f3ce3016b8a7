/* Writing splits as lists of ids. */
#include "dataset/import/splits/splits.h"

#include "base/bitset.h"
#include "base/checked.h"
#include "base/observer.h"
#include "base/pages.h"

#include <inttypes.h>

static perch_status start_split(dataset_builder *work, const found_type *type, const char *name,
                                array_writer *out, perch_error *err)
{
    const perch_array shape = shape_of_ids(type->from ? type->count : INT64_MAX);
    return builder_start_array(work, type->name, "splits", name, shape, out, err);
}

static perch_status finish_split(dataset_builder *work, const found_type *type,
                                 const array_writer *writer, perch_error *err)
{
    array_owner owner;
    stored_array split;
    TRY(dataset_owner(work->dataset, type->name, &owner, err));
    TRY(builder_finish_array(work, writer, &split, err));
    return dataset_add_array(work->dataset, owner.splits, &split, err);
}

perch_status splits_write_coded(dataset_builder *work, const found_type *type, split_coder code,
                                void *context, perch_error *err)
{
    array_writer splits[USUAL_SPLITS];
    for (int which = 0; which < USUAL_SPLITS; which++)
        TRY(start_split(work, type, split_names[which], &splits[which], err));

    int64_t members[CODES_AT_A_TIME];
    uint8_t codes[CODES_AT_A_TIME];
    for (int64_t first = 0; first < type->count; first += CODES_AT_A_TIME) {
        const int64_t count = MIN(CODES_AT_A_TIME, type->count - first);
        TRY(code(context, first, count, codes, err));
        for (int which = 0; which < USUAL_SPLITS; which++) {
            int64_t found = 0;
            for (int64_t i = 0; i < count; i++) { /* no branch: a random split would defeat it */
                members[found] = first + i;
                found += codes[i] == which;
            }
            TRY(writer_append_ids(&splits[which], members, found, err));
        }
        TRY(report_progress(work->observer, "writing splits", first + count, type->count, err));
    }
    for (int which = 0; which < USUAL_SPLITS; which++)
        TRY(finish_split(work, type, &splits[which], err));
    return PERCH_OK;
}

/* Turns `count` entries of a split, from `first` on, into the ids of its members. */
static perch_status members_of(const found_type *type, const found_array *split, int64_t first,
                               int64_t *entries, int64_t *count, perch_error *err)
{
    const bool is_mask = split->use == AS_SPLIT_MASK;
    int64_t members = 0;
    for (int64_t i = 0; i < *count; i++) {
        const int64_t entry = entries[i];
        if (is_mask && entry != 0 && entry != 1)
            return fail(err, PERCH_EFORMAT,
                        "%s: entry %" PRId64 " is %" PRId64 ", but a mask holds only 0 and 1",
                        split->values.path, first + i, entry);
        if (!is_mask && (entry < 0 || entry >= type->count))
            return fail(err, PERCH_ERANGE,
                        "%s: entry %" PRId64 " (counting from 0) is %" PRId64
                        ", which is out of range: there are %" PRId64 " %s%s",
                        split->values.path, first + i, entry, type->count,
                        type->from ? "edges" : "nodes ", type->from ? "" : type->count_origin);
        if (!is_mask || entry)
            entries[members++] = is_mask ? first + i : entry;
    }
    *count = members;
    return PERCH_OK;
}

static int64_t count_repeats(uint64_t *seen, const int64_t *ids, int64_t count)
{
    int64_t repeats = 0;
    for (int64_t i = 0; i < count; i++) {
        repeats += bitset_has(seen, (size_t)ids[i]);
        bitset_put(seen, (size_t)ids[i], true);
    }
    return repeats;
}

/* A 0 or a 1 for each row is a mask under any name: as ids, it would be two nodes over and over. */
static perch_status recognise_mask(const found_type *type, found_array *split, perch_error *err)
{
    int64_t entries[CODES_AT_A_TIME];
    if (split->values.layout.rows != type->count || type->count <= 2)
        return PERCH_OK;
    for (int64_t first = 0; first < type->count; first += CODES_AT_A_TIME) {
        const int64_t count = MIN(CODES_AT_A_TIME, type->count - first);
        TRY(matrix_read_integers(&split->values, first, count, entries, err));
        for (int64_t i = 0; i < count; i++)
            if (entries[i] != 0 && entries[i] != 1)
                return PERCH_OK;
    }
    split->use = AS_SPLIT_MASK;
    return PERCH_OK;
}

static perch_status write_listed(dataset_builder *work, const found_type *type, found_array *split,
                                 buffer *in_usual, perch_error *err)
{
    array_writer file;
    buffer seen CLEANUP(buffer_free) = {0};
    if (split->use == AS_SPLIT_IDS)
        TRY(recognise_mask(type, split, err));
    TRY(start_split(work, type, split->name, &file, err));
    TRY(buffer_reserve(&seen, bitset_size(type->count), split->name, err));
    TRY(buffer_reserve(in_usual, bitset_size(type->count), split->name, err));
    const bool is_usual = split_called(split->name, strlen(split->name)) != SPLIT_NONE;
    int64_t repeats = 0;
    int64_t usual_repeats = 0;
    int64_t entries[CODES_AT_A_TIME];
    for (int64_t first = 0; first < split->values.layout.rows; first += CODES_AT_A_TIME) {
        int64_t count = MIN(CODES_AT_A_TIME, split->values.layout.rows - first);
        TRY(matrix_read_integers(&split->values, first, count, entries, err));
        TRY(members_of(type, split, first, entries, &count, err));
        repeats += count_repeats(seen.data, entries, count);
        usual_repeats += is_usual ? count_repeats(in_usual->data, entries, count) : 0;
        TRY(writer_append_ids(&file, entries, count, err));
    }
    if (repeats > 0)
        log_warning(work->observer, "%s repeats %" PRId64 " ids, which are kept",
                    split->values.path, repeats);
    if (usual_repeats > repeats)
        log_warning(work->observer, "%s has %" PRId64 " ids that another split has too",
                    split->values.path, usual_repeats - repeats);
    TRY_AT(finish_split(work, type, &file, err), err, "%s", split->values.path);
    return PERCH_OK;
}

static perch_status read_codes(void *values, int64_t first, int64_t count, uint8_t *codes,
                               perch_error *err)
{
    return matrix_read(values, first, count, codes, err);
}

perch_status splits_write_given(dataset_builder *work, const found_type *type, perch_error *err)
{
    buffer in_usual CLEANUP(buffer_free) = {0}; /* the members of train, valid and test so far */
    for (size_t i = 0; i < type->arrays.count; i++) {
        found_array *array = &type->arrays.items[i];
        if (array->use == AS_SPLIT_CODES)
            TRY(splits_write_coded(work, type, read_codes, &array->values, err));
        else if (!is_table(array->use))
            TRY(write_listed(work, type, array, &in_usual, err));
    }
    return PERCH_OK;
}
