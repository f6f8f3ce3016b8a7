#include "device/pinned.h"

#include "base/checked.h"
#include "base/number.h"
#include "device/driver.h"

#include <sys/mman.h>

static perch_status pin_chunks(pin *held, uint64_t bytes, perch_error *err)
{
    cu_context context = held->device->context;
    while (held->bytes < bytes) {
        const uint64_t start = held->bytes;
        const uint64_t length = MIN(PIN_CHUNK_BYTES, bytes - start);
        cu_address address = 0;
        TRY(IN_CONTEXT(context, err, cuMemHostRegister, held->on_host + start, length,
                       REGISTER_PORTABLE | REGISTER_DEVICE_MAP));
        held->bytes += length;
        /* A child cannot use them, and fork() would copy every pinned page at once. */
        madvise(held->on_host + start, length, MADV_DONTFORK);
        TRY(IN_CONTEXT(context, err, cuMemHostGetDevicePointer, &address, held->on_host + start,
                       0));
        if (start == 0)
            held->on_gpu = pointer_to(address);
        else if (address != address_of(held->on_gpu) + start)
            return fail(err, PERCH_EDEVICE, "the driver did not map its chunks side by side");
    }
    return PERCH_OK;
}

perch_status pin_buffer(pin *out, const gpu *device, const buffer *room, const char *what,
                        const char *where, perch_error *err)
{
    *out = (pin){.device = device, .on_host = room->data};
    const perch_status status = pin_chunks(out, room->capacity, err);
    if (status != PERCH_OK)
        unpin(out);
    error_prefix(err, status, "cannot pin %s for %s in %s", bytes_text(room->capacity).text, what,
                 where);
    return status;
}

void unpin(pin *held)
{
    if (held->bytes) {
        gpu_drain(held->device);
        madvise(held->on_host, held->bytes, MADV_DOFORK);
    }
    for (uint64_t start = 0; start < held->bytes; start += PIN_CHUNK_BYTES)
        (void)IN_CONTEXT(held->device->context, NULL, cuMemHostUnregister, held->on_host + start);
    *held = (pin){.device = held->device};
}

perch_status pinned_plan(pinned_buffer *self, uint64_t bytes, const char *what, uint64_t *total,
                         perch_error *err)
{
    bytes = buffer_footprint(MAX(bytes, 1));
    *total = size_add(*total, bytes);
    if (!self || bytes <= self->held.bytes)
        return PERCH_OK;
    bytes = buffer_next_capacity(&self->room, bytes);
    unpin(&self->held);
    /* Growing in place would copy what nobody needs, but keeps what was planned apart. */
    if (!self->room.budget || !self->room.budget->planned)
        buffer_free(&self->room);
    TRY(buffer_reserve(&self->room, bytes, what, err));
    if (self->numa_id >= 0) /* a refusal was reported when the store met it */
        buffer_place(&self->room, &self->numa_id, 1, NULL);
    return pin_buffer(&self->held, self->held.device, &self->room, what, "host memory", err);
}

void pinned_free(pinned_buffer *self)
{
    unpin(&self->held);
    buffer_free(&self->room);
}
