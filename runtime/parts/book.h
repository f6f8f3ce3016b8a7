/* A book says which part owns each of a type's ids, and where in its piece a held part keeps one.
 */
#ifndef PERCH_RUNTIME_PARTS_BOOK_H
#define PERCH_RUNTIME_PARTS_BOOK_H

#include "base/bitset.h"
#include "kernels/directory.h"
#include "runtime/parts/allotment.h"

/* A zeroed one is closed. */
typedef struct book {
    const allotment *parts;
    const uint8_t *owners;
    int64_t count;
    int64_t owned[MOST_PARTS];
    buffer directories; /* of each held part in turn */
    buffer
        owner_bytes; /* not the file's, which can change, since readers index by them unchecked */
} book;

/* Copies and checks `owners`. */
perch_status book_open(book *out, const allotment *parts, const stored_array *owners,
                       perch_error *err);

/* Part i owns the next `rows[i]` ids. */
perch_status book_of_ranges(book *out, const allotment *parts, const int64_t *rows,
                            perch_error *err);
void book_close(book *index);

/* `held` counts from the first held part. */
static inline const directory_word *book_directory(const book *index, size_t held)
{
    return (const directory_word *)index->directories.data + held * bitset_words(index->count);
}

static inline bool book_holds(const book *index, int64_t id)
{
    return (uint64_t)id < (uint64_t)index->count && run_has(index->parts->held, index->owners[id]);
}

static inline int64_t book_place(const book *index, size_t held, int64_t id)
{
    int64_t place;
    directory_find(book_directory(index, held)[id >> 6], id, &place);
    return place;
}

/* Where an edge type's lists start: in the whole, by node, and in each held part, by place. */
typedef struct list_index {
    const int64_t *whole;
    buffer starts;
    const int64_t *of_part[MOST_PARTS];
} list_index;

/* `whole` must climb. Free it with buffer_free(&out->starts). */
perch_status list_index_make(list_index *out, const book *destinations, const int64_t *whole,
                             perch_error *err);

#endif
