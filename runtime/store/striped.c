#include "runtime/store/striped.h"

#include "base/checked.h"
#include "device/shared.h"

#include <stdlib.h>
#include <string.h>

enum { PACKED_BYTES = 1 << 20 };

static bool is_own(const striped *array, size_t slice)
{
    return !array->is_shared || array->owners[slice] == array->kept;
}

bool striped_has_own(const striped *array)
{
    bool found = false;
    for (size_t i = 0; i < array->count; i++)
        found |= is_own(array, i);
    return found;
}

perch_status striped_allocate(striped *array, uint64_t bytes, const char *what, perch_error *err)
{
    array->slices = calloc(array->count, sizeof *array->slices);
    if (!array->slices)
        return fail_memory(err, what);
    const uint64_t each = round_up(divide_up(bytes, array->count), array->stripe_bytes);
    for (size_t i = 0; i < array->count; i++) {
        if (!is_own(array, i))
            continue;
        array->slices[i] = gpu_buffer(&array->gpus[array->owners[i]], true);
        TRY(buffer_reserve(&array->slices[i],
                           array->is_shared ? gpu_share_footprint(MAX(each, 1)) : each, what, err));
    }
    return PERCH_OK;
}

void striped_unmap(striped *array)
{
    for (size_t i = 0; array->slices && i < array->count; i++)
        if (!is_own(array, i))
            buffer_free(&array->slices[i]);
}

void striped_free(striped *array)
{
    for (size_t i = 0; array->slices && i < array->count; i++)
        buffer_free(&array->slices[i]);
    free(array->slices);
    *array = (striped){0};
}

/* A slice's stripes of any range follow one another in that slice, so they go in one copy. */
static perch_status write_slice(const striped *array, size_t slice, uint64_t offset,
                                const char *data, size_t bytes, char *packed, perch_error *err)
{
    if (!is_own(array, slice))
        return PERCH_OK;
    const uint64_t width = array->stripe_bytes;
    const uint64_t first = offset / width;
    uint64_t stripe = first + (slice + array->count - first % array->count) % array->count;
    const uint64_t start = stripe / array->count * width + (stripe == first ? offset % width : 0);
    size_t length = 0;
    for (; stripe * width < offset + bytes; stripe += array->count) {
        const uint64_t from = MAX(stripe * width, offset);
        const uint64_t chunk = MIN((stripe + 1) * width, offset + bytes) - from;
        memcpy(packed + length, data + (from - offset), chunk);
        length += chunk;
    }
    return gpu_write(&array->gpus[array->owners[slice]], (char *)array->slices[slice].data + start,
                     packed, length, err);
}

perch_status striped_write(const striped *array, uint64_t offset, const char *data, size_t bytes,
                           perch_error *err)
{
    if (array->count == 1 && is_own(array, 0))
        return gpu_write(&array->gpus[array->owners[0]], (char *)array->slices[0].data + offset,
                         data, bytes, err);
    char *packed = malloc(PACKED_BYTES);
    perch_status status = packed ? PERCH_OK : fail_memory(err, "filling a GPU");
    for (size_t done = 0; status == PERCH_OK && done < bytes; done += PACKED_BYTES)
        for (size_t slice = 0; status == PERCH_OK && slice < array->count; slice++)
            status = write_slice(array, slice, offset + done, data + done,
                                 MIN(PACKED_BYTES, bytes - done), packed, err);
    free(packed);
    return status;
}
