#include "runtime/store/snapshot.h"

#include <stdlib.h>

perch_status snapshot_create(snapshot **out, perch_error *err)
{
    *out = calloc(1, sizeof **out);
    if (!*out)
        return fail_memory(err, "a store");
    atomic_init(&(*out)->holders, 1);
    return PERCH_OK;
}

void snapshot_release(snapshot *held)
{
    if (!held || atomic_fetch_sub(&held->holders, 1) > 1)
        return;
    /* A batch lets go once its gather is queued, and a GPU may be reading a peer's memory. */
    gpus_drain(held->rows.gpus, held->rows.gpu_count);
    store_free(&held->rows);
    free(held->plan_json);
    free(held->plan_json_without_rdma);
    free(held);
}

snapshot *snapshot_acquire(snapshot_slot *slot)
{
    pthread_mutex_lock(&slot->lock);
    snapshot *current = slot->current;
    if (current)
        atomic_fetch_add(&current->holders, 1);
    pthread_mutex_unlock(&slot->lock);
    return current;
}

void snapshot_swap(snapshot_slot *slot, snapshot *next)
{
    pthread_mutex_lock(&slot->lock);
    snapshot *old = slot->current;
    if (next)
        next->generation = old ? old->generation + 1 : 1;
    slot->current = next;
    pthread_mutex_unlock(&slot->lock);
    snapshot_release(old);
}
