#include "base/cgroup.h"

#include "base/checked.h"
#include "base/file.h"
#include "base/names.h"

#include <stdlib.h>
#include <unistd.h>

typedef struct hierarchy {
    int version;
    const char *file_system;
    const char *controller; /* as /proc/self/cgroup lists it */
    cgroup_limit apply;
} hierarchy;

perch_status read_kernel_file(arena *pool, const char *folder, const char *name, char **text,
                              perch_error *err)
{
    const char *path = folder ? arena_printf(pool, "%s/%s", folder, name) : NULL;
    *text = arena_text(pool, "");
    if (!path || !*text)
        return fail_memory(err, name);
    return access(path, R_OK) == 0 ? file_read_text(pool, path, 64 * MIB, text, err) : PERCH_OK;
}

uint64_t leading_number(const char *text, uint64_t otherwise)
{
    char *end;
    const uint64_t value = strtoull(text, &end, 10);
    return end == text ? otherwise : value;
}

/* Whether a comma-separated list has `item`. The empty list has "". */
static bool lists(const char *list, const char *item)
{
    for (;; list++) {
        const size_t length = strcspn(list, ",");
        if (length == strlen(item) && starts_with(list, item))
            return true;
        list += length;
        if (!*list)
            return false;
    }
}

/* Finds the process's cgroup among lines of "ID:CONTROLLERS:PATH"; NULL if it has none. */
static const char *find_group(char *lines, const hierarchy *tree)
{
    for (char *line; (line = strsep(&lines, "\n"));) {
        strsep(&line, ":");
        const char *controllers = strsep(&line, ":");
        if (line && lists(controllers, tree->controller))
            return line;
    }
    return NULL;
}

typedef struct mount {
    const char *subtree; /* of the hierarchy; a container may be shown only its own */
    const char *folder;
} mount;

/* "ID PARENT DEVICE SUBTREE FOLDER ... - FILE_SYSTEM SOURCE OPTIONS" */
static bool parse_mount(char *line, const hierarchy *tree, mount *out)
{
    char *tail = strstr(line, " - ");
    if (!tail)
        return false;
    *tail = '\0';
    tail += strlen(" - ");
    for (int skipped = 0; skipped < 3; skipped++)
        strsep(&line, " ");
    out->subtree = strsep(&line, " ");
    out->folder = strsep(&line, " ");
    const char *file_system = strsep(&tail, " ");
    strsep(&tail, " ");
    return out->folder && tail && same_text(file_system, tree->file_system) &&
           (!*tree->controller || lists(tail, tree->controller));
}

/* The rest of `group`'s path below `subtree`, or NULL if it lies elsewhere. */
static const char *path_below(const char *group, const char *subtree)
{
    const size_t length = same_text(subtree, "/") ? 0 : strlen(subtree);
    const bool inside =
        strncmp(group, subtree, length) == 0 && (group[length] == '/' || !group[length]);
    return inside ? group + length : NULL;
}

static perch_status apply_ancestors(arena *pool, const hierarchy *tree, const char *top,
                                    const char *below, uint64_t *bound, perch_error *err)
{
    char *folder = top ? arena_printf(pool, "%s%s", top, below) : NULL;
    if (!folder)
        return fail_memory(err, "a cgroup's path");
    for (char *end = folder + strlen(folder); end; end = strrchr(folder + strlen(top), '/')) {
        *end = '\0';
        TRY(tree->apply(pool, tree->version, folder, bound, err));
    }
    return PERCH_OK;
}

static perch_status apply_hierarchy(arena *pool, const char *root, const hierarchy *tree,
                                    uint64_t *bound, perch_error *err)
{
    char *lines;
    TRY(read_kernel_file(pool, root, "proc/self/cgroup", &lines, err));
    const char *group = find_group(lines, tree);
    if (!group)
        return PERCH_OK;
    TRY(read_kernel_file(pool, root, "proc/self/mountinfo", &lines, err));
    for (char *line; (line = strsep(&lines, "\n"));) {
        mount at;
        const char *below = parse_mount(line, tree, &at) ? path_below(group, at.subtree) : NULL;
        if (below)
            TRY(apply_ancestors(pool, tree, arena_printf(pool, "%s%s", root, at.folder), below,
                                bound, err));
    }
    return PERCH_OK;
}

perch_status cgroup_bound(arena *pool, const char *root, const char *controller, cgroup_limit apply,
                          uint64_t *out, perch_error *err)
{
    *out = UNBOUNDED;
    TRY(apply_hierarchy(pool, root, &(hierarchy){1, "cgroup", controller, apply}, out, err));
    return apply_hierarchy(pool, root, &(hierarchy){2, "cgroup2", "", apply}, out, err);
}

/* Version 2 has "QUOTA PERIOD" in one file, and spells no quota "max". Version 1 spells it -1. */
static perch_status apply_quota(arena *pool, int version, const char *folder, uint64_t *cpus,
                                perch_error *err)
{
    char *text;
    TRY(read_kernel_file(pool, folder, version == 1 ? "cpu.cfs_quota_us" : "cpu.max", &text, err));
    const int64_t quota = strtoll(text, &text, 10);
    if (version == 1)
        TRY(read_kernel_file(pool, folder, "cpu.cfs_period_us", &text, err));
    const uint64_t period = leading_number(text, 0);
    if (quota > 0 && period > 0)
        *cpus = MIN(*cpus, divide_up((uint64_t)quota, period));
    return PERCH_OK;
}

perch_status cgroup_cpu_quota(arena *pool, const char *root, uint64_t *out, perch_error *err)
{
    return cgroup_bound(pool, root, "cpu", apply_quota, out, err);
}
