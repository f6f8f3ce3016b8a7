/* Collecting the distinct ids. */
#include "dataset/import/ids/ids.h"

#include "base/bitset.h"
#include "base/checked.h"
#include "base/mix.h"
#include "base/names.h"
#include "base/observer.h"
#include "dataset/import/source/choices.h"
#include "dataset/import/text/values.h"

#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

enum { KEYS_AT_A_TIME = 64, ROWS_AT_A_TIME = 4096, LEAST_SLOTS = 1024 };

#define TEXT_TAG (UINT64_C(1) << 63)

typedef struct id_slot {
    uint64_t tag;  /* an integer id, or a text's hash with TEXT_TAG */
    int64_t entry; /* its place in `listed`, from 1; 0: empty */
} id_slot;

perch_status id_texts_add(id_texts *texts, const cell *one, int64_t *key, perch_error *err)
{
    TRY(buffer_reserve(&texts->room, texts->used + one->length + 1, "ids", err));
    *key = -1 - (int64_t)texts->used;
    texts->used += cell_copy(one, (char *)texts->room.data + texts->used, one->length + 1) + 1;
    return PERCH_OK;
}

static perch_status refuse_range(const id_set *set, int64_t id, perch_error *err)
{
    error_set(err, PERCH_ERANGE,
              "is out of range: there are %" PRId64 " nodes %s, so ids run from %" PRId64
              " to %" PRId64,
              set->rows, set->rows_origin, set->first, set->first + set->rows - 1);
    if (id == set->rows)
        offer(err, set->place, SETTINGS({"--first-id", "first_id", "1"}), "if they count from 1");
    return PERCH_ERANGE;
}

bool ids_is_past_last(const id_set *set, const cell *one, dialect form)
{
    bool is_integer;
    int64_t id;
    return cell_id(one, form, &is_integer, &id, NULL) == PERCH_OK && is_integer && id == set->rows;
}

static perch_status key_of_integer(const id_set *set, int64_t id, id_texts *texts, int64_t *key,
                                   perch_error *err)
{
    if (set->rows_origin && (id < set->first || id - set->first >= set->rows))
        return refuse_range(set, id, err);
    *key = id - set->first;
    if (id >= 0 && !set->verbatim)
        return PERCH_OK;
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, id);
    const cell spelled = cell_of(text);
    return id_texts_add(texts, &spelled, key, err);
}

perch_status ids_key_of(const id_set *set, const cell *one, dialect form, id_texts *texts,
                        int64_t *key, bool *is_text, perch_error *err)
{
    if (one->length == 0)
        return fail(err, PERCH_EFORMAT, "is empty, but an id is needed");
    bool is_integer = false;
    int64_t id = 0;
    if (!set->verbatim)
        TRY(cell_id(one, form, &is_integer, &id, err));
    *is_text = !is_integer;
    if (is_integer)
        return key_of_integer(set, id, texts, key, err);
    if (set->rows_origin)
        return fail(err, PERCH_EFORMAT,
                    "is not a node's number, as ids must be when there are %" PRId64 " nodes %s",
                    set->rows, set->rows_origin);
    if (one->quoted && count_lines(one->text, one->length) > 0)
        return fail(err, PERCH_EFORMAT, "runs over several lines; is a quote missing?");
    return id_texts_add(texts, one, key, err);
}

perch_status ids_expect(id_set *set, uint64_t file_bytes, perch_error *err)
{
    if (set->direct_limit || set->rows_origin)
        return PERCH_OK;
    /* Even gzipped, an id takes more than two bytes, so dense ids all fall below this. */
    set->direct_limit = (int64_t)MIN(MAX(file_bytes / 2, 8 * MIB), INT32_MAX);
    return buffer_reserve(&set->marks, bitset_size(set->direct_limit), "ids", err);
}

static id_slot *first_slot(const id_set *set, uint64_t tag)
{
    return (id_slot *)set->slots.data + (mix(0, tag) & set->slot_mask);
}

static id_slot *next_slot(const id_set *set, const id_slot *slot)
{
    id_slot *slots = set->slots.data;
    return slots + ((uint64_t)(slot + 1 - slots) & set->slot_mask);
}

/* Keeps the table at most half full after a further KEYS_AT_A_TIME. */
static perch_status make_room(id_set *set, perch_error *err)
{
    const uint64_t wanted = (uint64_t)set->listed_count + KEYS_AT_A_TIME;
    if (wanted >= INT32_MAX)
        return fail(err, PERCH_EUNSUPPORTED,
                    "there are more than 2^31 sparse or text ids; number the nodes from 0, and "
                    "give their number with --nodes");
    TRY(buffer_reserve(&set->listed, wanted * sizeof(int64_t), "ids", err));
    if (2 * wanted <= set->slot_mask)
        return PERCH_OK;
    const uint64_t old_count = set->slot_mask ? set->slot_mask + 1 : 0;
    const uint64_t count = MAX(2 * old_count, LEAST_SLOTS);
    buffer larger = {0};
    TRY(buffer_reserve(&larger, count * sizeof(id_slot), "ids", err));
    buffer old = set->slots;
    set->slots = larger;
    set->slot_mask = count - 1;
    for (uint64_t i = 0; i < old_count; i++) {
        const id_slot *moved = (const id_slot *)old.data + i;
        id_slot *slot = first_slot(set, moved->tag);
        while (moved->entry && slot->entry)
            slot = next_slot(set, slot);
        if (moved->entry)
            *slot = *moved;
    }
    buffer_free(&old);
    return PERCH_OK;
}

static perch_status find_or_list(id_set *set, uint64_t tag, const id_texts *texts, int64_t *key,
                                 perch_error *err)
{
    int64_t *listed = set->listed.data;
    const char *text = *key < 0 ? id_texts_at(texts, *key) : NULL;
    id_slot *slot = first_slot(set, tag);
    while (slot->entry &&
           (slot->tag != tag ||
            (text && !same_text(text, id_texts_at(&set->texts, listed[slot->entry - 1])))))
        slot = next_slot(set, slot);
    if (!slot->entry) {
        listed[set->listed_count] = *key;
        if (text)
            TRY(id_texts_add(&set->texts, &(cell){text, (uint32_t)strlen(text)},
                             &listed[set->listed_count], err));
        *slot = (id_slot){tag, ++set->listed_count};
    }
    *key = -slot->entry;
    return PERCH_OK;
}

/* Fetches every key's slot before it looks at any, since each is a miss in the cache. */
static perch_status enter_listed(id_set *set, int64_t *const *keys, size_t count,
                                 const id_texts *texts, perch_error *err)
{
    uint64_t tags[KEYS_AT_A_TIME];
    TRY(make_room(set, err));
    for (size_t i = 0; i < count; i++) {
        const char *text = *keys[i] < 0 ? id_texts_at(texts, *keys[i]) : NULL;
        tags[i] = text ? XXH3_64bits(text, strlen(text)) | TEXT_TAG : (uint64_t)*keys[i];
        __builtin_prefetch(first_slot(set, tags[i]));
    }
    for (size_t i = 0; i < count; i++)
        TRY(find_or_list(set, tags[i], texts, keys[i], err));
    return PERCH_OK;
}

perch_status ids_enter(id_set *set, int64_t *keys, size_t stride, int64_t count,
                       const id_texts *texts, int64_t *end, perch_error *err)
{
    if (set->rows_origin)
        return PERCH_OK;
    uint64_t *marks = set->marks.data;
    const uint64_t limit = (uint64_t)set->direct_limit;
    int64_t own_end = 0;
    int64_t *waiting[KEYS_AT_A_TIME];
    size_t waiting_count = 0;
    for (int64_t i = 0; i < count; i++) {
        const int64_t key = keys[i * stride];
        if ((uint64_t)key < limit) {
            bitset_put(marks, (size_t)key, true);
            own_end = MAX(own_end, key + 1);
        } else if (key == MISSING_KEY) {
            keys[i * stride] = MISSING_HANDLE;
        } else {
            waiting[waiting_count++] = &keys[i * stride];
        }
        if (waiting_count == KEYS_AT_A_TIME) {
            TRY(enter_listed(set, waiting, waiting_count, texts, err));
            waiting_count = 0;
        }
    }
    set->direct_end = MAX(set->direct_end, own_end);
    if (end)
        *end = MAX(*end, own_end);
    return waiting_count ? enter_listed(set, waiting, waiting_count, texts, err) : PERCH_OK;
}

const char *ids_text_of(const id_set *set, int64_t handle)
{
    if (handle >= 0 || handle == MISSING_HANDLE)
        return NULL;
    const int64_t key = ((const int64_t *)set->listed.data)[-1 - handle];
    return key < 0 ? id_texts_at(&set->texts, key) : NULL;
}

static perch_status enter_chunks(dataset_builder *work, id_set *const sets[2], const matrix *ids,
                                 id_texts *texts, array_writer *out, perch_error *err)
{
    const size_t width = (size_t)ids->layout.width;
    int64_t keys[2 * ROWS_AT_A_TIME];
    for (int64_t first = 0; first < ids->layout.rows; first += ROWS_AT_A_TIME) {
        const int64_t rows = MIN(ROWS_AT_A_TIME, ids->layout.rows - first);
        TRY(matrix_read_integers(ids, first, rows, keys, err));
        texts->used = 0;
        for (size_t i = 0; i < (size_t)rows * width; i++)
            TRY_AT(key_of_integer(sets[i % width], keys[i], texts, &keys[i], err), err,
                   "%s: entry %" PRId64 " (counting from 0), %" PRId64, ids->path,
                   first + (int64_t)(i / width), keys[i]);
        for (size_t i = 0; i < width; i++)
            TRY(ids_enter(sets[i], keys + i, width, rows, texts, NULL, err));
        TRY(writer_append_ids(out, keys, rows, err));
        TRY(check_cancelled(work->observer, err));
    }
    return PERCH_OK;
}

perch_status ids_enter_array(dataset_builder *work, id_set *const sets[2], const matrix *ids,
                             array_writer *out, perch_error *err)
{
    bool wide = false;
    for (int64_t i = 0; i < ids->layout.width; i++) {
        TRY(ids_expect(sets[i], (uint64_t)ids->layout.rows * matrix_row_bytes(ids), err));
        wide |= ids_need_64_bits(sets[i]);
    }
    TRY(builder_scratch_array(work, ids->path, wide ? PERCH_I64 : PERCH_I32, ids->layout.width, out,
                              err));
    id_texts texts = {0};
    const perch_status status = enter_chunks(work, sets, ids, &texts, out, err);
    buffer_free(&texts.room);
    return status;
}

void ids_free(id_set *set)
{
    buffer *const buffers[] = {&set->marks, &set->listed,        &set->texts.room,
                               &set->slots, &set->marked_before, &set->node_of};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
}
