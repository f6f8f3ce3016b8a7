/* The adapter's public functions. */
#include "transport/mpi/collectives.h"
#include "transport/mpi/listeners.h"
#include "transport/mpi/rounds.h"

#include "base/checked.h"
#include "base/names.h"

#include <stdlib.h>

_Static_assert(sizeof(perch_group) == offsetof(perch_group, all_reduce) + sizeof(void *),
               "this file writes all of a caller's perch_group, and an older caller's is shorter");

static bool has_started(void)
{
    int started = 0;
    return MPI_Initialized(&started) == MPI_SUCCESS && started;
}

static bool is_running(void)
{
    int ended = 0;
    return has_started() && MPI_Finalized(&ended) == MPI_SUCCESS && !ended;
}

/* The duplicate inherits the handler that is set meanwhile. */
static perch_status duplicate(MPI_Comm original, MPI_Comm *out, perch_error *err)
{
    MPI_Errhandler callers;
    TRY(check_mpi(MPI_Comm_get_errhandler(original, &callers), "MPI_Comm_get_errhandler", err));
    MPI_Comm_set_errhandler(original, MPI_ERRORS_RETURN);
    const perch_status status = check_mpi(MPI_Comm_dup(original, out), "MPI_Comm_dup", err);
    MPI_Comm_set_errhandler(original, callers);
    MPI_Errhandler_free(&callers);
    return status;
}

static perch_status check_communicator(MPI_Comm communicator, perch_error *err)
{
    if (!is_running())
        return fail(err, PERCH_EINVAL, "MPI is not running: %s",
                    has_started() ? "it has been finalized" : "call MPI_Init first");
    if (communicator == MPI_COMM_NULL)
        return fail(err, PERCH_EINVAL, "the communicator is MPI_COMM_NULL");
    int joins_two_groups;
    TRY(check_mpi(MPI_Comm_test_inter(communicator, &joins_two_groups), "MPI_Comm_test_inter",
                  err));
    return joins_two_groups ? fail(err, PERCH_EINVAL, "the communicator is an intercommunicator")
                            : PERCH_OK;
}

perch_status perch_mpi_group_create(MPI_Comm communicator, perch_group *out, perch_error *err)
{
    REQUIRE(out, err);
    TRY(check_communicator(communicator, err));
    TRY(fork_guard_enter(&using_mpi, err));
    int rank;
    int ranks;
    MPI_Comm own;
    TRY(check_mpi(MPI_Comm_rank(communicator, &rank), "MPI_Comm_rank", err));
    TRY(check_mpi(MPI_Comm_size(communicator, &ranks), "MPI_Comm_size", err));
    TRY(duplicate(communicator, &own, err));
    mpi_rounds *self = malloc(sizeof *self);
    if (!self) {
        MPI_Comm_free(&own);
        return fail_memory(err, "a group");
    }
    *self = (mpi_rounds){own, (size_t)ranks, .request = MPI_REQUEST_NULL};
    *out = (perch_group){sizeof *out, self, rank, ranks, gather_over_mpi, reduce_over_mpi};
    return PERCH_OK;
}

void perch_mpi_group_free(perch_group *group)
{
    mpi_rounds *self = group ? group->context : NULL;
    if (!self)
        return;
    if (self->broken.status == PERCH_OK) {
        if (is_running() && fork_guard_check(&using_mpi, NULL) == PERCH_OK)
            MPI_Comm_free(&self->communicator);
        buffer_free(&self->outgoing);
        buffer_free(&self->incoming);
    }
    free(self);
    *group = (perch_group){0};
}

static bool is_all_on_one_node(void)
{
    const char *ranks = getenv("OMPI_COMM_WORLD_SIZE");
    const char *here = getenv("OMPI_COMM_WORLD_LOCAL_SIZE");
    const char *nodes = getenv("SLURM_STEP_NUM_NODES");
    if (ranks)
        return here && same_text(here, ranks);
    return nodes ? same_text(nodes, "1") : !getenv("PMIX_RANK") && !getenv("PMI_RANK");
}

/* Open MPI's networks listen on every interface, and believe whoever connects. Ranks of one node
 * need none of them. Only the environment can say so, and what the user has put there stands. */
static perch_status start_mpi(perch_error *err)
{
    static const char *const no_network[][2] = {
        {"OMPI_MCA_pml", "ob1"}, {"OMPI_MCA_btl", "self,vader"}, {"OMPI_MCA_osc", "sm"}};
    bool is_ours[COUNT_OF(no_network)];
    for (size_t i = 0; i < COUNT_OF(no_network); i++)
        is_ours[i] = is_all_on_one_node() && !getenv(no_network[i][0]) &&
                     setenv(no_network[i][0], no_network[i][1], 0) == 0;
    const int code = MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &(int){0});
    for (size_t i = 0; i < COUNT_OF(no_network); i++)
        if (is_ours[i])
            unsetenv(no_network[i][0]);
    return check_mpi(code, "MPI_Init_thread", err);
}

/* The program's own ports are left as they are. */
static perch_status start_confined(arena *pool, perch_error *err)
{
    listener_list programs;
    listener_list opened;
    TRY(listeners_find((listener_list){0}, pool, &programs, err));
    TRY(start_mpi(err));
    TRY(listeners_find(programs, pool, &opened, err));
    return listeners_confine(opened, pool, err);
}

perch_status perch_mpi_group_of_world(perch_group *out, perch_error *err)
{
    REQUIRE(out, err);
    arena pool = {0};
    const perch_status status = has_started() ? PERCH_OK : start_confined(&pool, err);
    arena_free(&pool);
    TRY(status);
    return perch_mpi_group_create(MPI_COMM_WORLD, out, err);
}

perch_status perch_mpi_finalize(perch_error *err)
{
    TRY(fork_guard_check(&using_mpi, err));
    return is_running() ? check_mpi(MPI_Finalize(), "MPI_Finalize", err) : PERCH_OK;
}
