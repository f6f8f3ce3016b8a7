/* Launching the kernels of this folder. */
#ifndef PERCH_KERNELS_CUDA_LAUNCH_H
#define PERCH_KERNELS_CUDA_LAUNCH_H

#include "device/queue.h"
#include "kernels/cuda/arguments.h"

typedef enum gpu_kernel {
#define NUMBER(name) KERNEL_##name,
    GPU_KERNELS(NUMBER)
#undef NUMBER
        GPU_KERNEL_COUNT
} gpu_kernel;

/* For gpu_open. */
extern const gpu_module graph_kernels;

/* PERCH_EUNSUPPORTED if this build has no kernels. */
perch_status gpu_check_build(perch_error *err);

/* Takes the kernel's name, and a pointer to its own type of arguments. */
#define LAUNCH(queue, name, threads, arguments, err)                                               \
    queue_kernel(queue, KERNEL_##name, threads,                                                    \
                 _Generic((arguments), name##_arguments *                                          \
                          : (arguments)),                                                          \
                 err)

/* Works out how to copy rows of that width. With `bound_by_host`, it leaves most of the GPU to
 * others, since a few threads fill a PCIe link. */
perch_status queue_gather(gpu_queue queue, gather_rows_arguments rows, bool bound_by_host,
                          perch_error *err);

/* All of the job's arrays are where the GPU can read them, and its states are aligned to 16 bytes.
 */
perch_status queue_fold(gpu_queue queue, const fold_job *job, perch_error *err);

#endif
