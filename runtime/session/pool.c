#include "runtime/session/pool.h"

perch_status borrow_builder(perch_runtime *runtime, gpu *device, builder **out, perch_error *err)
{
    pthread_mutex_lock(&runtime->lock);
    builder **link = &runtime->idle_builders;
    while (*link && (*link)->device != device)
        link = &(*link)->next;
    *out = *link;
    if (*out)
        *link = (*out)->next;
    pthread_mutex_unlock(&runtime->lock);
    if (!*out)
        TRY(builder_create(runtime, device, runtime->counts, false, out, err));
    (*out)->host->reader.node = site_current_node(&runtime->context.place);
    return PERCH_OK;
}

void return_builder(perch_runtime *runtime, builder *borrowed)
{
    pthread_mutex_lock(&runtime->lock);
    borrowed->next = runtime->idle_builders;
    runtime->idle_builders = borrowed;
    pthread_mutex_unlock(&runtime->lock);
}

static void return_batch(perch_batch *batch)
{
    perch_runtime *runtime = batch->runtime;
    pthread_mutex_lock(&runtime->lock);
    batch->next = runtime->idle_batches;
    runtime->idle_batches = batch;
    pthread_mutex_unlock(&runtime->lock);
    perch_close(runtime);
}

perch_status borrow_batch(perch_runtime *runtime, gpu *device, perch_batch **out, perch_error *err)
{
    pthread_mutex_lock(&runtime->lock);
    perch_batch **link = &runtime->idle_batches;
    while (*link && batch_gpu(*link) != device)
        link = &(*link)->next;
    perch_batch *batch = *link;
    if (batch)
        *link = batch->next;
    pthread_mutex_unlock(&runtime->lock);
    if (!batch)
        TRY(batch_create(&runtime->context.data, device ? gpu_buffer(device, false) : (buffer){0},
                         &batch, err));
    runtime_retain(runtime);
    atomic_store(&batch->holders, 1);
    batch->runtime = runtime;
    batch->give_back = return_batch;
    *out = batch;
    return PERCH_OK;
}

void pool_empty(perch_runtime *runtime)
{
    while (runtime->idle_builders) {
        builder *idle = runtime->idle_builders;
        runtime->idle_builders = idle->next;
        builder_destroy(idle);
    }
    batch_destroy_all(runtime->idle_batches);
}
