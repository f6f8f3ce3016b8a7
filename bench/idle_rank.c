/* The share of a core that a rank uses while it has nothing to do: between calls, in a collective
 * that a peer is late for, and while it waits to close. Usage: mpirun -n 2 idle_rank DATASET */
#include "base/clock.h"
#include "tests/support/check.h"

#include <perch/mpi.h>

#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { SECONDS = 5, IDLE_RANK = 0 };

typedef struct moment {
    double wall;
    double cpu; /* of all the process's threads */
} moment;

static moment now(void)
{
    return (moment){clock_seconds(), (double)clock() / CLOCKS_PER_SEC};
}

static double busy_since(moment start)
{
    const moment end = now();
    return (end.cpu - start.cpu) / (end.wall - start.wall);
}

static void meet(perch_runtime *runtime)
{
    assert_ok(perch_all_reduce(runtime, &(double){0}, 1, PERCH_F64, PERCH_COMBINE_SUM, ERR));
}

static perch_runtime *open_over_tcp(const perch_group *group, const char *dataset)
{
    perch_job *job;
    perch_runtime *runtime;
    assert_ok(perch_job_create(&job, ERR));
    assert_ok(perch_job_set(job, "dataset", dataset, ERR));
    assert_ok(perch_job_set(job, "policy", "host", ERR));
    assert_ok(perch_job_set(job, "cluster.route", "tcp", ERR));
    assert_ok(perch_job_set_group(job, group, ERR));
    assert_ok(perch_open(job, NULL, NULL, &runtime, ERR));
    perch_job_free(job);
    return runtime;
}

int main(int argc, char **argv)
{
    perch_group group;
    assert_int_equal(argc, 2);
    assert_ok(perch_mpi_group_of_world(&group, ERR));
    perch_runtime *runtime = open_over_tcp(&group, argv[1]);
    const unsigned lateness = group.rank == IDLE_RANK ? 0 : SECONDS;
    meet(runtime);

    moment start = now();
    sleep(SECONDS);
    const double between_calls = busy_since(start);

    start = now();
    sleep(lateness);
    meet(runtime);
    const double in_a_collective = busy_since(start);

    start = now();
    sleep(lateness);
    perch_close(runtime);
    if (group.rank == IDLE_RANK)
        printf("{\"between calls\": %f, \"in a collective\": %f, \"waiting to close\": %f}\n",
               between_calls, in_a_collective, busy_since(start));
    perch_mpi_group_free(&group);
    assert_ok(perch_mpi_finalize(ERR));
    return 0;
}
