/* Whether the kernel gives this process huge pages, and the machine's CPUs. */
#include "runtime/doctor/findings.h"

#include "base/names.h"
#include "placement/machine/notation.h"

#include <stdio.h>

#define HUGE_PAGES "/sys/kernel/mm/transparent_hugepage/"
#define CPUS "/sys/devices/system/cpu/"

typedef struct page_setting {
    const char *check;
    const char *file;
    const char *governs;
    const char *wanted; /* perch asks for huge pages where it wants them, so this is enough */
    severity if_off;
} page_setting;

/* The word in brackets, of a line such as "always [madvise] never". */
static short_text selected_in(kernel_line line)
{
    short_text word = {""};
    const char *bracket = strchr(line.text, '[');
    if (bracket)
        snprintf(word.text, sizeof word.text, "%.*s", (int)strcspn(bracket + 1, "]"), bracket + 1);
    return word;
}

static void check_page_setting(diagnosis *doctor, const page_setting *setting)
{
    /* Newer kernels let each size of page override the general setting. */
    const char *size = "hugepages-2048kB/";
    short_text mode =
        selected_in(read_kernel_line(doctor, "", HUGE_PAGES "%s%s", size, setting->file));
    if (!*mode.text || same_text(mode.text, "inherit")) {
        size = "";
        mode = selected_in(read_kernel_line(doctor, "", HUGE_PAGES "%s", setting->file));
    }
    char fix[160];
    snprintf(fix, sizeof fix, "as root, run `echo %s >" HUGE_PAGES "%s%s`", setting->wanted, size,
             setting->file);
    if (!*mode.text)
        add_finding(doctor, setting->check, FINDING_NOTE,
                    "use a kernel with CONFIG_TRANSPARENT_HUGEPAGE, and mount /sys",
                    "the kernel shows no huge pages for %s", setting->governs);
    else if (same_text(mode.text, "never") || same_text(mode.text, "deny"))
        add_finding(doctor, setting->check, setting->if_off, fix,
                    "%s is %s, so %s get small pages, where random reads are slower", setting->file,
                    mode.text, setting->governs);
    else
        add_finding(doctor, setting->check, FINDING_OK, NULL, "%s is %s, so %s get huge pages",
                    setting->file, mode.text, setting->governs);
}

void check_huge_pages(diagnosis *doctor)
{
    static const page_setting settings[] = {
        {"huge_pages", "enabled", "a process's own stores", "madvise", FINDING_WARNING},
        {"shared_huge_pages", "shmem_enabled", "the stores that a host's ranks share", "advise",
         FINDING_NOTE},
    };
    const bool is_forbidden =
        same_text(read_kernel_line(doctor, "THP_enabled:", "/proc/self/status").text, "0") &&
        count_paths(doctor, HUGE_PAGES "enabled");
    if (is_forbidden) {
        add_finding(doctor, settings[0].check, FINDING_WARNING,
                    "start perch from a launcher that does not set PR_SET_THP_DISABLE",
                    "huge pages have been turned off for this process");
        return;
    }
    check_page_setting(doctor, &settings[0]);
    check_page_setting(doctor, &settings[1]);
}

/* Empty if it cannot be read. */
static cpu_set_t members_of(kernel_line ranges)
{
    cpu_set_t set;
    if (!parse_ranges(ranges.text, &set))
        CPU_ZERO(&set);
    return set;
}

static int count_in(kernel_line ranges)
{
    const cpu_set_t set = members_of(ranges);
    return CPU_COUNT(&set);
}

/* The CPUs of the process's cgroup, in either version's usual place. */
static kernel_line cpuset_of(const diagnosis *doctor)
{
    const kernel_line group = read_kernel_line(doctor, "", "/proc/self/cpuset");
    const kernel_line cpus =
        read_kernel_line(doctor, "", "/sys/fs/cgroup%s/cpuset.cpus.effective", group.text);
    return *cpus.text
               ? cpus
               : read_kernel_line(doctor, "", "/sys/fs/cgroup/cpuset%s/cpuset.effective_cpus",
                                  group.text);
}

static bool is_one_core(const diagnosis *doctor, kernel_line allowed)
{
    const cpu_set_t cpus = members_of(allowed);
    int first = 0;
    while (!CPU_ISSET(first, &cpus))
        first++;
    cpu_set_t core =
        members_of(read_kernel_line(doctor, "", CPUS "cpu%d/topology/thread_siblings_list", first));
    CPU_SET(first, &core);
    CPU_AND(&core, &core, &cpus);
    return CPU_EQUAL(&core, &cpus);
}

static void check_memory_nodes(diagnosis *doctor)
{
    const kernel_line allowed = read_kernel_line(doctor, "Mems_allowed_list:", "/proc/self/status");
    const kernel_line present = read_kernel_line(doctor, "", "/sys/devices/system/node/has_memory");
    if (*allowed.text && count_in(allowed) < count_in(present))
        add_finding(doctor, "cpuset", FINDING_NOTE,
                    "to use all memory, ask Slurm for `--exclusive`, or drop the container's "
                    "`--cpuset-mems`",
                    "its cpuset gives this process the memory of NUMA nodes %s, out of %s",
                    allowed.text, present.text);
}

void check_cpus(diagnosis *doctor)
{
    const kernel_line allowed = read_kernel_line(doctor, "Cpus_allowed_list:", "/proc/self/status");
    const int count = count_in(allowed);
    const int online = count_in(read_kernel_line(doctor, "", CPUS "online"));
    if (!count || !online) {
        add_finding(doctor, "cpuset", FINDING_NOTE, "mount /proc and /sys",
                    "the kernel does not say which CPUs there are");
    } else if (count >= online) {
        add_finding(doctor, "cpuset", FINDING_OK, NULL, "this process may use every CPU (%s)",
                    allowed.text);
    } else {
        const bool by_cpuset = count_in(cpuset_of(doctor)) == count;
        const bool has_one_core = is_one_core(doctor, allowed);
        add_finding(doctor, "cpuset", has_one_core ? FINDING_WARNING : FINDING_NOTE,
                    by_cpuset
                        ? "for more, raise Slurm's `--cpus-per-task`, or the container's "
                          "`--cpuset-cpus`"
                        : "for more, give mpirun `--bind-to none` or srun `--cpus-per-task N`, "
                          "or drop taskset",
                    "%s to %d of the %d CPUs (%s), so all of its threads share %s",
                    by_cpuset ? "its cpuset confines this process" : "this process is bound", count,
                    online, allowed.text, has_one_core ? "one core" : "those");
    }
    check_memory_nodes(doctor);
}
