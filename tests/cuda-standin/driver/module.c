#include "tests/cuda-standin/driver/module.h"

#include "tests/cuda-standin/driver/context.h"
#include "tests/cuda-standin/driver/device.h"
#include "tests/cuda-standin/driver/object.h"

#include <string.h>

typedef struct module {
    object base;
    const ptx_module *ptx;
    uint64_t first_function; /* its kernels' ids follow in order */
} module;

const ptx_kernel *kernel_of(CUfunction handle, const context **owner)
{
    for (const object *each = first_object(OBJECT_MODULE); each; each = each->next) {
        const module *self = (const module *)each;
        const uint64_t index = (uintptr_t)handle - self->first_function;
        *owner = each->owner;
        if (index < self->ptx->kernel_count)
            return &self->ptx->kernels[index];
    }
    return NULL;
}

static void drop_module(module *self)
{
    object_destroy(OBJECT_MODULE, &self->base);
    driver.inventory.modules--;
}

void drop_modules(const context *owner)
{
    for (module *left; (left = object_owned_by(OBJECT_MODULE, owner));)
        drop_module(left);
}

/* Tests load one image hundreds of times, so each text is parsed once, and kept. */
static const ptx_module *parse_once(const char *text, size_t length, char message[MESSAGE_BYTES])
{
    static struct parsed {
        const ptx_module *ptx;
        size_t length;
    } * known;
    static size_t count;
    for (size_t i = 0; i < count; i++)
        if (known[i].length == length && memcmp(known[i].ptx->text, text, length) == 0)
            return known[i].ptx;
    const ptx_module *ptx = ptx_parse(text, length, message);
    if (ptx)
        APPEND(known, count, (struct parsed){ptx, length});
    return ptx;
}

static CUresult decode(const void *image, const ptx_module **out)
{
    const char *text;
    size_t length;
    char message[MESSAGE_BYTES];
    TRY_CUDA(find_ptx(image, &text, &length));
    const ptx_module *ptx = parse_once(text, length, message);
    if (!ptx)
        return refuse(CUDA_ERROR_INVALID_PTX, "%s", message);
    if (ptx->target > COMPUTE_CAPABILITY)
        return refuse(CUDA_ERROR_INVALID_PTX, "the PTX is for sm_%d, and the device is sm_%d",
                      ptx->target, COMPUTE_CAPABILITY);
    *out = ptx;
    return CUDA_SUCCESS;
}

CUresult module_load(CUmodule *out, const void *image)
{
    TRY_CUDA(need_pointer(out));
    TRY_CUDA(need_pointer(image));
    const ptx_module *ptx = NULL;
    const CUresult result = decode(image, &ptx);
    if (!ptx) {
        spoil_exit(); /* or a caller that falls back to the CPU would pass its tests */
        return result;
    }
    module *made = object_create(OBJECT_MODULE, sizeof *made, current_context());
    made->ptx = ptx;
    made->first_function = take_ids(ptx->kernel_count);
    *out = as_pointer(made->base.id);
    driver.inventory.modules++;
    driver.inventory.allocation_calls++;
    return CUDA_SUCCESS;
}

static CUresult find_module(CUmodule handle, module **out)
{
    *out = object_with_id(OBJECT_MODULE, (uintptr_t)handle);
    if (*out && (*out)->base.owner == current_context())
        return CUDA_SUCCESS;
    return refuse(CUDA_ERROR_INVALID_HANDLE, "%p is no module of the current context",
                  (void *)handle);
}

CUresult module_unload(CUmodule handle)
{
    module *self;
    TRY_CUDA(find_module(handle, &self));
    drop_module(self);
    return CUDA_SUCCESS;
}

CUresult module_function(CUfunction *out, CUmodule handle, const char *name)
{
    module *self;
    TRY_CUDA(need_pointer(out));
    TRY_CUDA(need_pointer(name));
    TRY_CUDA(find_module(handle, &self));
    for (size_t i = 0; i < self->ptx->kernel_count; i++)
        if (strcmp(self->ptx->kernels[i].name, name) == 0) {
            *out = as_pointer(self->first_function + i);
            return CUDA_SUCCESS;
        }
    return CUDA_ERROR_NOT_FOUND;
}

CUresult function_attribute(int *out, CUfunction_attribute attribute, CUfunction handle)
{
    const context *owner;
    const ptx_kernel *kernel = kernel_of(handle, &owner);
    if (!kernel)
        return refuse(CUDA_ERROR_INVALID_HANDLE, "%p is no loaded kernel", (void *)handle);
    switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
        return answer(out, (int)kernel->max_threads);
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
        return answer(out, (int)kernel->shared_bytes);
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
        return answer(out, MAX_SHARED_BYTES - (int)kernel->shared_bytes);
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES: /* a kernel with either would not have loaded */
    case CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES:
        return answer(out, 0);
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION:
        return answer(out, COMPUTE_CAPABILITY);
    default:
        return refuse(CUDA_ERROR_INVALID_VALUE, "attribute %d is not modelled", attribute);
    }
}
