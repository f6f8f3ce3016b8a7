/* An array that is dealt over one or more GPUs, a stripe to each in turn. Every GPU gets the same
 * number of bytes, and of hot rows, however they lie in the array. */
#ifndef PERCH_RUNTIME_STORE_STRIPED_H
#define PERCH_RUNTIME_STORE_STRIPED_H

#include "device/gpu.h"

#define NO_GPU SIZE_MAX

/* A zeroed one is empty. */
typedef struct striped {
    gpu *gpus;
    const size_t *owners; /* indices in `gpus` */
    size_t count;
    size_t stripe_bytes;

    /* Where each rank drives one GPU, it allocates and writes only the slice of `kept`, which is
     * NO_GPU if another rank does that too, and may map the other slices. */
    bool is_shared;
    size_t kept;
    buffer *slices;
} striped;

/* Takes an array whose `slices` alone are not set. Call striped_free whatever the result. */
perch_status striped_allocate(striped *array, uint64_t bytes, const char *what, perch_error *err);
bool striped_has_own(const striped *array);
void striped_unmap(striped *array);
void striped_free(striped *array);

/* Any threads may write different ranges at once. */
perch_status striped_write(const striped *array, uint64_t offset, const char *data, size_t bytes,
                           perch_error *err);

#endif
