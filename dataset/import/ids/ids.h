/* Numbering the ids that a user's files give to one type of node, or the names of its classes.
 *
 * No id's number is known until every file has been read. So a cell first becomes a *key*, on any
 * thread; entering the key gives a *handle*, which fits 32 bits and is what scratch arrays hold;
 * and after ids_number, handles become node ids. */
#ifndef PERCH_DATASET_IMPORT_IDS_IDS_H
#define PERCH_DATASET_IMPORT_IDS_IDS_H

#include "dataset/import/source/source.h"
#include "dataset/import/text/cells.h"

/* A key is the id itself if that is an integer from 0, and else -1 less a place in an id_texts. */
#define MISSING_KEY INT64_MIN

typedef struct id_texts {
    buffer room;
    size_t used;
} id_texts;

/* A zeroed set is empty. */
typedef struct id_set {
    bool verbatim;     /* every id is text, even "3.0" */
    const char *place; /* where a schema describes the type; see offer */

    /* If `rows_origin` is set, the ids are just `first` up to `first + rows - 1`. */
    const char *rows_origin; /* follows "there are N nodes" in a message */
    int64_t rows;
    int64_t first;

    /* While it is not known whether they count from 0 or 1, text may also have the id `rows`. If
     * they then turn out to count from 1, each handle is `shift` above its node. */
    bool may_count_from_one;
    int64_t shift;

    /* Small integers are their own handles, and are marked in a bitmap. */
    int64_t direct_limit;
    int64_t direct_end;
    buffer marks;

    /* Other ids are listed as keys into `texts`, and found through a hash table. */
    buffer listed;
    int64_t listed_count;
    id_texts texts;
    buffer slots;
    uint64_t slot_mask;

    /* After numbering. An id's ordinal is its place among the marked, then the listed. */
    int64_t count;
    int64_t marked_count;
    bool keeps_handles;
    buffer marked_before; /* per word of `marks` */
    buffer node_of;       /* per ordinal, if any id is listed */
} id_set;

static inline bool ids_need_64_bits(const id_set *set)
{
    return set->rows > INT32_MAX;
}

/* The usual case of ids_key_of. Returns false for any other. */
static inline bool ids_plain_key(const id_set *set, const cell *one, int64_t *key)
{
    *key = (int64_t)((uint64_t)one->plain - (uint64_t)set->first);
    return one->is_plain && !set->verbatim &&
           (!set->rows_origin || (uint64_t)*key < (uint64_t)set->rows);
}

/* A failure says what is wrong with the cell, and leaves its place to the caller. */
perch_status ids_key_of(const id_set *set, const cell *one, dialect form, id_texts *texts,
                        int64_t *key, bool *is_text, perch_error *err);

/* Whether the cell is the id `rows`. */
bool ids_is_past_last(const id_set *set, const cell *one, dialect form);

/* Comes before ids_enter. The first file's size bounds what the bitmap may take. */
perch_status ids_expect(id_set *set, uint64_t file_bytes, perch_error *err);

/* Replaces `count` keys, `stride` apart, with their handles. Raises `*end`, unless that is NULL,
 * above each of them that is marked. */
perch_status ids_enter(id_set *set, int64_t *keys, size_t stride, int64_t count,
                       const id_texts *texts, int64_t *end, perch_error *err);

/* Before numbering: the text that has this handle, or NULL if it is an integer's. */
const char *ids_text_of(const id_set *set, int64_t handle);

/* Enters a user's array of one or two columns of ids, and gives their handles in a scratch array.
 */
perch_status ids_enter_array(dataset_builder *work, id_set *const sets[2], const matrix *ids,
                             array_writer *out, perch_error *err);

/* The distinct ids so far. */
int64_t ids_count(const id_set *set);

/* Numbers the ids in ascending order: by value if all are integers, and else by their bytes. Leaves
 * `originals` alone if each id is its own number. */
perch_status ids_number(id_set *set, dataset_builder *work, found_names *originals,
                        perch_error *err);

/* Replaces the handles in a scratch array of one or two columns with ids. A missing one is -1. */
perch_status ids_translate(id_set *const sets[2], const array_writer *handles,
                           const perch_observer *observer, perch_error *err);

void ids_free(id_set *set);

/* Appends a text and gives its key. */
perch_status id_texts_add(id_texts *texts, const cell *one, int64_t *key, perch_error *err);

static inline const char *id_texts_at(const id_texts *texts, int64_t key)
{
    return (const char *)texts->room.data + (-1 - key);
}

#define MISSING_HANDLE INT32_MIN

#endif
