/* Ranks that die, freeze, give up, or are only slow. */
#include "tests/transport/exchange_rig.h"

#include "base/clock.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* Healthy ranks are held to it too, so it is more than a busy machine keeps one waiting. */
#define TIMEOUT 2.0

enum { VICTIM = 1 };
typedef enum place { IN_CALL, IN_COLLECTIVE, IN_CLOSE, IN_CHECK, PLACES } place;

typedef struct scene {
    layout hosts;
    int signal;
    _Atomic int32_t ready;
    _Atomic double struck_at;
    atomic_bool is_over;
} scene;

static scene *new_scene(void *state, int signal)
{
    scene *stage = shared_by_ranks(sizeof *stage);
    *stage = (scene){LAYOUT(state), signal};
    return stage;
}

static void await_ready(const scene *stage, int32_t count)
{
    for (const double began = clock_seconds(); stage->ready < count; nap(0.002))
        assert_true(clock_seconds() - began < AMPLE_SECONDS);
}

static void strike(scene *stage, pid_t victim)
{
    assert_int_equal(kill(victim, stage->signal), 0);
    siginfo_t how;
    assert_int_equal(waitid(P_PID, victim, &how, WEXITED | WSTOPPED | WNOWAIT), 0);
    stage->struck_at = clock_seconds();
}

static void await_strike(scene *stage)
{
    stage->ready++;
    while (stage->struck_at == 0)
        nap(0.002);
}

static perch_status wait_in(rig *self, place where)
{
    perch_status status = PERCH_OK;
    if (where == IN_COLLECTIVE)
        return comm_barrier(&self->ranks, ERR);
    if (where == IN_CLOSE)
        return exchange_leave(self->line, ERR);
    while (status == PERCH_OK) {
        status = where == IN_CALL ? ask_for(self, VICTIM, (order){1, MIB})
                                  : exchange_check(self->line, ERR);
        nap(0.001);
    }
    return status;
}

/* Rank 0 waits, and then exits. Rank 2 does nothing until that is over, and must still name the
 * victim, though rank 0 is gone too. */
typedef struct waiting_scene {
    scene *stage;
    place where;
} waiting_scene;

static void outlive_victim(const perch_group *group, void *context)
{
    const waiting_scene *plot = context;
    scene *stage = plot->stage;
    rig self;
    rig_open(&self, group, stage->hosts, TIMEOUT);
    stage->ready++;
    while (self.rank != 0 && !stage->is_over)
        nap(0.01);
    const perch_status status =
        self.rank ? ask_for(&self, 0, (order){0}) : wait_in(&self, plot->where);
    assert_fails(status, PERCH_EPEER,
                 stage->signal == SIGKILL ? "rank 1 has died" : "rank 1 has not answered");
    assert_fails(ask_for(&self, 2 - self.rank, (order){0}), PERCH_EPEER, "rank 1 has");
    rig_close(&self);
    if (self.rank == 0 && stage->struck_at != 0)
        assert_true(clock_seconds() - stage->struck_at < TIMEOUT + SLACK_SECONDS);
    stage->is_over = true;
}

static void lose_victim(void *state, int signal)
{
    rank_crew crews[PLACES];
    waiting_scene plots[PLACES];
    for (place where = 0; where < PLACES; where++) {
        plots[where] = (waiting_scene){new_scene(state, signal), where};
        crews[where] = start_ranks(3, outlive_victim, &plots[where]);
        await_ready(plots[where].stage, 3);
    }
    for (place where = 0; where < PLACES; where++)
        strike(plots[where].stage, crews[where].pids[VICTIM]);
    for (place where = 0; where < PLACES; where++)
        finish_ranks(&crews[where], VICTIM);
}

TEST(a_killed_rank_is_named_wherever_the_others_wait)
{
    lose_victim(*state, SIGKILL);
}

TEST(a_frozen_rank_is_named_wherever_the_others_wait)
{
    lose_victim(*state, SIGSTOP);
}

static void hear_too_late(const perch_group *group, void *context)
{
    scene *stage = context;
    rig self;
    rig_open(&self, group, stage->hosts, TIMEOUT);
    await_strike(stage);
    if (self.rank == 0) {
        const order asked = {1, MIB};
        char *reply = calloc(2, MIB);
        call request = {VICTIM, &asked, sizeof asked, reply, MIB};
        exchange_start(self.line, &request);
        assert_fails(exchange_await(self.line, &request, ERR), PERCH_EPEER, "rank 1 has not");
        memset(&request, 0xff, sizeof request);
        stage->ready++;
        while (!stage->is_over)
            nap(0.01);
        assert_memory_equal(reply, reply + MIB, MIB);
        free(reply);
    } else {
        assert_fails(wait_in(&self, IN_CHECK), PERCH_EPEER, "rank 1 has not answered");
    }
    rig_close(&self);
    stage->is_over = true;
}

TEST(a_rank_that_thaws_too_late_touches_nothing_and_learns_why)
{
    scene *stage = new_scene(*state, SIGSTOP);
    rank_crew crew = start_ranks(2, hear_too_late, stage);
    await_ready(stage, 2);
    strike(stage, crew.pids[VICTIM]);
    await_ready(stage, 3);
    kill(crew.pids[VICTIM], SIGCONT);
    finish_ranks(&crew, NO_VICTIM);
}

/* The victim asks for far more than the sockets hold, and stops before it has read any. */
static void serve_past_victim(const perch_group *group, void *context)
{
    scene *stage = context;
    rig self;
    rig_open(&self, group, stage->hosts, AMPLE_SECONDS);
    errand trips[8];
    for (size_t i = 0; self.rank == VICTIM && i < COUNT_OF(trips); i++)
        errand_start(&self, &trips[i], 0, (order){i, 12 * MIB, 50000}, 0);
    await_strike(stage);
    for (size_t i = 0; self.rank == VICTIM && i < COUNT_OF(trips); i++)
        assert_ok(errand_await(&self, &trips[i]));
    if (self.rank == 2) {
        nap(0.3);
        for (uint64_t i = 0; i < 20; i++)
            assert_ok(ask_for(&self, 0, (order){i, 300 * KIB}));
        stage->ready++;
    }
    if (self.rank == 0) {
        await_ready(stage, 4);
        for (int tries = 0; busy_share(0.2) > 0.02; tries++) /* its replies wait without spinning */
            assert_true(tries < 100);
        stage->ready++;
    }
    assert_ok(exchange_leave(self.line, ERR));
    rig_close(&self);
}

TEST(a_stopped_rank_holds_up_no_other_and_can_go_on)
{
    scene *stage = new_scene(*state, SIGSTOP);
    rank_crew crew = start_ranks(3, serve_past_victim, stage);
    await_ready(stage, 3);
    strike(stage, crew.pids[VICTIM]);
    await_ready(stage, 5);
    kill(crew.pids[VICTIM], SIGCONT);
    finish_ranks(&crew, NO_VICTIM);
}

/* Rank 1 is slow in everything. Rank 0 waits for its handlers, rank 2 in the collective, and both
 * in closing, while rank 1 still needs them. */
static void wait_for_slow_rank(const perch_group *group, void *context)
{
    rig self;
    rig_open(&self, group, LAYOUT(context), TIMEOUT);
    errand trips[EXCHANGE_THREADS + 1];
    for (size_t i = 0; self.rank == 0 && i < COUNT_OF(trips); i++)
        errand_start(&self, &trips[i], 1,
                     (order){i, 10, i < EXCHANGE_THREADS ? (uint32_t)(1.3e6 * TIMEOUT) : 0}, 0);
    for (size_t i = 0; self.rank == 0 && i < COUNT_OF(trips); i++)
        assert_ok(errand_await(&self, &trips[i]));
    if (self.rank == 1)
        nap(1.3 * TIMEOUT);
    assert_ok(comm_barrier(&self.ranks, ERR));
    if (self.rank == 1) {
        nap(1.3 * TIMEOUT);
        assert_ok(ask_for(&self, 0, (order){1, 1000}));
        assert_ok(exchange_check(self.line, ERR));
    }
    assert_ok(exchange_leave(self.line, ERR));
    rig_close(&self);
}

TEST(slow_ranks_and_early_ones_are_no_failure)
{
    run_ranks(3, wait_for_slow_rank, *state);
}

static void wait_through_suspension(const perch_group *group, void *context)
{
    scene *stage = context;
    rig self;
    rig_open(&self, group, stage->hosts, TIMEOUT);
    await_strike(stage);
    while (!stage->is_over) {
        assert_ok(exchange_check(self.line, ERR));
        nap(0.005);
    }
    assert_ok(exchange_leave(self.line, ERR));
    rig_close(&self);
}

/* Rank 0 is suspended with a ping unanswered, and wakes first. */
TEST(a_job_may_be_suspended_for_longer_than_the_timeout)
{
    scene *stage = new_scene(*state, SIGSTOP);
    rank_crew crew = start_ranks(2, wait_through_suspension, stage);
    await_ready(stage, 2);
    strike(stage, crew.pids[1]);
    nap(0.2 * TIMEOUT);
    strike(stage, crew.pids[0]);
    nap(1.1 * TIMEOUT);
    kill(crew.pids[0], SIGCONT);
    nap(0.05 * TIMEOUT);
    kill(crew.pids[1], SIGCONT);
    stage->is_over = true;
    finish_ranks(&crew, NO_VICTIM);
}

/* Its word has to get past a long queue of replies. */
static void give_up(const perch_group *group, void *context)
{
    rig self;
    rig_open(&self, group, LAYOUT(context), AMPLE_SECONDS);
    assert_ok(comm_barrier(&self.ranks, ERR));
    if (self.rank == VICTIM) {
        while (self.served < 6)
            nap(0.001);
        exchange_abandon(self.line, "its disk is full");
        exchange_abandon(self.line, "a second reason");
    }
    perch_status status = exchange_check(self.line, ERR);
    while (status == PERCH_OK)
        status = ask_for(&self, VICTIM, (order){1, 4 * MIB});
    assert_fails(status, PERCH_EPEER, "rank 1 gave up: its disk is full");
    assert_fails(exchange_leave(self.line, ERR), PERCH_EPEER, "rank 1 gave up: its disk is full");
    rig_close(&self);
}

TEST(a_rank_that_gives_up_tells_the_others_why)
{
    run_ranks(4, give_up, *state);
}

static void desert_collective(const perch_group *group, void *context)
{
    rig self;
    rig_open(&self, group, LAYOUT(context), TIMEOUT);
    assert_fails(wait_in(&self, self.rank == VICTIM ? IN_CLOSE : IN_COLLECTIVE), PERCH_EPEER,
                 "rank 1 has closed while others wait for it in a collective");
    rig_close(&self);
}

TEST(a_collective_that_a_rank_will_never_join_fails)
{
    run_ranks(3, desert_collective, *state);
}

static void outlast_a_leaver(const perch_group *group, void *context)
{
    rig self;
    rig_open(&self, group, LAYOUT(context), TIMEOUT);
    const perch_patience *health = &self.ranks.health;
    for (const double began = clock_seconds();
         self.rank != VICTIM && clock_seconds() - began < 1.5 * TIMEOUT; nap(0.01))
        assert_ok(health->check(health->context, ERR));
    assert_ok(exchange_leave(self.line, ERR));
    rig_close(&self);
}

TEST(reads_may_wait_long_after_a_rank_has_come_to_close)
{
    run_ranks(2, outlast_a_leaver, *state);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_ALL_CARRIERS(a_killed_rank_is_named_wherever_the_others_wait),
        ON_BOTH_CARRIERS(a_frozen_rank_is_named_wherever_the_others_wait),
        ON_BOTH_CARRIERS(a_rank_that_thaws_too_late_touches_nothing_and_learns_why),
        ON_ALL_CARRIERS(a_stopped_rank_holds_up_no_other_and_can_go_on),
        ON_LAYOUT(slow_ranks_and_early_ones_are_no_failure, PAIRS),
        ON_LAYOUT(a_job_may_be_suspended_for_longer_than_the_timeout, ONE_HOST),
        ON_ALL_CARRIERS(a_rank_that_gives_up_tells_the_others_why),
        ON_LAYOUT(a_collective_that_a_rank_will_never_join_fails, PAIRS),
        ON_LAYOUT(reads_may_wait_long_after_a_rank_has_come_to_close, ONE_HOST),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
