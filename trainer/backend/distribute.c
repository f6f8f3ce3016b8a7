/* Making many rows together, a round of tiles at a time. */
#include "trainer/backend/rank_group.h"

#include "base/observer.h"

enum { TILES_PER_ROUND = 32 }; /* per worker; rows are exchanged, and progress told, between them */

/* A rank's range of rows in one round. */
typedef struct share {
    const distributed_rows *job;
    int64_t first;
    float *out;
} share;

static perch_status make_tile(const void *context, tile at, perch_error *err)
{
    const share *own = context;
    float *out = own->out + at.first * own->job->width;
    at.first += own->first;
    return own->job->make_tile(own->job->context, at, out, err);
}

perch_status group_make_rows(rank_group *ranks, backend *on, const distributed_rows *job,
                             buffer *out, perch_error *err)
{
    buffer spare CLEANUP(buffer_free) = {0};
    const bool alone = ranks->count == 1;
    const int64_t tiles = (int64_t)divide_up((uint64_t)job->rows, TILE_ROWS);
    int64_t longest = TILES_PER_ROUND * (int64_t)workers_count(on->pool);
    TRY(group_max(ranks, &longest, 1, err));
    /* Shares are of one size, so those of the last round may run past the rows. */
    const int64_t padded = alone ? job->rows : (tiles + ranks->count) * TILE_ROWS;
    TRY(reserve_rows(on, out, padded, job->width, err));
    for (int64_t done = 0; done < tiles;) {
        const int64_t each = MIN(longest, (tiles - done - 1) / ranks->count + 1);
        const int64_t rows = each * TILE_ROWS;
        float *all = rows_at(out, done * TILE_ROWS, job->width);
        if (!alone)
            TRY(reserve_rows(on, &spare, rows, job->width, err));
        const share own = {job, done * TILE_ROWS + ranks->rank * rows, alone ? all : spare.data};
        TRY(for_tiles(on, MAX(MIN(rows, job->rows - own.first), 0), make_tile, &own, err));
        if (!alone)
            TRY(group_gather(ranks, own.out, (size_t)(rows * job->width) * sizeof *all, all, err));
        done = MIN(done + each * ranks->count, tiles);
        TRY(report_progress(job->observer, "evaluating", done, tiles, err));
    }
    return PERCH_OK;
}
