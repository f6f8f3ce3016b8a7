/* An owner map says which part owns each of a type's ids, and where in its slice a held part keeps
 * one.
 */
#ifndef PERCH_RUNTIME_PARTS_OWNER_MAP_H
#define PERCH_RUNTIME_PARTS_OWNER_MAP_H

#include "base/bitset.h"
#include "kernels/directory.h"
#include "runtime/parts/ranks.h"

/* A zeroed one is closed. */
typedef struct owner_map {
    const part_ranks *parts;
    const uint8_t *owners;
    int64_t count;
    int64_t owned[MOST_PARTS];
    buffer directories; /* of each held part in turn */
    buffer
        owner_bytes; /* not the file's, which can change, since readers index by them unchecked */
} owner_map;

/* Copies and checks `owners`. */
perch_status owner_map_open(owner_map *out, const part_ranks *parts, const stored_array *owners,
                            perch_error *err);

/* Part i owns the next `rows[i]` ids. */
perch_status owner_map_of_ranges(owner_map *out, const part_ranks *parts, const int64_t *rows,
                                 perch_error *err);
void owner_map_close(owner_map *index);

/* `held` counts from the first held part. */
static inline const directory_word *owner_map_directory(const owner_map *index, size_t held)
{
    return (const directory_word *)index->directories.data + held * bitset_words(index->count);
}

static inline bool owner_map_holds(const owner_map *index, int64_t id)
{
    return (uint64_t)id < (uint64_t)index->count && run_has(index->parts->held, index->owners[id]);
}

static inline int64_t owner_map_place(const owner_map *index, size_t held, int64_t id)
{
    int64_t place;
    directory_find(owner_map_directory(index, held)[id >> 6], id, &place);
    return place;
}

/* Where an edge type's lists start: in the whole, by node, and in each held part, by place. */
typedef struct list_index {
    const int64_t *whole;
    buffer starts;
    const int64_t *of_part[MOST_PARTS];
} list_index;

/* `whole` must climb. Free it with buffer_free(&out->starts). */
perch_status list_index_make(list_index *out, const owner_map *destinations, const int64_t *whole,
                             perch_error *err);

#endif
