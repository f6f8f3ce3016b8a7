/* The CUDA driver, loaded when it is first needed, and calls to it in one GPU's context. */
#ifndef PERCH_DEVICE_DRIVER_H
#define PERCH_DEVICE_DRIVER_H

#include "base/error.h"
#include "device/driver_api.h"

typedef struct cuda_driver {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are parts of a declarator */
#define DECLARE(name, suffix, parameters) unsigned(*name) parameters;
    CUDA_FUNCTIONS(DECLARE)
    CUDA_OLDER_FUNCTIONS(DECLARE)
#undef DECLARE
} cuda_driver;

/* Filled in by the first driver_start that succeeds. */
extern cuda_driver cuda;

/* Gives the number of GPUs that the process may use. PERCH_EUNSUPPORTED if there is no driver, and
 * PERCH_EFORKED in a child that was forked after it started. */
perch_status driver_start(int *gpu_count, perch_error *err);

perch_status driver_check(unsigned code, const char *call, perch_error *err);
#define DRIVER(err, function, ...) driver_check(cuda.function(__VA_ARGS__), #function, err)

/* The current context belongs to the thread, and so to the caller. It is set around each call. */
perch_status context_enter(cu_context context, perch_error *err);
perch_status context_leave(unsigned code, const char *call, perch_error *err);
#define IN_CONTEXT(context, err, function, ...)                                                    \
    (context_enter(context, err) == PERCH_OK                                                       \
         ? context_leave(cuda.function(__VA_ARGS__), #function, err)                               \
         : PERCH_EDEVICE)

static inline cu_address address_of(const void *on_gpu)
{
    return (uintptr_t)on_gpu;
}

static inline char *pointer_to(cu_address address)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the host never reads through it */
    return (char *)(uintptr_t)address;
}

#endif
