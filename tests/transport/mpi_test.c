/* The MPI adapter. Given a scenario's name this program is one of its ranks; given none, it starts
 * the scenarios with mpirun. */
#include "tests/support/check.h"
#include "tests/support/mpirun.h"

#include "base/clock.h"
#include "base/mix.h"
#include "base/names.h"

#include <perch/mpi.h>

#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static perch_status check_deadline(void *context, perch_error *err)
{
    return clock_seconds() < *(const double *)context ? PERCH_OK
                                                      : fail(err, PERCH_EPEER, "out of patience");
}

static double deadline = INFINITY;
static const perch_patience patience = {&deadline, check_deadline};
static perch_group world;

static perch_status reduce(void *values, size_t count, perch_dtype dtype, perch_combine how)
{
    return world.all_reduce(world.context, values, count, dtype, how, &patience, ERR);
}

static perch_status gather(const perch_group *group, const void *mine, size_t bytes, void *all)
{
    return group->all_gather(group->context, mine, bytes, all, &patience, ERR);
}

/* Of such different sizes that the order of adding shows. */
static float value_of(int32_t rank, size_t index)
{
    const uint64_t bits = mix(mix(1, (uint64_t)rank), index);
    return (float)(mix_unit(bits) - 0.5) * (float)(1 << bits % 20);
}

#define CHECK_REDUCTION(type, dtype, how, count)                                                   \
    do {                                                                                           \
        void *values = test_memory((count) + 1, sizeof(type));                                     \
        for (size_t i = 0; i <= (count); i++)                                                      \
            ((type *)values)[i] = (type)value_of(world.rank, i);                                   \
        assert_ok(reduce(values, count, dtype, how));                                              \
        bool right = ((type *)values)[count] == (type)value_of(world.rank, count);                 \
        for (size_t i = 0; i < (count); i++) {                                                     \
            type total = (type)value_of(0, i);                                                     \
            for (int32_t rank = 1; rank < world.ranks; rank++) {                                   \
                const type more = (type)value_of(rank, i);                                         \
                total = (how) == PERCH_COMBINE_SUM ? total + more : MAX(total, more);              \
            }                                                                                      \
            right &= ((type *)values)[i] == total;                                                 \
        }                                                                                          \
        assert_true(right);                                                                        \
    } while (0)

static void values_are_combined_in_order_of_rank(void)
{
    static const size_t counts[] = {0, 1, 7, 5001};
    for (size_t c = 0; c < COUNT_OF(counts); c++)
        for (perch_combine how = PERCH_COMBINE_SUM; how <= PERCH_COMBINE_MAX; how++) {
            CHECK_REDUCTION(float, PERCH_F32, how, counts[c]);
            CHECK_REDUCTION(double, PERCH_F64, how, counts[c]);
            CHECK_REDUCTION(int64_t, PERCH_I64, how, counts[c]);
        }
    CHECK_REDUCTION(float, PERCH_F32, PERCH_COMBINE_SUM, 2 * MIB + 3); /* two rounds */
    for (int odd_one = 0; odd_one < world.ranks; odd_one++) {
        double value = world.rank == odd_one ? NAN : 1;
        assert_ok(reduce(&value, 1, PERCH_F64, PERCH_COMBINE_MAX));
        assert_true(isnan(value));
    }
}

static void bytes_are_gathered_in_order_of_rank(void)
{
    static const size_t sizes[] = {0, 3, 4 * MIB + 1};
    for (size_t s = 0; s < COUNT_OF(sizes); s++) {
        const size_t total = sizes[s] * (size_t)world.ranks;
        unsigned char *expected = test_memory(total + 1, 1);
        unsigned char *all = test_memory(total + 1, 1);
        for (size_t i = 0; i < total; i++)
            expected[i] = (unsigned char)mix(2, i);
        assert_ok(gather(&world, expected + (size_t)world.rank * sizes[s], sizes[s], all));
        assert_int_equal(memcmp(all, expected, total + 1), 0);
    }
}

static void misuse_is_refused_and_harms_nothing(void)
{
    perch_group unmade;
    assert_fails(perch_mpi_group_create(MPI_COMM_NULL, &unmade, ERR), PERCH_EINVAL, "COMM_NULL");
    double values[2] = {1, 1};
    assert_fails(reduce(values, 1, PERCH_F16, PERCH_COMBINE_SUM), PERCH_EINVAL, "f32, f64 or i64");
    assert_fails(reduce(values, world.rank == 2 ? 2 : 1, PERCH_F64, PERCH_COMBINE_SUM),
                 PERCH_EINVAL, "rank 0 sums 8 bytes of f64", "rank 2 sums 16");
    assert_ok(reduce(values, 1, PERCH_F64, PERCH_COMBINE_SUM));
    assert_near(values[0], world.ranks, 0);
}

static void a_group_is_its_communicators_ranks(void)
{
    MPI_Comm halves;
    MPI_Errhandler handler;
    perch_group half;
    MPI_Comm_split(MPI_COMM_WORLD, world.rank % 2, -world.rank, &halves);
    assert_ok(perch_mpi_group_create(halves, &half, ERR));
    MPI_Comm_get_errhandler(halves, &handler);
    assert_true(handler == MPI_ERRORS_ARE_FATAL);
    MPI_Comm_free(&halves);
    int32_t members[2];
    assert_int_equal(half.ranks, world.rank == 1 ? 1 : 2);
    assert_ok(gather(&half, &world.rank, sizeof world.rank, members));
    assert_int_equal(members[0], world.rank == 1 ? 1 : 2);
    assert_int_equal(members[half.rank], world.rank);
    perch_mpi_group_free(&half);
    perch_mpi_group_free(&half);
}

static double cpu_seconds(void)
{
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return (double)used.tv_sec + 1e-9 * (double)used.tv_nsec;
}

static void a_rank_that_waits_sleeps(void)
{
    enum { SECONDS = 2 };
    if (world.rank == 0)
        sleep(SECONDS);
    const double before = cpu_seconds();
    assert_ok(reduce(&(int64_t){0}, 1, PERCH_I64, PERCH_COMBINE_MAX));
    const double share = (cpu_seconds() - before) / SECONDS;
    if (world.rank == 1)
        print_message("a waiting rank used %.2f%% of a core\n", 100 * share);
    assert_true(share < 0.1); /* far from both a sleeper's share and a spinner's */
}

/* Rank 0 gives up and unmaps its arguments. Only then do the others come, and MPI goes on. */
static void a_collective_that_is_given_up_lets_go_of_its_arguments(void)
{
    int64_t *pages = mmap(NULL, MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (world.rank != 0)
        MPI_Barrier(MPI_COMM_WORLD);
    deadline = clock_seconds() + 0.2;
    assert_fails(gather(&world, pages, 64 * KIB, pages + 8 * KIB), PERCH_EPEER, "out of patience");
    munmap(pages, MIB);
    if (world.rank == 0)
        MPI_Barrier(MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    assert_fails(reduce(&(double){0}, 1, PERCH_F64, PERCH_COMBINE_SUM), PERCH_EPEER,
                 "an earlier collective failed");
}

/* The same few pages over and over, so that gigabytes of addresses take little memory. */
static void *map_repeating(size_t bytes, size_t period)
{
    const int fd = memfd_create("period", 0);
    assert_int_equal(ftruncate(fd, (off_t)period), 0);
    char *all = mmap(NULL, round_up(bytes, period), PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_ptr_not_equal(all, MAP_FAILED);
    for (size_t at = 0; at + period < bytes; at += period)
        assert_ptr_equal(
            mmap(all + at, period, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0),
            all + at);
    return all; /* the last stretch is its own */
}

static void counts_go_beyond_an_int(void)
{
    const size_t count = 2 * GIB + 5;
    float *values = map_repeating(count * sizeof(float), 8 * MIB);
    values[count - 1] = (float)(1 + world.rank);
    assert_ok(reduce(values, count, PERCH_F32, PERCH_COMBINE_SUM));
    assert_near(values[count - 1], 3, 0);
}

static void a_forked_child_is_refused_and_leaves_mpi_alone(void)
{
    const pid_t child = fork();
    if (child == 0) {
        alarm(20);
        assert_fails(reduce(&(float){1}, 1, PERCH_F32, PERCH_COMBINE_SUM), PERCH_EFORKED, "rank");
        assert_fails(perch_mpi_group_of_world(&(perch_group){0}, ERR), PERCH_EFORKED, "rank");
        perch_mpi_group_free(&world);
        assert_fails(perch_mpi_finalize(ERR), PERCH_EFORKED, "rank");
        _exit(EXIT_SUCCESS);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static void ranks_of_one_node_open_no_port(void)
{
    for (int fd = STDERR_FILENO + 1; fd < 200; fd++) {
        int listens = 0;
        getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listens, &(socklen_t){sizeof listens});
        assert_false(listens);
    }
    assert_null(getenv("OMPI_MCA_btl"));
}

static int be_rank(const char *scenario)
{
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    assert_fails(perch_mpi_group_create(MPI_COMM_WORLD, &world, ERR), PERCH_EINVAL, "MPI_Init");
    assert_ok(perch_mpi_group_of_world(&world, ERR));
    if (same_text(scenario, "large")) {
        counts_go_beyond_an_int();
    } else {
        values_are_combined_in_order_of_rank();
        a_forked_child_is_refused_and_leaves_mpi_alone();
        bytes_are_gathered_in_order_of_rank();
        misuse_is_refused_and_harms_nothing();
        a_group_is_its_communicators_ranks();
        if (same_text(scenario, "waiting"))
            a_rank_that_waits_sleeps();
        else
            ranks_of_one_node_open_no_port();
        a_collective_that_is_given_up_lets_go_of_its_arguments();
    }
    perch_mpi_group_free(&world);
    assert_ok(perch_mpi_finalize(ERR));
    assert_fails(perch_mpi_group_of_world(&world, ERR), PERCH_EINVAL, "finalized");
    return EXIT_SUCCESS;
}

static const char *program;

/* Open MPI keeps memory to the end, in plug-ins that it has unloaded by then. */
static void launch(const char *options, const char *scenario)
{
    const char *line =
        text_of("ASAN_OPTIONS=detect_leaks=0 " MPIRUN "%s '%s' %s", options, program, scenario);
    assert_int_equal(system(line), 0); /* NOLINT(cert-env33-c): a shell is how users run it */
}

TEST(collectives_work_over_shared_memory)
{
    launch("-n 3", "prompt");
}

TEST(collectives_work_over_tcp)
{
    launch("-n 3 --mca btl self,tcp", "waiting");
}

TEST(a_reduction_may_have_more_than_two_billion_values)
{
    if (!getenv("PERCH_LARGE_TESTS"))
        skip();
    launch("-n 2", "large");
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return be_rank(argv[1]);
    program = argv[0];
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(collectives_work_over_shared_memory),
        cmocka_unit_test(collectives_work_over_tcp),
        cmocka_unit_test(a_reduction_may_have_more_than_two_billion_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
