#include "device/shared.h"

#include "base/checked.h"
#include "device/driver.h"

#include <string.h>

#define DRIVER_BLOCK_BYTES (2 * MIB)

_Static_assert(sizeof(gpu_share) == sizeof(cu_ipc_handle), "a share is the driver's handle");

uint64_t gpu_share_footprint(uint64_t bytes)
{
    return round_up(MAX(bytes, 1), DRIVER_BLOCK_BYTES);
}

perch_status gpu_share_out(const buffer *room, gpu_share *out, perch_error *err)
{
    const gpu *owner = room->foreign && room->data ? gpu_of(room) : NULL;
    if (!owner || room->foreign != &owner->memory.calls)
        return fail(err, PERCH_EINVAL, "a process can share only GPU memory that it has allocated");
    if (room->capacity != gpu_share_footprint(room->capacity))
        return fail(err, PERCH_EINVAL,
                    "cannot share %zu bytes of cuda:%d: unless the size is a multiple of 2 MiB, "
                    "the driver may share other allocations with it",
                    room->capacity, owner->id.index);
    cu_ipc_handle handle = {0}; /* the driver need not fill all of what will be sent */
    TRY_AT(IN_CONTEXT(owner->context, err, cuIpcGetMemHandle, &handle, address_of(room->data)), err,
           "cannot share memory of cuda:%d with other processes", owner->id.index);
    memcpy(out, &handle, sizeof handle);
    return PERCH_OK;
}

static perch_status open_mapping(const gpu *reader, const gpu_share *share, buffer *out,
                                 perch_error *err)
{
    cu_ipc_handle handle;
    cu_address address = 0;
    cu_address start = 0;
    size_t bytes = 0;
    memcpy(&handle, share, sizeof handle);
    TRY(IN_CONTEXT(reader->context, err, cuIpcOpenMemHandle, &address, handle, IPC_ENABLE_PEER));
    out->data = pointer_to(address);
    TRY(IN_CONTEXT(reader->context, err, cuMemGetAddressRange, &start, &bytes, address));
    out->capacity = start + bytes - address;
    return PERCH_OK;
}

perch_status gpu_share_in(gpu *reader, const gpu_share *share, buffer *out, perch_error *err)
{
    *out = (buffer){.foreign = &reader->mappings.calls};
    const perch_status status = open_mapping(reader, share, out, err);
    if (status != PERCH_OK)
        buffer_free(out);
    error_prefix(err, status, "cuda:%d cannot map the GPU memory of another process",
                 reader->id.index);
    return status;
}
