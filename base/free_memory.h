/* How much memory could be had now, counting page cache that the kernel would give up.
 *
 * `root` goes before every path: "" for this host, or a made-up folder. A kernel need not offer
 * these files, so the answer is UINT64_MAX where nothing sets a bound. */
#ifndef PERCH_BASE_FREE_MEMORY_H
#define PERCH_BASE_FREE_MEMORY_H

#include "base/arena.h"

perch_status host_free_bytes(arena *pool, const char *root, uint64_t *out, perch_error *err);
perch_status node_free_bytes(arena *pool, const char *root, int id, uint64_t *out,
                             perch_error *err);

/* The least room under any limit of the process's cgroup and its ancestors, in version 1 or 2. */
perch_status cgroup_free_bytes(arena *pool, const char *root, uint64_t *out, perch_error *err);

#endif
