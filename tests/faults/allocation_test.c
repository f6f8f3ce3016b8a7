/* Each step of a small run is repeated with one of its allocations refused. It must then give an
 * error or its usual result, and hold nothing afterwards. Of the requests that come from one call
 * stack only the first is refused, unless PERCH_EVERY_FAULT is set. */
#include "tests/faults/allocator.h"
#include "tests/support/command.h"

#include "base/file.h"
#include "base/mix.h"
#include "trainer/run/train.h"

#include <stdlib.h>
#include <unistd.h>

#define OUTPUT "made/output"

/* `*result` is a hash of what must not change. */
typedef perch_status (*step)(const char *input, uint64_t *result, perch_error *err);

static uint64_t hash_of(const char *text)
{
    uint64_t hash = 0;
    for (; *text; text++)
        hash = mix(hash, (uint64_t)*text);
    return hash;
}

/* Takes over the report. */
static perch_status hash_report(perch_status status, char **json, uint64_t *result)
{
    if (status == PERCH_OK)
        *result = hash_of(*json);
    perch_free(*json);
    return status;
}

static perch_status import_step(const char *input, uint64_t *result, perch_error *err)
{
    const perch_import_options options = {sizeof options, input, OUTPUT};
    char *json = NULL;
    return hash_report(perch_import(&options, NULL, &json, err), &json, result);
}

static perch_status verify_step(const char *input, uint64_t *result, perch_error *err)
{
    char *json = NULL;
    return hash_report(perch_verify(input, NULL, &json, err), &json, result);
}

static perch_status partition_step(const char *input, uint64_t *result, perch_error *err)
{
    const perch_partition_options options = {sizeof options, input, OUTPUT, 2, "stream"};
    char *json = NULL;
    const perch_status status = perch_partition(&options, NULL, &json, err);
    if (status == PERCH_OK)
        *result = hash_of(strstr(json, "\"parts\""));
    perch_free(json);
    return status;
}

static perch_status plan_job(perch_job *job, uint64_t *result, perch_error *err)
{
    const perch_plan_options options = {sizeof options, .machine = "1/machine.yaml", .replay = 1};
    char *json = NULL;
    TRY(perch_job_set(job, "policy", "auto", err));
    TRY(perch_job_set(job, "policy_options", "null", err));
    TRY(perch_job_set(job, "policy_options.cache", "20%", err));
    TRY(perch_job_set(job, "device", "auto", err));
    return hash_report(perch_plan(job, &options, NULL, &json, err), &json, result);
}

static perch_status train_job(perch_job *job, uint64_t *result, perch_error *err)
{
    json_t *report = NULL;
    TRY(perch_job_set(job, "train.epochs", "3", err));
    TRY(perch_job_set(job, "train.checkpoint", OUTPUT, err));
    TRY(train(job, NULL, NULL, NULL, &report, err));
    const json_t *last = json_array_get(json_object_get(report, "epochs"), 2);
    *result = (uint64_t)(json_number_at(last, "loss") * 1e12);
    json_decref(report);
    return PERCH_OK;
}

static perch_status with_job(const char *path,
                             perch_status (*use)(perch_job *, uint64_t *, perch_error *),
                             uint64_t *result, perch_error *err)
{
    perch_job *job;
    TRY(perch_job_create(&job, err));
    perch_status status = perch_job_read(job, path, err);
    if (status == PERCH_OK)
        status = use(job, result, err);
    perch_job_free(job);
    return status;
}

static perch_status plan_step(const char *input, uint64_t *result, perch_error *err)
{
    return with_job(input, plan_job, result, err);
}

/* From the job's checkpoint. */
static perch_status train_step(const char *input, uint64_t *result, perch_error *err)
{
    char checkpoint[64];
    snprintf(checkpoint, sizeof checkpoint, "%.*s.ckpt", (int)strcspn(input, "."), input);
    assert_int_equal(link(checkpoint, OUTPUT), 0);
    return with_job(input, train_job, result, err);
}

static size_t entries_in(const char *path)
{
    arena pool = {0};
    char **names;
    size_t count;
    assert_ok(folder_list(&pool, path, &names, &count, ERR));
    arena_free(&pool);
    return count;
}

/* Gives whether the step failed. A draft that is left behind would keep `made` from being removed.
 */
static bool try_refusing(step run, const char *input, int64_t refused, uint64_t usual)
{
    const size_t descriptors = entries_in("/proc/self/fd");
    perch_error err = {0};
    uint64_t result = 0;
    assert_ok(folder_make("made", ERR));
    allocator_start(refused, NULL);
    const perch_status status = run(input, &result, &err);
    const allocator_tally left = allocator_stop();
    const bool is_sound = status == PERCH_OK
                              ? result == usual
                              : err.status == status && strstr(err.message, "memory");
    if (!is_sound || left.blocks || left.mapped_pages || left.threads) {
        print_error(
            "%s, request %d: status %d, '%s'; %d blocks, %d pages and %d threads are held\n", input,
            (int)refused, status, err.message, (int)left.blocks, (int)left.mapped_pages,
            (int)left.threads);
        _fail(__FILE__, __LINE__);
    }
    assert_int_equal(entries_in("/proc/self/fd"), descriptors);
    remove_tree(OUTPUT);
    assert_int_equal(rmdir("made"), 0);
    return status != PERCH_OK;
}

static void sweep(step run, const char *input)
{
    static uint64_t callers[MOST_REQUESTS];
    uint64_t usual = 0;
    assert_ok(folder_make("made", ERR));
    allocator_start(REFUSE_NONE, callers);
    assert_ok(run(input, &usual, ERR));
    const int64_t requests = allocator_stop().requests;
    assert_in_range(requests, 1, MOST_REQUESTS);
    remove_tree(OUTPUT);
    int tried = 0;
    int failed = 0;
    for (int64_t i = 0; i < requests; i++) {
        int64_t first = getenv("PERCH_EVERY_FAULT") ? i : 0;
        while (callers[first] != callers[i])
            first++;
        tried += first == i;
        failed += first == i && try_refusing(run, input, i, usual);
    }
    print_message("%s: %d of %d requests refused, giving %d errors\n", input, tried, (int)requests,
                  failed);
    assert_in_range(failed, tried / 10, tried);
}

static int set_up(void **state)
{
    setenv("PERCH_CACHE", "", 1);
    return enter_scratch_folder(state) ||
           run_shell("cp -R '" PERCH_SOURCE_DIR "/tests/released/1' .").status;
}

TEST(importing)
{
    const test_graph graph = random_graph(1, 20, 60, 2);
    sweep(import_step, "1/shop-files/schema.yaml");
    sweep(import_step, write_graph(&graph, "arrays"));
    sweep(import_step, PERCH_SOURCE_DIR "/tests/runtime/dgl/plain");
}

TEST(partitioning_and_verifying)
{
    sweep(partition_step, "1/shop");
    sweep(verify_step, "1/shop-parts");
}

TEST(planning)
{
    sweep(plan_step, "1/nodes.yaml");
}

TEST(loading_and_training)
{
    sweep(train_step, "1/nodes.yaml");
    sweep(train_step, "1/links.yaml");
    sweep(train_step, "1/whole.yaml");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(importing),
        cmocka_unit_test(partitioning_and_verifying),
        cmocka_unit_test(planning),
        cmocka_unit_test(loading_and_training),
    };
    return cmocka_run_group_tests(tests, set_up, leave_scratch_folder);
}
