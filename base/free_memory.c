#include "base/free_memory.h"

#include "base/cgroup.h"
#include "base/checked.h"

#include <string.h>

/* The number after the word `key`. */
static uint64_t number_at(const char *text, const char *key, uint64_t otherwise)
{
    for (const char *at = strstr(text, key); at; at = strstr(at + 1, key))
        if ((at == text || at[-1] == '\n' || at[-1] == ' ') && at[strlen(key)] == ' ')
            return leading_number(at + strlen(key), otherwise);
    return otherwise;
}

perch_status host_free_bytes(arena *pool, const char *root, uint64_t *out, perch_error *err)
{
    char *text;
    TRY(read_kernel_file(pool, root, "proc/meminfo", &text, err));
    *out = size_mul(number_at(text, "MemAvailable:", UNBOUNDED), KIB);
    return PERCH_OK;
}

perch_status node_free_bytes(arena *pool, const char *root, int id, uint64_t *out, perch_error *err)
{
    static const char *const reclaimable[] = {"Active(file):", "Inactive(file):", "SReclaimable:"};
    const char *folder = arena_printf(pool, "%s/sys/devices/system/node/node%d", root, id);
    char *text;
    TRY(read_kernel_file(pool, folder, "meminfo", &text, err));
    uint64_t kibibytes = number_at(text, "MemFree:", UNBOUNDED);
    for (size_t i = 0; i < COUNT_OF(reclaimable); i++)
        kibibytes = size_add(kibibytes, number_at(text, reclaimable[i], 0));
    *out = size_mul(kibibytes, KIB);
    return PERCH_OK;
}

typedef struct memory_files {
    const char *limits[2]; /* the hard one, and one that throttles */
    const char *usage;
    const char *page_cache[2]; /* in memory.stat. Unlike its "cache", these leave out tmpfs */
} memory_files;

static const memory_files by_version[] = {
    [1] = {{"memory.limit_in_bytes"},
           "memory.usage_in_bytes",
           {"total_active_file", "total_inactive_file"}},
    [2] = {{"memory.max", "memory.high"}, "memory.current", {"active_file", "inactive_file"}},
};

static perch_status apply_limits(arena *pool, int version, const char *folder, uint64_t *room,
                                 perch_error *err)
{
    const memory_files *files = &by_version[version];
    char *text;
    uint64_t limit = UNBOUNDED;
    for (size_t i = 0; i < COUNT_OF(files->limits) && files->limits[i]; i++) {
        TRY(read_kernel_file(pool, folder, files->limits[i], &text, err));
        limit = MIN(limit, leading_number(text, UNBOUNDED));
    }
    if (limit > INT64_MAX / 2) /* version 1 spells "none" as nearly INT64_MAX */
        return PERCH_OK;

    TRY(read_kernel_file(pool, folder, files->usage, &text, err));
    uint64_t held = leading_number(text, 0);
    TRY(read_kernel_file(pool, folder, "memory.stat", &text, err));
    for (size_t i = 0; i < COUNT_OF(files->page_cache); i++)
        held = size_sub(held, number_at(text, files->page_cache[i], 0));
    *room = MIN(*room, size_sub(limit, held));
    return PERCH_OK;
}

perch_status cgroup_free_bytes(arena *pool, const char *root, uint64_t *out, perch_error *err)
{
    return cgroup_bound(pool, root, "memory", apply_limits, out, err);
}
