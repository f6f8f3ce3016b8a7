/* What a launcher's environment says of this process. Reading it needs no MPI. */
#ifndef PERCH_CLI_COMMON_LAUNCH_H
#define PERCH_CLI_COMMON_LAUNCH_H

#include <stdint.h>

/* PMIx alone tells a process its rank, but only MPI can tell it how many there are. */
#define UNCOUNTED_RANKS 0

typedef struct launch {
    int32_t rank;
    int32_t ranks;     /* 1 without a launcher */
    const char *fault; /* why MPI cannot join these ranks; NULL if it should */
} launch;

launch launch_of_this_process(void);

/* For a command that runs a job, PyTorch's ranks count too. The others ignore those, since a
 * training script may well run `perch import` from whichever rank it likes. */
launch launch_to_join(launch started);

#endif
