/* Lending producers and batches to direct calls. */
#include "runtime/session/session.h"

perch_status borrow_producer(session *self, gpu *device, producer **out, perch_error *err)
{
    pthread_mutex_lock(&self->idle.lock);
    producer **link = &self->idle.producers;
    while (*link && (*link)->settings.device != device)
        link = &(*link)->next;
    *out = *link;
    if (*out)
        *link = (*out)->next;
    pthread_mutex_unlock(&self->idle.lock);
    const producer_settings settings = {&self->sampling, &self->slot, device, self->counts,
                                        CURRENT_NODE};
    if (!*out)
        TRY(producer_create(settings, out, err));
    const perch_status status = producer_begin(*out, err);
    return status == PERCH_OK ? status : return_producer(self, *out, status);
}

perch_status return_producer(session *self, producer *borrowed, perch_status status)
{
    producer_end(borrowed, status);
    pthread_mutex_lock(&self->idle.lock);
    borrowed->next = self->idle.producers;
    self->idle.producers = borrowed;
    pthread_mutex_unlock(&self->idle.lock);
    return status;
}

static void return_batch(perch_batch *batch)
{
    session *self = batch->runtime;
    pthread_mutex_lock(&self->idle.lock);
    batch->next = self->idle.batches;
    self->idle.batches = batch;
    pthread_mutex_unlock(&self->idle.lock);
    session_release(self);
}

perch_status borrow_batch(session *self, gpu *device, perch_batch **out, perch_error *err)
{
    pthread_mutex_lock(&self->idle.lock);
    perch_batch **link = &self->idle.batches;
    while (*link && batch_gpu(*link) != device)
        link = &(*link)->next;
    perch_batch *batch = *link;
    if (batch)
        *link = batch->next;
    pthread_mutex_unlock(&self->idle.lock);
    if (!batch)
        TRY(batch_create(&self->sampling, device ? gpu_buffer(device, false) : (buffer){0}, &batch,
                         err));
    session_retain(self);
    atomic_store(&batch->holders, 1);
    batch->runtime = self;
    batch->give_back = return_batch;
    *out = batch;
    return PERCH_OK;
}

void pool_empty(idle_pool *pool)
{
    while (pool->producers) {
        producer *idle = pool->producers;
        pool->producers = idle->next;
        producer_destroy(idle);
    }
    batch_destroy_all(pool->batches);
}
