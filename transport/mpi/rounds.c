#include "transport/mpi/rounds.h"

#include "base/checked.h"
#include "base/clock.h"

#include <sched.h>

/* MPI moves data only while it is polled, and has nothing to sleep on. A nap is a small share of
 * the time waited so far, so it lengthens any wait by about that share at most. */
#define SECONDS_AWAKE 200e-6
#define NAP_SHARE (1.0 / 16)
#define LONGEST_NAP 8e-3

fork_guard using_mpi = {"from an MPI rank, and is not one itself"};

perch_status check_mpi(int code, const char *name, perch_error *err)
{
    if (code == MPI_SUCCESS)
        return PERCH_OK;
    char text[MPI_MAX_ERROR_STRING] = "";
    MPI_Error_string(code, text, &(int){0});
    return fail(err, PERCH_EIO, "%s failed: %s", name, text);
}

perch_status round_reserve(mpi_rounds *self, size_t block_bytes, perch_error *err)
{
    TRY(fork_guard_check(&using_mpi, err));
    if (self->broken.status != PERCH_OK)
        return fail(err, self->broken.status, "an earlier collective failed: %s",
                    self->broken.message);
    TRY(buffer_reserve(&self->outgoing, self->ranks * block_bytes, "a collective", err));
    return buffer_reserve(&self->incoming, self->ranks * block_bytes, "a collective", err);
}

static perch_status start(mpi_rounds *self, round_pattern pattern, int bytes, perch_error *err)
{
    const void *out = self->outgoing.data;
    void *in = self->incoming.data;
    if (pattern == SAME_TO_ALL)
        return check_mpi(MPI_Iallgather(out, bytes, MPI_BYTE, in, bytes, MPI_BYTE,
                                        self->communicator, &self->request),
                         "MPI_Iallgather", err);
    return check_mpi(MPI_Ialltoall(out, bytes, MPI_BYTE, in, bytes, MPI_BYTE, self->communicator,
                                   &self->request),
                     "MPI_Ialltoall", err);
}

static perch_status await(mpi_rounds *self, const perch_patience *patience, perch_error *err)
{
    const double began = clock_seconds();
    /* A peer may finish the round and then fail, so the round is polled once more after bad news.
     */
    for (perch_status news = PERCH_OK;;) {
        /* One poll takes the messages in, and it may be the next that finds the round complete. */
        int done = 0;
        for (int polls = 0; polls < 2 && !done; polls++)
            TRY(check_mpi(MPI_Test(&self->request, &done, MPI_STATUS_IGNORE), "MPI_Test", err));
        if (done)
            return PERCH_OK;
        TRY(news);
        const double waited = clock_seconds() - began;
        if (waited < SECONDS_AWAKE) {
            sched_yield();
            continue;
        }
        news = patience->check(patience->context, err);
        const struct timespec nap = timespec_of(MIN(NAP_SHARE * waited, LONGEST_NAP));
        nanosleep(&nap, NULL);
    }
}

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it does not know that MPI_Test completes */
perch_status round_run(mpi_rounds *self, round_pattern pattern, size_t block_bytes,
                       const perch_patience *patience, perch_error *err)
{
    perch_error cause = {0};
    perch_status status = start(self, pattern, (int)block_bytes, &cause);
    if (status == PERCH_OK)
        status = await(self, patience, &cause);
    if (status == PERCH_OK)
        return PERCH_OK;
    self->broken = cause;
    self->broken.status = status;
    return error_forward(err, &self->broken);
}
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */
