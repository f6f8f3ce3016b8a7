#include "tests/budget/loading.h"

#include "base/mix.h"
#include "runtime/session/session.h"
#include "tests/budget/seek.h"

#include <inttypes.h>

typedef struct search {
    tight_job job;
    uint64_t expected;
    bool has_grown;
} search;

static bool has_grown(const perch_runtime *runtime)
{
    return runtime->growth.used > 0 || (runtime->fed_count && runtime->fed[0]->growth.used > 0);
}

/* As a loop in Python runs them: a batch is held until the next has come, even from another loader,
 * and a loader is kept until the next has been opened. */
static perch_status run_epochs(perch_runtime *runtime, search *run, uint64_t *digest)
{
    perch_loader *loader = NULL;
    perch_batch *held = NULL;
    *digest = 0;
    for (int64_t epoch = 0; epoch < 2; epoch++) {
        const perch_loader_options options = {sizeof options, epoch, .epochs = 1};
        perch_loader *earlier = loader;
        TRY(perch_loader_open(runtime, &options, &loader, ERR));
        perch_loader_close(earlier);
        for (perch_batch *batch;; held = batch) {
            TRY(perch_loader_next(loader, &batch, ERR));
            if (!batch)
                break;
            *digest = mix(*digest, digest_of(batch));
            run->has_grown |= has_grown(runtime);
            if (held)
                perch_batch_release(held, NULL);
        }
    }
    perch_loader_close(loader);
    perch_batch_release(held, NULL);
    return PERCH_OK;
}

static bool run_within(uint64_t budget, void *context)
{
    search *run = context;
    const tight_job job = run->job;
    const char *yaml =
        text_of("{%s, %s, budget: {%s: %" PRIu64 "}}", job.keys, job.placed, job.budget, budget);
    perch_runtime *runtime;
    const perch_status opened =
        try_open_on(job.group, yaml, job.wrap ? job.wrap() : NULL, &runtime);
    if (opened != PERCH_OK) {
        assert_contains(test_error.message, "budget");
        return false;
    }
    const uint64_t at_rest = runtime->budget.used;
    uint64_t digest;
    const perch_status status = run_epochs(runtime, run, &digest);
    if (status != PERCH_OK || digest != run->expected)
        print_error("%s\n", yaml);
    assert_ok(status);
    assert_int_equal(digest, run->expected);
    assert_int_equal(runtime->budget.used, at_rest);
    assert_false(has_grown(runtime));
    perch_close(runtime);
    return true;
}

bool assert_finishes(tight_job job)
{
    search run = {job};
    perch_runtime *ample = open_on(
        job.group, text_of("{%s, device: cpu, isa: reference, threads: 1, policy: host}", job.keys),
        job.wrap ? job.wrap() : NULL);
    assert_ok(run_epochs(ample, &(search){0}, &run.expected));
    perch_close(ample);
    seek_least_budget(run_within, &run);
    return run.has_grown;
}

static const char *next_policy(void)
{
    static const char *const policies[] = {"policy: host, threads: 2", "policy: file, threads: 1",
                                           "policy: auto, threads: 3"};
    static size_t turn;
    return policies[turn++ % COUNT_OF(policies)];
}

bool outgrows_on_host(const char *keys, perch_dataset *(*wrap)(void), const perch_group *group)
{
    return assert_finishes((tight_job){keys, next_policy(), wrap, "host", group});
}

test_graph sparse_graph(void)
{
    return random_graph(1, 4000, 12000, 8);
}
