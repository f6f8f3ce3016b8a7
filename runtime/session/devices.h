/* Which machine a job is planned for, and which of its GPUs it uses. */
#ifndef PERCH_RUNTIME_SESSION_DEVICES_H
#define PERCH_RUNTIME_SESSION_DEVICES_H

#include "device/gpu.h"
#include "placement/machine/machine.h"
#include "runtime/cluster/cluster.h"

/* A zeroed one has none. */
typedef struct job_gpus {
    bool are_used;
    gpu *open; /* on this host, the machine's own, in its order */
    size_t open_count;
    size_t own; /* a rank of a group has only this one open, of those that its host's ranks use */
    bool keeps_own;       /* it is the first rank on it */
    perch_error why_none; /* when `device: auto` has found none that it can use */
} job_gpus;

/* `file` is NULL for this host. A collective. Call job_gpus_close whatever the result. */
perch_status choose_machine(const char *file, job_device device, cluster *peers,
                            const perch_observer *observer, machine **host, job_gpus *gpus,
                            perch_error *err);
void job_gpus_close(job_gpus *gpus);

/* This host, with the GPUs that CUDA offers if there is a driver, and otherwise all that it has. */
perch_status discover_as_offered(machine **host, perch_error *err);

/* gpu_survey_take, which loads the driver, under the guard against fork(). */
perch_status survey_gpus(gpu_survey *found, perch_error *err);

#endif
