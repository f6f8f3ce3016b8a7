/* The kernel's files about a process's cgroups, in version 1 or 2. `root` goes before every path:
 * "" for this host, or a made-up folder. */
#ifndef PERCH_BASE_CGROUP_H
#define PERCH_BASE_CGROUP_H

#include "base/arena.h"

#define UNBOUNDED UINT64_MAX

/* The text of FOLDER/NAME; empty if the kernel does not offer it to this process. */
perch_status read_kernel_file(arena *pool, const char *folder, const char *name, char **text,
                              perch_error *err);

uint64_t leading_number(const char *text, uint64_t otherwise);

/* Lowers `*bound` to what the cgroup in `folder` allows. */
typedef perch_status (*cgroup_limit)(arena *pool, int version, const char *folder, uint64_t *bound,
                                     perch_error *err);

/* The least that the process's cgroup for `controller` and its ancestors allow, or UNBOUNDED. */
perch_status cgroup_bound(arena *pool, const char *root, const char *controller, cgroup_limit apply,
                          uint64_t *out, perch_error *err);

/* How many CPUs the tightest quota of CPU time can keep busy, rounded up; or UNBOUNDED. */
perch_status cgroup_cpu_quota(arena *pool, const char *root, uint64_t *out, perch_error *err);

#endif
