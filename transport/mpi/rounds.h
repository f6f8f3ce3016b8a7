/* One round of messages among a communicator's ranks, which a rank can stop waiting for.
 *
 * MPI cannot cancel a collective, so it is only ever shown the two buffers here. If a round is
 * given up they are left to it for good, and the caller's memory is never at risk. */
#ifndef PERCH_TRANSPORT_MPI_ROUNDS_H
#define PERCH_TRANSPORT_MPI_ROUNDS_H

#include "base/fork.h"
#include "base/pages.h"

#include <perch/mpi.h>

/* Entered with each group and never left, since MPI lasts as long as the process. */
extern fork_guard using_mpi;

typedef struct mpi_rounds {
    MPI_Comm communicator;
    size_t ranks;
    buffer outgoing;
    buffer incoming;
    MPI_Request request;
    perch_error broken; /* why a round was given up; PERCH_OK if none was */
} mpi_rounds;

typedef enum round_pattern {
    SAME_TO_ALL, /* `outgoing` has one block */
    ONE_TO_EACH, /* it has one for each rank */
} round_pattern;

/* Makes room for blocks of that size, which must be below 2^31. */
perch_status round_reserve(mpi_rounds *self, size_t block_bytes, perch_error *err);

/* Leaves a block from each rank in `incoming`. */
perch_status round_run(mpi_rounds *self, round_pattern pattern, size_t block_bytes,
                       const perch_patience *patience, perch_error *err);

/* Turns what the MPI function `name` returned into a status. */
perch_status check_mpi(int code, const char *name, perch_error *err);

#endif
