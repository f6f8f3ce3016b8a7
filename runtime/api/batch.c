/* What the holder of a batch can do with it. */
#include "runtime/session/session.h"

#include "base/names.h"

#include <xxhash.h>

perch_key perch_batch_key(const perch_batch *batch)
{
    return batch ? batch->key : (perch_key){0};
}

const perch_batch_entry *perch_batch_entry_at(const perch_batch *batch, size_t index)
{
    return batch && index < batch->entry_count ? &batch->entries[index] : NULL;
}

const perch_array *perch_batch_array(const perch_batch *batch, const char *type, const char *name)
{
    for (size_t i = 0; batch && name && i < batch->entry_count; i++) {
        const perch_batch_entry *entry = &batch->entries[i];
        if (same_text(entry->name, name) && (!type || same_text(entry->type, type)))
            return &entry->array;
    }
    return NULL;
}

perch_status perch_batch_hand_to(perch_batch *batch, void *stream, perch_error *err)
{
    REQUIRE(batch, err);
    if (!batch_gpu(batch))
        return PERCH_OK;
    TRY(session_check_process(batch->runtime, err));
    return batch_hand_to(batch, stream, err);
}

static perch_status download(void *context, void *to, const void *from, size_t bytes,
                             perch_error *err)
{
    const perch_batch *batch = context;
    return gpu_read(batch_gpu(batch), batch->last_use.handle, to, from, bytes, err);
}

static perch_status copy_to_host(perch_batch *copy, perch_batch *batch, perch_error *err)
{
    batch_bounds sizes;
    batch_sizes(batch, &sizes);
    TRY(batch_reserve(copy, &sizes, batch->has_tables, err));
    TRY(batch_move_arrays(copy, batch, &sizes, download, batch, err));
    batch_copy_counts(copy, batch);
    batch_publish(copy, batch->has_tables);
    return PERCH_OK;
}

perch_status perch_batch_on_cpu(perch_batch *batch, perch_batch **out, perch_error *err)
{
    REQUIRE(batch, err);
    REQUIRE(out, err);
    if (!batch_gpu(batch)) {
        perch_batch_retain(batch);
        *out = batch;
        return PERCH_OK;
    }
    perch_batch *copy;
    TRY(session_check_process(batch->runtime, err));
    TRY(borrow_batch(batch->runtime, NULL, &copy, err));
    const perch_status status = copy_to_host(copy, batch, err);
    if (status == PERCH_OK)
        *out = copy;
    else
        perch_batch_release(copy, NULL);
    return status;
}

perch_status perch_batch_digest(perch_batch *batch, uint64_t *out, perch_error *err)
{
    REQUIRE(out, err);
    TRY(perch_batch_on_cpu(batch, &batch, err));
    uint64_t hash = 0;
    for (size_t i = 0; i < batch->entry_count; i++) {
        const perch_batch_entry *entry = &batch->entries[i];
        const perch_array *array = &entry->array;
        const int64_t form[] = {array->dtype, array->ndim, array->shape[0], array->shape[1]};
        hash = XXH3_64bits_withSeed(entry->type, strlen(entry->type), hash);
        hash = XXH3_64bits_withSeed(entry->name, strlen(entry->name), hash);
        hash = XXH3_64bits_withSeed(form, sizeof form, hash);
        hash = XXH3_64bits_withSeed(array->data, array_bytes(array), hash);
    }
    perch_batch_release(batch, NULL);
    *out = hash;
    return PERCH_OK;
}

void perch_batch_retain(perch_batch *batch)
{
    if (batch)
        atomic_fetch_add(&batch->holders, 1);
}

/* Each holder's stream waits for the one before, so that a single event stands for them all. */
static void note_last_use(perch_batch *batch, void *stream)
{
    const job_gpus *gpus = &batch->runtime->gpus;
    const gpu_queue consumer = {batch_gpu(batch), stream};
    pthread_mutex_lock(&batch->use_lock);
    if (queue_wait(consumer, batch->last_use, NULL) != PERCH_OK ||
        queue_record(consumer, batch->last_use, NULL) != PERCH_OK)
        gpus_drain(gpus->open, gpus->open_count); /* whichever GPU's it is */
    pthread_mutex_unlock(&batch->use_lock);
}

void perch_batch_release(perch_batch *batch, void *stream)
{
    if (!batch || session_is_inherited(batch->runtime))
        return;
    if (batch_gpu(batch))
        note_last_use(batch, stream);
    if (atomic_fetch_sub(&batch->holders, 1) == 1)
        batch->give_back(batch);
}
