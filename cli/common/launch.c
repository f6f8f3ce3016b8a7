#include "cli/common/launch.h"

#include "base/names.h"
#include "base/number.h"

#include <stdlib.h>

static bool read_number(const char *name, int32_t *out)
{
    const char *text = getenv(name);
    int64_t number;
    if (!text || !parse_integer(text, &number) || number < 0 || number > INT32_MAX)
        return false;
    *out = (int32_t)number;
    return true;
}

static bool read_pair(const char *rank, const char *ranks, launch *out)
{
    return read_number(rank, &out->rank) && read_number(ranks, &out->ranks) &&
           out->rank < out->ranks;
}

/* Another launcher inside a Slurm job leaves Slurm's variables set, which then count its daemons.
 */
static bool may_be_slurms_pmix(void)
{
    const char *space = getenv("PMIX_NAMESPACE");
    return !space || starts_with(space, "slurm.");
}

launch launch_of_this_process(void)
{
    launch found = {0};
    if (read_pair("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", &found) ||
        read_pair("PMI_RANK", "PMI_SIZE", &found) ||
        (may_be_slurms_pmix() && read_pair("PMIX_RANK", "SLURM_STEP_NUM_TASKS", &found)))
        return found;
    if (read_number("PMIX_RANK", &found.rank))
        return (launch){.rank = found.rank, .ranks = UNCOUNTED_RANKS};
    if (!read_pair("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", &found))
        return (launch){.ranks = 1};
    found.fault = "srun started them without PMIx; give it --mpi=pmix, or unset "
                  "SLURM_STEP_NUM_TASKS to run each task alone";
    return found;
}

launch launch_to_join(launch started)
{
    launch found = {.fault =
                        "torchrun and its like give them no MPI; start them with `mpirun -n "
                        "RANKS --bind-to none perch ...`, or unset WORLD_SIZE to run each alone"};
    /* A script under mpirun or srun may export PyTorch's variables for the same ranks. */
    const bool are_others =
        read_pair("RANK", "WORLD_SIZE", &found) && found.ranks > 1 && found.ranks != started.ranks;
    return are_others ? found : started;
}
