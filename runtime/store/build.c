/* Filling a store that has been laid out, step by step. */
#include "runtime/store/exports.h"
#include "runtime/store/files.h"
#include "runtime/store/sharing.h"

static bool is_due(const row_cache *held, bool on_gpus)
{
    return held->rows > 0 && (held->kind == MEMORY_GPU) == on_gpus;
}

/* A rank that is alone prepares each cache just in time, since a GPU's then gives that memory back.
 */
static perch_status fill_caches(store *rows, bool on_gpus, workers *pool,
                                const perch_observer *observer, perch_error *err)
{
    const bool shared = store_is_shared(rows);
    row_cache *const end = rows->caches + rows->cache_count;
    for (row_cache *held = rows->caches;
         shared && rows->data->peers->local.index == 0 && held < end; held++)
        if (is_due(held, on_gpus))
            TRY(row_cache_prepare(held, rows, observer, err));
    TRY(share_arrays(rows, err));
    for (row_cache *held = rows->caches; held < end; held++) {
        if (!is_due(held, on_gpus))
            continue;
        if (!shared)
            TRY(row_cache_prepare(held, rows, observer, err));
        TRY(row_cache_fill(held, rows, pool, observer, err));
        if (held->kind != MEMORY_HOST)
            TRY(row_cache_open_to_gpus(held, rows, err));
    }
    return cluster_meet(rows->data->peers, err);
}

perch_status store_charge(store *rows, uint64_t bytes, const char *what, perch_error *err)
{
    TRY(ledger_charge(rows->budget, bytes, what, err));
    rows->charged_bytes += bytes;
    return PERCH_OK;
}

perch_status store_fill(store *rows, workers *pool, const perch_observer *observer,
                        perch_error *err)
{
    TRY(share_layout(rows, err));
    TRY(files_check_before_fill(rows, observer, err));
    store_open_homes(rows, true, observer);
    /* The GPUs go first, while the host's budget still has room for what passes through it. */
    TRY(fill_caches(rows, true, pool, observer, err));
    TRY(store_charge(rows, rows->unallocated_bytes, "mapped files", err));
    TRY(fill_caches(rows, false, pool, observer, err));
    TRY(files_check_after_fill(rows, observer, err));
    store_point_views(rows);
    TRY(share_gpu_stripes(rows, err));
    TRY(store_describe_to_gpus(rows, err));
    return store_exchange_exports(rows, workers_count(pool) + 1, observer, err);
}
