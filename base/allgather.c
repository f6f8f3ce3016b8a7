#include "base/allgather.h"

#include "base/checked.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#define WHAT "what the ranks tell one another"

perch_status allgather_each(fixed_allgather over, byte_span mine, arena *pool,
                            const byte_span **all, perch_error *err)
{
    const size_t count = (size_t)over.ranks;
    uint64_t *sizes = arena_alloc(pool, count, sizeof *sizes);
    byte_span *each = arena_alloc(pool, count, sizeof *each);
    if (!sizes || !each)
        return fail_memory(err, WHAT);
    TRY(over.run(over.context, &(uint64_t){mine.bytes}, sizeof *sizes, sizes, err));
    uint64_t stride = 0;
    for (size_t i = 0; i < count; i++)
        stride = MAX(stride, round_up(size_add(sizes[i], 1), alignof(max_align_t)));
    char *padded = arena_alloc(pool, count + 1, stride);
    if (!padded)
        return fail_memory(err, WHAT);
    if (mine.bytes)
        memcpy(padded + count * stride, mine.data, mine.bytes);
    TRY(over.run(over.context, padded + count * stride, stride, padded, err));
    for (size_t i = 0; i < count; i++)
        each[i] = (byte_span){padded + i * stride, sizes[i]};
    *all = each;
    return PERCH_OK;
}

perch_status allgather_joined(fixed_allgather over, byte_span mine, arena *pool, void **all,
                              size_t *bytes, perch_error *err)
{
    const byte_span *each;
    TRY(allgather_each(over, mine, pool, &each, err));
    /* They lie in order in one block, so closing the gaps joins them. */
    char *joined = *all = (void *)each[0].data;
    *bytes = 0;
    for (int32_t rank = 0; rank < over.ranks; rank++) {
        memmove(joined + *bytes, each[rank].data, each[rank].bytes);
        *bytes += each[rank].bytes;
    }
    return PERCH_OK;
}

perch_status allgather_json(fixed_allgather over, json_t *mine, json_t **all, perch_error *err)
{
    arena pool CLEANUP(arena_free) = {0};
    char *dumped = mine ? json_dumps(mine, JSON_COMPACT | JSON_REAL_PRECISION(17)) : NULL;
    const char *text = dumped ? arena_text(&pool, dumped) : NULL;
    free(dumped);
    json_decref(mine);
    if (!text)
        return fail_memory(err, WHAT);
    const byte_span *texts;
    TRY(allgather_each(over, (byte_span){text, strlen(text)}, &pool, &texts, err));
    *all = json_array();
    for (int32_t rank = 0; rank < over.ranks; rank++)
        json_push(all, json_loads(texts[rank].data, 0, NULL));
    return *all ? PERCH_OK : fail_memory(err, WHAT);
}
