#include "placement/machine/host_share.h"

#include "base/checked.h"
#include "base/names.h"
#include "base/number.h"

#include <stdlib.h>
#include <unistd.h>

/* 0 unless the variable holds a positive number. */
static uint64_t count_in(const char *name)
{
    const char *text = getenv(name);
    int64_t count;
    return text && parse_integer(text, &count) && count > 0 ? (uint64_t)count : 0;
}

/* Slurm lists every node's tasks: "2(x3),1" is two on each of three nodes, and one on the last. */
static uint64_t slurm_tasks_here(void)
{
    char *at = getenv("SLURM_STEP_TASKS_PER_NODE");
    for (uint64_t node = count_in("SLURM_NODEID"); at;) {
        const uint64_t tasks = strtoull(at, &at, 10);
        const uint64_t nodes = starts_with(at, "(x") ? strtoull(at + 2, &at, 10) : 1;
        if (node < nodes)
            return tasks;
        node -= nodes;
        at = strchr(at, ',');
        at = at ? at + 1 : NULL;
    }
    return 0;
}

/* Slurm's comes last, as it is still set when mpirun starts its own ranks in a Slurm job. */
static uint64_t mpi_ranks_here(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_LOCAL_SIZE", "MV2_COMM_WORLD_LOCAL_SIZE",
                                        "MPI_LOCALNRANKS", "PMI_LOCAL_SIZE", "PALS_LOCAL_SIZE"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (count_in(names[i]))
            return count_in(names[i]);
    return slurm_tasks_here();
}

host_share share_of_host(const machine *host)
{
    const uint64_t own = (uint64_t)host->cpu_count;
    if (!host->live)
        return (host_share){1, own};
    const uint64_t of_mpi = mpi_ranks_here();
    const uint64_t of_torch = count_in("LOCAL_WORLD_SIZE");
    const uint64_t processes = MAX(MAX(of_mpi, of_torch), 1);
    /* mpirun and srun may have bound each rank to its share already, and torchrun has not. */
    const uint64_t all = MIN((uint64_t)sysconf(_SC_NPROCESSORS_ONLN), host->cpu_quota);
    const uint64_t cpus = (of_torch > of_mpi ? own : all) / processes;
    return (host_share){processes, MIN(MAX(cpus, 1), own)};
}
