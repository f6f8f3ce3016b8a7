#include "device/driver.h"

#include "base/checked.h"
#include "base/symbols.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

cuda_driver cuda;

static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;
static _Atomic pid_t loaded_by;

static perch_status find_functions(void *library, perch_error *err)
{
    static const wanted_symbol functions[] = {
#define LOCATE(name, suffix, parameters) {#name suffix, &cuda.name},
        CUDA_FUNCTIONS(LOCATE) CUDA_OLDER_FUNCTIONS(LOCATE)
#undef LOCATE
    };
    const char *missing = find_symbols(library, functions, COUNT_OF(functions));
    if (missing)
        return fail(err, PERCH_EUNSUPPORTED, "the CUDA driver is too old: it lacks %s", missing);
    return PERCH_OK;
}

/* The library is never unloaded, because it has threads of its own. */
static perch_status load(perch_error *err)
{
    if (loaded_by)
        return PERCH_OK;
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return fail(err, PERCH_EUNSUPPORTED, "there is no CUDA driver (%s)", dlerror());
    TRY(find_functions(library, err));
    loaded_by = getpid();
    return PERCH_OK;
}

perch_status driver_start(int *gpu_count, perch_error *err)
{
    if (loaded_by && loaded_by != getpid())
        return fail(err, PERCH_EFORKED,
                    "CUDA was started before fork(), and a child process cannot use it");
    pthread_mutex_lock(&loading);
    const perch_status status = load(err);
    pthread_mutex_unlock(&loading);
    TRY(status);
    *gpu_count = 0;
    const unsigned code = cuda.cuInit(0);
    if (code == DRIVER_NO_DEVICE)
        return PERCH_OK;
    TRY(driver_check(code, "cuInit", err));
    return DRIVER(err, cuDeviceGetCount, gpu_count);
}

perch_status driver_check(unsigned code, const char *call, perch_error *err)
{
    if (code == DRIVER_SUCCESS)
        return PERCH_OK;
    const char *text = NULL;
    cuda.cuGetErrorString(code, &text);
    return fail(err, code == DRIVER_OUT_OF_MEMORY ? PERCH_ENOMEM : PERCH_EDEVICE,
                "%s failed with CUDA error %u (%s)", call, code, text ? text : "unknown");
}

perch_status context_enter(cu_context context, perch_error *err)
{
    const perch_status status = DRIVER(err, cuCtxPushCurrent, context);
    if (status != PERCH_OK && err)
        err->status = PERCH_EDEVICE;
    return status;
}

perch_status context_leave(unsigned code, const char *call, perch_error *err)
{
    cu_context ours;
    cuda.cuCtxPopCurrent(&ours);
    return driver_check(code, call, err);
}
