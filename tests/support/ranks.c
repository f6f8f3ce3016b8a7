#include "tests/support/ranks.h"

#include "base/dtype.h"

#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SLOT_BYTES = 1 << 20, NAP_MICROSECONDS = 10000, LIFETIME_SECONDS = 500 };

typedef struct meeting {
    _Atomic int32_t arrivals; /* a futex */
    _Alignas(8) char slots[MOST_TEST_RANKS][SLOT_BYTES];
} meeting;

typedef struct member {
    meeting *place;
    int32_t rank;
    int32_t ranks;
    int32_t barriers;
} member;

void *shared_by_ranks(size_t bytes)
{
    void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(pages, MAP_FAILED);
    return pages;
}

static perch_status barrier(member *self, const perch_patience *patience, perch_error *err)
{
    static const struct timespec nap = {.tv_nsec = NAP_MICROSECONDS * 1000};
    _Atomic int32_t *arrivals = &self->place->arrivals;
    const int32_t all = ++self->barriers * self->ranks;
    if (atomic_fetch_add(arrivals, 1) + 1 == all)
        syscall(SYS_futex, arrivals, FUTEX_WAKE, INT_MAX);
    for (int32_t seen; (seen = *arrivals) < all;) {
        /* A rank may have passed this barrier, and failed, since the arrivals were counted. */
        const perch_status status = patience->check(patience->context, err);
        if (status != PERCH_OK && *arrivals < all)
            return status;
        syscall(SYS_futex, arrivals, FUTEX_WAIT, seen, &nap);
    }
    return PERCH_OK;
}

static perch_status all_gather(void *context, const void *mine, size_t bytes, void *all,
                               const perch_patience *patience, perch_error *err)
{
    member *self = context;
    for (size_t done = 0; done < bytes; done += SLOT_BYTES) {
        const size_t piece = MIN(SLOT_BYTES, bytes - done);
        memcpy(self->place->slots[self->rank], (const char *)mine + done, piece);
        TRY(barrier(self, patience, err));
        for (int32_t rank = 0; rank < self->ranks; rank++)
            memcpy((char *)all + rank * bytes + done, self->place->slots[rank], piece);
        TRY(barrier(self, patience, err));
    }
    return PERCH_OK;
}

#define COMBINE(type)                                                                              \
    for (size_t i = 0; i < bytes / sizeof(type); i++) {                                            \
        const type a = ((const type *)total)[i];                                                   \
        const type b = ((const type *)more)[i];                                                    \
        ((type *)total)[i] = how == PERCH_COMBINE_SUM ? a + b : MAX(a, b);                         \
    }

static void combine(void *total, const void *more, size_t bytes, perch_dtype dtype,
                    perch_combine how)
{
    if (dtype == PERCH_F32)
        COMBINE(float)
    else if (dtype == PERCH_F64)
        COMBINE(double)
    else
        COMBINE(int64_t)
}

static perch_status all_reduce(void *context, void *values, size_t count, perch_dtype dtype,
                               perch_combine how, const perch_patience *patience, perch_error *err)
{
    member *self = context;
    const size_t bytes = count * dtype_size(dtype);
    for (size_t done = 0; done < bytes; done += SLOT_BYTES) {
        const size_t piece = MIN(SLOT_BYTES, bytes - done);
        char *total = (char *)values + done;
        memcpy(self->place->slots[self->rank], total, piece);
        TRY(barrier(self, patience, err));
        memcpy(total, self->place->slots[0], piece);
        for (int32_t rank = 1; rank < self->ranks; rank++)
            combine(total, self->place->slots[rank], piece, dtype, how);
        TRY(barrier(self, patience, err));
    }
    return PERCH_OK;
}

static void be_rank(member self, rank_body body, void *context)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    alarm(LIFETIME_SECONDS);
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    signal(SIGSEGV, SIG_DFL); /* cmocka's handler would go on to the next test */
    signal(SIGBUS, SIG_DFL);
    body(&(perch_group){sizeof(perch_group), &self, self.rank, self.ranks, all_gather, all_reduce},
         context);
    exit(EXIT_SUCCESS);
}

rank_crew start_ranks(int32_t count, rank_body body, void *context)
{
    /* Ranks talk over loopback alone, unless the test has said otherwise. */
    setenv("UCX_TLS", "tcp", 0);
    setenv("UCX_NET_DEVICES", "lo", 0);
    assert_in_range(count, 1, MOST_TEST_RANKS);
    rank_crew crew = {count, .place = shared_by_ranks(sizeof(meeting))};
    fflush(NULL);
    for (int32_t rank = 0; rank < count; rank++) {
        crew.pids[rank] = fork();
        assert_true(crew.pids[rank] >= 0);
        if (crew.pids[rank] == 0)
            be_rank((member){crew.place, rank, count}, body, context);
    }
    return crew;
}

static void kill_the_rest(rank_crew *crew, const bool *ended)
{
    for (int32_t rank = 0; rank < crew->count; rank++)
        if (!ended[rank] && kill(crew->pids[rank], SIGKILL) == 0)
            waitpid(crew->pids[rank], NULL, 0);
    munmap(crew->place, sizeof(meeting));
}

void kill_ranks(rank_crew *crew)
{
    kill_the_rest(crew, (bool[MOST_TEST_RANKS]){0});
}

void finish_ranks(rank_crew *crew, int32_t victim)
{
    bool ended[MOST_TEST_RANKS] = {0};
    bool all_well = true;
    for (int32_t left = crew->count - (victim != NO_VICTIM); all_well && left > 0;
         usleep(NAP_MICROSECONDS))
        for (int32_t rank = 0; rank < crew->count; rank++) {
            int status;
            if (rank == victim || ended[rank] || waitpid(crew->pids[rank], &status, WNOHANG) <= 0)
                continue;
            ended[rank] = true;
            left--;
            if (status != 0)
                print_error("rank %d ended with status %#x\n", rank, (unsigned)status);
            all_well &= status == 0;
        }
    kill_the_rest(crew, ended);
    assert_true(all_well);
}

void run_ranks(int32_t count, rank_body body, void *context)
{
    rank_crew crew = start_ranks(count, body, context);
    finish_ranks(&crew, NO_VICTIM);
}

bool is_stopped(pid_t process)
{
    char status[256] = "";
    FILE *stream = fopen(text_of("/proc/%d/stat", process), "r");
    assert_non_null(fgets(status, sizeof status, stream));
    fclose(stream);
    return strstr(status, ") T ");
}

void stop_process(pid_t process)
{
    assert_int_equal(kill(process, SIGSTOP), 0);
    while (!is_stopped(process))
        usleep(1000);
}
