#include "cli/common/ranks.h"

#include "base/allgather.h"
#include "base/checked.h"
#include "base/clock.h"
#include "base/names.h"
#include "base/symbols.h"
#include "cli/common/terminal.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define ADAPTER "libperch_mpi.so.0"

/* How long a rank waits to hear the others' outcomes. Closing the job has brought those that
 * succeeded together already, so theirs is only a backstop. */
#define SECONDS_AFTER_SUCCESS 60.0
#define SECONDS_AFTER_FAILURE 1.0

/* A rank that only echoes a failure waits longer by turns, so that a launcher, which ends all the
 * ranks when one exits, has time to do so first. Two get a turn before the rest, as the first may
 * be the one that is lost. */
#define SECONDS_PER_TURN 2.0

typedef perch_status (*world_function)(perch_group *out, perch_error *err);

/* It is looked for beside libperch, so that the two are of one build. */
static perch_status load_adapter(mpi_world *world, world_function *group_of_world, perch_error *err)
{
    Dl_info own;
    const char *slash = dladdr(perch_version(), &own) ? strrchr(own.dli_fname, '/') : NULL;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s" ADAPTER, slash ? (int)(slash + 1 - own.dli_fname) : 0,
             slash ? own.dli_fname : "");
    void *library =
        dlopen(path, RTLD_NOW | RTLD_GLOBAL); /* an MPI's plug-ins may need its symbols */
    if (!library)
        return fail(err, PERCH_EUNSUPPORTED,
                    "%s; the adapter is built where CMake finds an MPI, such as libopenmpi-dev",
                    dlerror());
    const wanted_symbol functions[] = {{"perch_mpi_group_of_world", group_of_world},
                                       {"perch_mpi_group_free", &world->free_group},
                                       {"perch_mpi_finalize", &world->finalize}};
    const char *missing = find_symbols(library, functions, COUNT_OF(functions));
    return missing ? fail(err, PERCH_EUNSUPPORTED, ADAPTER " has no %s", missing) : PERCH_OK;
}

static perch_status join(mpi_world *world, perch_error *err)
{
    if (world->started.fault)
        return fail(err, PERCH_EUNSUPPORTED, "%s", world->started.fault);
    world_function group_of_world;
    TRY(load_adapter(world, &group_of_world, err));
    TRY(group_of_world(&world->work, err));
    if (world->started.ranks == UNCOUNTED_RANKS && world->work.ranks > world->started.rank)
        world->started.ranks = world->work.ranks;
    if (world->work.ranks != world->started.ranks)
        return fail(err, PERCH_EUNSUPPORTED,
                    "MPI sees only %d; use the launcher of the MPI that perch was built with",
                    world->work.ranks);
    world->started.rank = world->work.rank;
    return group_of_world(&world->closing, err);
}

perch_status ranks_join(mpi_world *world, perch_error *err)
{
    if (world->started.ranks == UNCOUNTED_RANKS)
        TRY_AT(join(world, err), err,
               "cannot join the ranks of a PMIx launcher (unset PMIX_RANK to run each alone)");
    else if (world->started.ranks > 1)
        TRY_AT(join(world, err), err, "cannot join %d ranks", world->started.ranks);
    return PERCH_OK;
}

typedef struct time_limit {
    double deadline;
    bool ends_on_signal;
} time_limit;

static perch_status check_limit(void *context, perch_error *err)
{
    const time_limit *limit = context;
    if (clock_seconds() < limit->deadline && !(limit->ends_on_signal && terminal_took_signal()))
        return PERCH_OK;
    return fail(err, PERCH_EPEER, "not every rank came to the end");
}

static perch_status gather_in_time(void *context, const void *mine, size_t bytes, void *all,
                                   perch_error *err)
{
    const perch_group *group = context;
    time_limit limit = {clock_seconds() + SECONDS_AFTER_SUCCESS, true};
    return group->all_gather(group->context, mine, bytes, all,
                             &(perch_patience){&limit, check_limit}, err);
}

perch_status ranks_gather_json(const perch_group *group, json_t *own, json_t **all,
                               perch_error *err)
{
    const fixed_allgather over = {gather_in_time, (void *)group, group->ranks};
    return allgather_json(over, own, all, err);
}

/* Without MPI nobody is heard from, but the wait is the same. */
static perch_status gather_outcomes(const perch_group *group, const outcome *own, time_limit limit,
                                    outcome *all, perch_error *err)
{
    const perch_patience patience = {&limit, check_limit};
    if (group->ranks && all)
        return group->all_gather(group->context, own, sizeof *own, all, &patience, err);
    for (;; usleep(10000))
        TRY(check_limit(&limit, err));
}

/* The lowest rank that failed of its own accord, or else the lowest that failed at all. */
static int32_t first_cause(const outcome *all, int32_t ranks)
{
    int32_t first = 0;
    for (int32_t rank = ranks; rank-- > 0;)
        first = all[rank].error.status != PERCH_OK ? rank : first;
    for (int32_t rank = ranks; rank-- > 0;)
        if (all[rank].error.status != PERCH_OK && all[rank].error.status != PERCH_EPEER)
            first = rank;
    return first;
}

/* A failure is put down to its rank unless all have the same, or it names one already. */
static outcome joint_outcome(const outcome *all, int32_t ranks, int32_t own_rank)
{
    const int32_t cause = first_cause(all, ranks);
    outcome joint = all[cause];
    bool is_shared = true;
    for (int32_t rank = 0; rank < ranks; rank++)
        is_shared &= same_text(all[rank].error.message, joint.error.message);
    if (!is_shared && joint.error.status != PERCH_EPEER && joint.error.status != PERCH_ECANCELLED &&
        !starts_with(joint.error.message, "rank "))
        error_prefix(&joint.error, joint.error.status, "rank %d", cause);
    joint.is_told_by_another = own_rank > 0;
    return joint;
}

static bool is_echo(const mpi_world *world, perch_status status)
{
    return world->started.rank > 0 && (status == PERCH_EPEER || !world->closing.ranks);
}

static double seconds_to_wait(const mpi_world *world, perch_status status)
{
    if (status == PERCH_OK)
        return SECONDS_AFTER_SUCCESS;
    const int32_t turn = is_echo(world, status) ? MIN(world->started.rank, 2) : 0;
    return (world->closing.ranks ? SECONDS_AFTER_FAILURE : 0) + turn * SECONDS_PER_TURN;
}

/* A signal by now means that the job is being ended, so a rank with nothing new keeps quiet. */
static outcome lone_outcome(const mpi_world *world, outcome own, const perch_error *silence)
{
    const perch_status status = own.error.status;
    const int32_t rank = world->started.rank;
    const bool has_news =
        !is_echo(world, status) && status != PERCH_OK && status != PERCH_ECANCELLED;
    own.error = status == PERCH_OK ? *silence : own.error;
    own.is_told_by_another = rank > 0 && !has_news && terminal_took_signal();
    if (rank > 0)
        error_prefix(&own.error, own.error.status, "rank %d", rank);
    return own;
}

outcome ranks_conclude(const mpi_world *world, outcome own)
{
    const launch *started = &world->started;
    if (started->ranks == 1 || started->ranks == UNCOUNTED_RANKS)
        return own;
    const time_limit limit = {clock_seconds() + seconds_to_wait(world, own.error.status),
                              !terminal_took_signal()};
    outcome *all = calloc((size_t)started->ranks, sizeof *all);
    perch_error silence;
    const outcome joint = gather_outcomes(&world->closing, &own, limit, all, &silence) == PERCH_OK
                              ? joint_outcome(all, started->ranks, started->rank)
                              : lone_outcome(world, own, &silence);
    free(all);
    return joint;
}

void ranks_leave(mpi_world *world, const outcome *concluded)
{
    if (!world->closing.ranks)
        return;
    const bool succeeded = concluded->error.status == PERCH_OK;
    /* The first to exit has the launcher end the rest, which must not come before the message. */
    time_limit limit = {clock_seconds() + SECONDS_AFTER_FAILURE};
    if (!succeeded)
        world->closing.all_reduce(world->closing.context, &(int64_t){0}, 1, PERCH_I64,
                                  PERCH_COMBINE_MAX, &(perch_patience){&limit, check_limit},
                                  &(perch_error){0});
    world->free_group(&world->work);
    world->free_group(&world->closing);
    if (succeeded)
        world->finalize(NULL);
}
