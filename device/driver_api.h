/* The part of the CUDA driver's binary interface that perch uses. It is the same in CUDA 12 and 13,
 * and a test holds it against the toolkit's own header. */
#ifndef PERCH_DEVICE_DRIVER_API_H
#define PERCH_DEVICE_DRIVER_API_H

#include <stddef.h>

typedef struct CUctx_st *cu_context;
typedef struct CUmod_st *cu_module;
typedef struct CUfunc_st *cu_function;
typedef struct CUstream_st *cu_stream;
typedef struct CUevent_st *cu_event;
typedef unsigned long long cu_address;

/* Our name, the header's, and the value. */
#define CUDA_CONSTANTS(X)                                                                          \
    X(DRIVER_SUCCESS, CUDA_SUCCESS, 0)                                                             \
    X(DRIVER_OUT_OF_MEMORY, CUDA_ERROR_OUT_OF_MEMORY, 2)                                           \
    X(DRIVER_NO_DEVICE, CUDA_ERROR_NO_DEVICE, 100)                                                 \
    X(DRIVER_PEER_ALREADY_ENABLED, CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED, 704)                    \
    X(ATTRIBUTE_MULTIPROCESSORS, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)                     \
    X(STREAM_NON_BLOCKING, CU_STREAM_NON_BLOCKING, 1)                                              \
    X(EVENT_BLOCKING_SYNC, CU_EVENT_BLOCKING_SYNC, 1)                                              \
    X(EVENT_UNTIMED, CU_EVENT_DISABLE_TIMING, 2)                                                   \
    X(IPC_HANDLE_BYTES, CU_IPC_HANDLE_SIZE, 64)                                                    \
    X(IPC_ENABLE_PEER, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS, 1)                                      \
    X(REGISTER_PORTABLE, CU_MEMHOSTREGISTER_PORTABLE, 1)                                           \
    X(REGISTER_DEVICE_MAP, CU_MEMHOSTREGISTER_DEVICEMAP, 2)

enum {
#define DEFINE(name, theirs, value) name = (value),
    CUDA_CONSTANTS(DEFINE)
#undef DEFINE
};

/* It is passed by value, so it needs a body, and so a name that will not clash with cuda.h's. */
typedef struct cu_ipc_handle {
    char opaque[IPC_HANDLE_BYTES];
} cu_ipc_handle;

/* Each function's name, its symbol's suffix, and its parameters. Where there is a suffix, the bare
 * name is an older function that must not be called. All return DRIVER_SUCCESS or an error. */
/* clang-format off */
#define CUDA_FUNCTIONS(X)                                                                          \
    X(cuInit, "", (unsigned flags))                                                                \
    X(cuGetErrorString, "", (unsigned code, const char **text))                                    \
    X(cuDeviceGetCount, "", (int *count))                                                          \
    X(cuDeviceGet, "", (int *device, int ordinal))                                                 \
    X(cuDeviceGetName, "", (char *name, int bytes, int device))                                    \
    X(cuDeviceGetPCIBusId, "", (char *address, int bytes, int device))                             \
    X(cuDeviceTotalMem, "_v2", (size_t *bytes, int device))                                        \
    X(cuDeviceGetAttribute, "", (int *value, unsigned attribute, int device))                      \
    X(cuDeviceCanAccessPeer, "", (int *can, int device, int peer))                                 \
    X(cuDevicePrimaryCtxRetain, "", (cu_context *context, int device))                             \
    X(cuDevicePrimaryCtxRelease, "_v2", (int device))                                              \
    X(cuCtxPushCurrent, "_v2", (cu_context context))                                               \
    X(cuCtxPopCurrent, "_v2", (cu_context *context))                                               \
    X(cuCtxSynchronize, "", (void))                                                                \
    X(cuCtxEnablePeerAccess, "", (cu_context peer, unsigned flags))                                \
    X(cuModuleLoadData, "", (cu_module *module, const void *image))                                \
    X(cuModuleUnload, "", (cu_module module))                                                      \
    X(cuModuleGetFunction, "", (cu_function *function, cu_module module, const char *name))        \
    X(cuMemGetInfo, "_v2", (size_t *free_bytes, size_t *total_bytes))                              \
    X(cuMemAlloc, "_v2", (cu_address *address, size_t bytes))                                      \
    X(cuMemFree, "_v2", (cu_address address))                                                      \
    X(cuMemGetAddressRange, "_v2", (cu_address *start, size_t *bytes, cu_address address))         \
    X(cuIpcGetMemHandle, "", (cu_ipc_handle *handle, cu_address address))                          \
    X(cuIpcOpenMemHandle, "_v2", (cu_address *address, cu_ipc_handle handle, unsigned flags))      \
    X(cuIpcCloseMemHandle, "", (cu_address address))                                               \
    X(cuMemHostRegister, "_v2", (void *data, size_t bytes, unsigned flags))                        \
    X(cuMemHostUnregister, "", (void *data))                                                       \
    X(cuMemHostGetDevicePointer, "_v2", (cu_address *address, void *data, unsigned flags))         \
    X(cuMemcpyHtoDAsync, "_v2", (cu_address to, const void *from, size_t bytes, cu_stream stream)) \
    X(cuMemcpyDtoHAsync, "_v2", (void *to, cu_address from, size_t bytes, cu_stream stream))       \
    X(cuMemcpyPeerAsync, "", (cu_address to, cu_context to_context, cu_address from,               \
                              cu_context from_context, size_t bytes, cu_stream stream))            \
    X(cuMemsetD32Async, "", (cu_address to, unsigned value, size_t count, cu_stream stream))       \
    X(cuStreamCreate, "", (cu_stream *stream, unsigned flags))                                     \
    X(cuStreamDestroy, "_v2", (cu_stream stream))                                                  \
    X(cuStreamSynchronize, "", (cu_stream stream))                                                 \
    X(cuStreamWaitEvent, "", (cu_stream stream, cu_event event, unsigned flags))                   \
    X(cuEventCreate, "", (cu_event *event, unsigned flags))                                        \
    X(cuEventDestroy, "_v2", (cu_event event))                                                     \
    X(cuEventRecord, "", (cu_event event, cu_stream stream))                                       \
    X(cuEventSynchronize, "", (cu_event event))                                                    \
    X(cuLaunchKernel, "", (cu_function function, unsigned grid_x, unsigned grid_y, unsigned grid_z,\
                           unsigned block_x, unsigned block_y, unsigned block_z,                   \
                           unsigned shared_bytes, cu_stream stream, void **arguments, void **extra))

/* Newer headers rename these, but every driver has the bare name, and it does all that we need. */
#define CUDA_OLDER_FUNCTIONS(X)                                                                    \
    X(cuEventElapsedTime, "", (float *milliseconds, cu_event start, cu_event end))
/* clang-format on */

#endif
