/* Putting the collected ids in order, and giving each its number. */
#include "dataset/import/ids/ids.h"

#include "base/bitset.h"
#include "base/checked.h"
#include "base/number.h"
#include "base/observer.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS_AT_A_TIME = 1 << 14 };

typedef struct ranked_id {
    int64_t key; /* an integer id, or else a text's key */
    int64_t ordinal;
} ranked_id;

static size_t marked_words(const id_set *set)
{
    return set->direct_end ? bitset_words(set->direct_end) : 0;
}

int64_t ids_count(const id_set *set)
{
    int64_t count = set->rows + set->listed_count;
    for (size_t i = 0; i < marked_words(set); i++)
        count += __builtin_popcountll(((const uint64_t *)set->marks.data)[i]);
    return count;
}

/* Lists every id by its ordinal. */
static perch_status list_ids(id_set *set, ranked_id *ids, perch_error *err)
{
    TRY(buffer_reserve(&set->marked_before, marked_words(set) * sizeof(uint32_t), "ids", err));
    int64_t count = 0;
    for (size_t i = 0; i < marked_words(set); i++) {
        ((uint32_t *)set->marked_before.data)[i] = (uint32_t)count;
        for (uint64_t word = ((uint64_t *)set->marks.data)[i]; word; word &= word - 1, count++)
            ids[count] = (ranked_id){(int64_t)i * 64 + __builtin_ctzll(word), count};
    }
    set->marked_count = count;
    for (int64_t i = 0; i < set->listed_count; i++, count++)
        ids[count] = (ranked_id){((const int64_t *)set->listed.data)[i], count};
    return PERCH_OK;
}

/* Negative integers were listed as texts, which ids_key_of spelled in one way. */
static bool is_negative_integer(const char *text, int64_t *value)
{
    return text[0] == '-' && text[1] != '0' && parse_integer(text, value);
}

static bool all_are_integers(const id_set *set, const ranked_id *ids)
{
    int64_t value;
    for (int64_t i = set->marked_count; i < set->count; i++)
        if (set->verbatim ||
            (ids[i].key < 0 && !is_negative_integer(id_texts_at(&set->texts, ids[i].key), &value)))
            return false;
    return true;
}

/* Makes every key an integer, or every key a text. */
static perch_status make_alike(id_set *set, ranked_id *ids, bool as_integers, perch_error *err)
{
    for (ranked_id *id = ids; id < ids + set->count; id++) {
        if (as_integers && id->key < 0) {
            parse_integer(id_texts_at(&set->texts, id->key), &id->key);
        } else if (!as_integers && id->key >= 0) {
            char text[24];
            snprintf(text, sizeof text, "%" PRId64, id->key);
            TRY(id_texts_add(&set->texts, &(cell){text, (uint32_t)strlen(text)}, &id->key, err));
        }
    }
    return PERCH_OK;
}

static int compare_ids(const void *a, const void *b, void *texts)
{
    const int64_t one = ((const ranked_id *)a)->key;
    const int64_t other = ((const ranked_id *)b)->key;
    return texts ? strcmp(id_texts_at(texts, one), id_texts_at(texts, other))
                 : (one > other) - (one < other);
}

static perch_status sort_ids(id_set *set, ranked_id *ids, bool as_integers, perch_error *err)
{
    TRY(make_alike(set, ids, as_integers, err));
    qsort_r(ids, (size_t)set->count, sizeof *ids, compare_ids, as_integers ? NULL : &set->texts);
    TRY(buffer_reserve(&set->node_of, (size_t)set->count * sizeof(uint32_t), "ids", err));
    for (int64_t node = 0; node < set->count; node++)
        ((uint32_t *)set->node_of.data)[ids[node].ordinal] = (uint32_t)node;
    return PERCH_OK;
}

/* Without `ids`, the originals count up from the set's first. */
static perch_status write_numbers(const id_set *set, const ranked_id *ids, dataset_builder *work,
                                  matrix *out, perch_error *err)
{
    array_writer writer;
    int64_t chunk[ROWS_AT_A_TIME];
    TRY(builder_check_room(work, (uint64_t)set->count * sizeof *chunk, "the original ids", err));
    TRY(builder_scratch_array(work, "the original ids", PERCH_I64, 1, &writer, err));
    for (int64_t first = 0; first < set->count; first += ROWS_AT_A_TIME) {
        const int64_t count = MIN(ROWS_AT_A_TIME, set->count - first);
        for (int64_t i = 0; i < count; i++)
            chunk[i] = ids ? ids[first + i].key : set->first + first + i;
        TRY(writer_append(&writer, chunk, count, err));
    }
    *out = writer_matrix(&writer);
    return PERCH_OK;
}

/* Leaves each id's key as the start of its text. */
static perch_status write_texts(const id_set *set, ranked_id *ids, dataset_builder *work,
                                matrix *out, perch_error *err)
{
    buffer in_order CLEANUP(buffer_free) = {0};
    TRY(buffer_reserve(&in_order, set->texts.used, "ids", err));
    int64_t used = 0;
    for (ranked_id *id = ids; id < ids + set->count; id++) {
        const char *text = id_texts_at(&set->texts, id->key);
        const size_t bytes = strlen(text) + 1;
        memcpy((char *)in_order.data + used, text, bytes);
        id->key = used;
        used += (int64_t)bytes;
    }
    array_writer writer;
    TRY(builder_scratch_array(work, "the original ids", PERCH_U8, 1, &writer, err));
    TRY(writer_append(&writer, in_order.data, used, err));
    *out = writer_matrix(&writer);
    return PERCH_OK;
}

perch_status ids_number(id_set *set, dataset_builder *work, found_names *originals,
                        perch_error *err)
{
    set->count = ids_count(set);
    set->keeps_handles =
        set->rows_origin || (set->listed_count == 0 && set->count == set->direct_end);
    if (set->keeps_handles)
        return set->first ? write_numbers(set, NULL, work, &originals->values, err) : PERCH_OK;
    buffer_free(&set->slots);

    buffer room CLEANUP(buffer_free) = {0};
    TRY(buffer_reserve(&room, (size_t)set->count * sizeof(ranked_id), "ids", err));
    ranked_id *ids = room.data;
    TRY(list_ids(set, ids, err));
    const bool as_integers = all_are_integers(set, ids);
    if (set->listed_count > 0)
        TRY(sort_ids(set, ids, as_integers, err));
    if (!as_integers)
        TRY(write_texts(set, ids, work, &originals->text, err));
    else if (ids[0].key == 0 && ids[set->count - 1].key == set->count - 1)
        return PERCH_OK;
    return write_numbers(set, ids, work, &originals->values, err);
}

static void translate_column(const id_set *set, int64_t *handles, size_t stride, int64_t count)
{
    const uint64_t *marks = set->marks.data;
    const uint32_t *marked_before = set->marked_before.data;
    const uint32_t *node_of = set->node_of.data;
    for (int64_t i = 0; i < count; i++) {
        const int64_t handle = handles[i * stride];
        int64_t node = handle - set->shift;
        if (handle == MISSING_HANDLE) {
            node = -1;
        } else if (!set->keeps_handles) {
            const uint64_t below = (UINT64_C(1) << (handle & 63)) - 1;
            node = handle < 0 ? set->marked_count - 1 - handle
                              : marked_before[handle / 64] +
                                    __builtin_popcountll(marks[handle / 64] & below);
            node = node_of ? node_of[node] : node;
        }
        handles[i * stride] = node;
    }
}

perch_status ids_translate(id_set *const sets[2], const array_writer *handles,
                           const perch_observer *observer, perch_error *err)
{
    const matrix old = writer_matrix(handles);
    const size_t width = (size_t)old.layout.width;
    if (sets[0]->keeps_handles && sets[width - 1]->keeps_handles && !sets[0]->verbatim &&
        !sets[0]->shift && !sets[width - 1]->shift)
        return PERCH_OK;
    array_writer in_place = *handles;
    in_place.shape.shape[0] = 0;
    int64_t chunk[ROWS_AT_A_TIME];
    const int64_t step = ROWS_AT_A_TIME / (int64_t)width;
    for (int64_t first = 0; first < old.layout.rows; first += step) {
        const int64_t rows = MIN(step, old.layout.rows - first);
        TRY(matrix_read_integers(&old, first, rows, chunk, err));
        for (size_t i = 0; i < width; i++)
            translate_column(sets[i], chunk + i, width, rows);
        TRY(writer_append_ids(&in_place, chunk, rows, err));
        TRY(report_progress(observer, "numbering ids", first + rows, old.layout.rows, err));
    }
    return PERCH_OK;
}
