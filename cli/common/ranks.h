/* The command as one of several ranks: joining them, and ending together. */
#ifndef PERCH_CLI_COMMON_RANKS_H
#define PERCH_CLI_COMMON_RANKS_H

#include "base/json.h"
#include "cli/common/launch.h"

#include <perch/group.h>

/* Set `started`, and zero the rest. For a process that is alone, the calls below do nothing. */
typedef struct mpi_world {
    launch started;
    perch_group work;    /* for the job */
    perch_group closing; /* for the end, when a failure may have left `work` in mid-collective */
    void (*free_group)(perch_group *group);
    perch_status (*finalize)(perch_error *err);
} mpi_world;

/* Loads the MPI adapter, and starts MPI. */
perch_status ranks_join(mpi_world *world, perch_error *err);

/* A collective, for a command that opens no job. It takes `own` over, and lists every rank's. */
perch_status ranks_gather_json(const perch_group *group, json_t *own, json_t **all,
                               perch_error *err);

typedef struct outcome {
    perch_error error; /* PERCH_OK for success */
    bool misused;
    bool is_told_by_another; /* rank, so that this one should print nothing */
} outcome;

/* Exchanges this rank's outcome for that of all, if they can be heard from in good time. */
outcome ranks_conclude(const mpi_world *world, outcome own);

/* Call it once all is printed. MPI is finalized only after a conclusion of success, as it would
 * otherwise wait for ranks that may never come. */
void ranks_leave(mpi_world *world, const outcome *concluded);

#endif
