/* The yardstick for gathering: prints the bytes per second that THREADS pinned threads reach with
 * memcpy, each between its own two buffers of a batch's size, in huge pages. */
#include "base/checked.h"
#include "base/clock.h"
#include "base/number.h"
#include "base/pages.h"
#include "base/workers.h"

#include <stdio.h>
#include <string.h>

#define BUFFER_BYTES (200 * MIB)
enum { COPIES_PER_THREAD = 30, MOST_THREADS = 256 };

static perch_status copy(void *context, size_t task, size_t worker, perch_error *err)
{
    (void)task, (void)err;
    const buffer *pair = (const buffer *)context + 2 * worker;
    memcpy(pair[1].data, pair[0].data, BUFFER_BYTES);
    return PERCH_OK;
}

static perch_status measure(size_t threads, buffer *buffers, workers **pool, perch_error *err)
{
    for (size_t i = 0; i < 2 * threads; i++) {
        TRY(buffer_reserve(&buffers[i], BUFFER_BYTES, "copying", err));
        memset(buffers[i].data, 1, BUFFER_BYTES);
    }
    TRY(workers_create(threads, NULL, pool, err));
    TRY(workers_run(*pool, 2 * threads, copy, buffers, err));
    const double began = clock_seconds();
    TRY(workers_run(*pool, COPIES_PER_THREAD * threads, copy, buffers, err));
    const double bytes = (double)(COPIES_PER_THREAD * threads * BUFFER_BYTES);
    printf("{\"bytes_per_second\": %.0f}\n", bytes / (clock_seconds() - began));
    return PERCH_OK;
}

int main(int argc, char **argv)
{
    static buffer buffers[2 * MOST_THREADS];
    int64_t threads;
    if (argc != 2 || !parse_integer(argv[1], &threads) || threads < 1 || threads > MOST_THREADS) {
        fputs("usage: copy_rate THREADS\n", stderr);
        return 2;
    }
    workers *pool = NULL;
    perch_error err;
    const perch_status status = measure((size_t)threads, buffers, &pool, &err);
    workers_destroy(pool);
    if (status != PERCH_OK)
        fprintf(stderr, "copy_rate: %s\n", err.message);
    return status != PERCH_OK;
}
