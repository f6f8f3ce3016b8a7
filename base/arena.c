#include "base/arena.h"

#include "base/checked.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* One malloc per allocation: nothing here is hot, and the sanitizers then see every overrun. */
struct arena_block {
    struct arena_block *previous;
    max_align_t data[];
};

void *arena_alloc(arena *pool, size_t count, size_t item_bytes)
{
    const uint64_t bytes = size_add(sizeof(struct arena_block), size_mul(count, item_bytes));
    struct arena_block *block = bytes <= PTRDIFF_MAX ? calloc(1, bytes) : NULL;
    if (!block)
        return NULL;
    block->previous = pool->last;
    pool->last = block;
    return block->data;
}

void *arena_grow(arena *pool, void *items, size_t count, size_t item_bytes)
{
    /* Capacities are powers of two, so the count alone tells when the array is full. */
    if ((count & (count - 1)) != 0) {
        memset((char *)items + count * item_bytes, 0, item_bytes);
        return items;
    }
    void *larger = arena_alloc(pool, count ? 2 * count : 1, item_bytes);
    if (larger && count)
        memcpy(larger, items, count * item_bytes);
    return larger;
}

char *arena_text(arena *pool, const char *text)
{
    return arena_printf(pool, "%s", text);
}

char *arena_printf(arena *pool, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const int length = vsnprintf(NULL, 0, format, args);
    va_end(args);
    char *text = length >= 0 ? arena_alloc(pool, (size_t)length + 1, 1) : NULL;
    if (text) {
        va_start(args, format);
        vsnprintf(text, (size_t)length + 1, format, args);
        va_end(args);
    }
    return text;
}

void arena_free(arena *pool)
{
    struct arena_block *block = pool->last;
    pool->last = NULL;
    for (struct arena_block *previous; block; block = previous) {
        previous = block->previous;
        free(block);
    }
}
