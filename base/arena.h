/* Small allocations that die together: names, descriptions, parsed documents. */
#ifndef PERCH_BASE_ARENA_H
#define PERCH_BASE_ARENA_H

#include "base/error.h"

/* A zeroed arena is empty and ready. Every function returns NULL when memory has run out. */
typedef struct arena {
    struct arena_block *last;
} arena;

/* Zeroed room for `count` items. */
void *arena_alloc(arena *pool, size_t count, size_t item_bytes);

/* Returns `items`, or a copy of it, with room for one zeroed item after its `count`. `items` must
 * be NULL or have come from this function. Earlier copies stay readable. */
void *arena_grow(arena *pool, void *items, size_t count, size_t item_bytes);

/* Adds `item` to such an array and one to its `count`. If memory for `what` has run out, it changes
 * neither and gives that error. */
#define ARENA_APPEND(pool, items, count, item, what, err)                                          \
    __extension__({                                                                                \
        __typeof__(items) grown_ = arena_grow(pool, items, count, sizeof(__typeof__(*grown_)));    \
        if (grown_)                                                                                \
            ((items) = grown_)[(count)++] = (item);                                                \
        grown_ ? PERCH_OK : fail_memory(err, what);                                                \
    })

char *arena_text(arena *pool, const char *text);
char *arena_printf(arena *pool, const char *format, ...) PRINTF_LIKE(2, 3);
/* The arena may itself lie in one of its allocations. */
void arena_free(arena *pool);

#endif
