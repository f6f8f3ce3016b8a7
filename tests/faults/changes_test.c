/* Files that change under a running job. */
#include "tests/support/command.h"

#include "base/file.h"
#include "base/npy.h"
#include "tests/support/ranks.h"

#include <perch/signals.h>

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NODES = 3000, WIDTH = 8, BATCHES = 40 };

#define X "node/tables/x.npy"
#define LOADER "{batch_size: 64, fanout: [-1, 3], edge_ids: true}"

static void restore(void)
{
    if (!path_exists("sound"))
        generate_graph("sound", NODES, 30000, WIDTH);
    assert_int_equal(run_shell("rm -rf graph && cp -R sound graph").status, 0);
}

static perch_runtime *open_under(const char *settings)
{
    restore();
    return open_job(text_of("{dataset: graph, loader: " LOADER ", %s}", settings), NULL);
}

static void overwrite(const char *path)
{
    struct stat file;
    assert_int_equal(stat(path, &file), 0);
    const size_t bytes = (size_t)file.st_size - NPY_HEADER_BYTES;
    unsigned char *noise = test_memory(bytes, 1);
    for (size_t i = 0; i < bytes; i++)
        noise[i] = (unsigned char)(i * i * 131 >> 3);
    const int fd = open(path, O_WRONLY);
    assert_ok(file_write_at(fd, noise, bytes, NPY_HEADER_BYTES, path, ERR));
    close(fd);
}

static void empty(const char *path)
{
    perch_catch_bus_errors(); /* in place of the handler that cmocka gives each test */
    assert_int_equal(truncate(path, 0), 0);
}

static void (*const changes[])(const char *path) = {overwrite, empty};

/* The workers are busy while the file changes. What they had made by then may still come. */
static void change_under_loader(const char *settings, const char *path,
                                void (*change)(const char *path), const uint64_t *sound)
{
    perch_runtime *runtime = open_under(settings);
    perch_loader *loader;
    perch_batch *batch;
    assert_ok(perch_loader_open(runtime, NULL, &loader, ERR));
    perch_status status;
    for (int i = 0; (status = perch_loader_next(loader, &batch, ERR)) == PERCH_OK; i++) {
        assert_true(i < BATCHES);
        assert_int_equal(digest_of(batch), sound[i]);
        perch_batch_release(batch, NULL);
        if (i == 0)
            change(path);
    }
    assert_fails(status, PERCH_EFORMAT, path, "while it was open");
    perch_loader_close(loader);
    perch_close(runtime);
}

TEST(a_loader_ends_with_an_error_and_has_delivered_only_sound_batches)
{
    static const char *const ways[] = {"policy: host", "policy: file", "policy: by_rows.lua"};
    static const char *const files[] = {X, "edge/lists/offsets.npy", "edge/lists/sources.npy",
                                        "edge/lists/ids.npy", "node/splits/train.npy"};
    uint64_t sound[BATCHES];
    write_text("by_rows.lua", "return function(plan) plan:pipeline { files = 'read' } end");
    perch_runtime *runtime = open_under("policy: host");
    take_digests(runtime, (perch_loader_options){.batches = BATCHES}, sound);
    perch_close(runtime);
    for (size_t way = 0; way < COUNT_OF(ways); way++)
        for (size_t file = 0; file < COUNT_OF(files); file++)
            for (size_t i = 0; i < COUNT_OF(changes); i++)
                change_under_loader(ways[way], text_of("graph/%s", files[file]), changes[i], sound);
}

/* Offsets that leap about, but whose differences do not overflow. As owners, they name no part. */
static void scramble(const char *path)
{
    struct stat file;
    assert_int_equal(stat(path, &file), 0);
    const size_t count = ((size_t)file.st_size - NPY_HEADER_BYTES) / sizeof(int64_t);
    int64_t *noise = test_memory(count, sizeof *noise);
    for (size_t i = 0; i < count; i++)
        noise[i] = (int64_t)(i * i * 131 % 60013);
    const int fd = open(path, O_WRONLY);
    assert_ok(file_write_at(fd, noise, count * sizeof *noise, NPY_HEADER_BYTES, path, ERR));
    close(fd);
}

/* Nearly all of such a batch's time goes on finding parts and lists, so the change lands there. */
TEST(indexes_that_change_in_mid_batch_give_an_error_and_no_crash)
{
    static const char *const files[] = {"parts/common/edge/lists/offsets.npy",
                                        "parts/common/node/parts/owners.npy",
                                        "parts/common/edge/parts/owners.npy"};
    restore();
    perch_json("partition sound --parts 3 --method stream -o sound-parts");
    for (size_t i = 0; i < 4 * COUNT_OF(files); i++) {
        assert_int_equal(run_shell("rm -rf parts && cp -R sound-parts parts").status, 0);
        perch_runtime *runtime = open_job("{dataset: parts, loader: {links: all, fanout: [1], "
                                          "negatives: 5, strict_negatives: true}}",
                                          NULL);
        perch_loader *loader;
        perch_batch *batch;
        perch_status status;
        assert_ok(perch_loader_open(runtime, NULL, &loader, ERR));
        for (int taken = 0; (status = perch_loader_next(loader, &batch, ERR)) == PERCH_OK;) {
            perch_batch_release(batch, NULL);
            if (taken++ == 0)
                scramble(files[i % COUNT_OF(files)]);
        }
        assert_fails(status, PERCH_EFORMAT, files[i % COUNT_OF(files)], "while it was open");
        perch_loader_close(loader);
        perch_close(runtime);
    }
}

static perch_status request(perch_runtime *runtime, uint64_t *digest)
{
    perch_batch *batch;
    const perch_sample_request one = {sizeof one, NULL, IDS(NODES - 1), 1};
    TRY(perch_sample(runtime, &one, &batch, ERR));
    *digest = digest_of(batch);
    perch_batch_release(batch, NULL);
    return PERCH_OK;
}

TEST(the_very_next_call_that_reads_the_file_fails)
{
    const perch_segments segments = {sizeof segments, .ids = IDS(NODES - 1), .count = 1};
    float row[WIDTH];
    uint64_t digest = 0;
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        perch_runtime *runtime = open_under("policy: file");
        assert_ok(request(runtime, &digest));
        changes[i]("graph/" X);
        assert_fails(request(runtime, &digest), PERCH_EFORMAT, X, "perch verify --accept graph");
        assert_fails(perch_gather(runtime, "x", IDS(1), 1, row, sizeof row, ERR), PERCH_EFORMAT, X);
        assert_fails(perch_aggregate(runtime, "x", &segments, row, WIDTH, ERR), PERCH_EFORMAT, X);
        perch_close(runtime);

        runtime = open_under("policy: file");
        assert_ok(request(runtime, &digest));
        changes[i]("graph/edge/lists/sources.npy");
        assert_fails(request(runtime, &digest), PERCH_EFORMAT, "sources.npy", "while it was open");
        perch_close(runtime);
    }
}

TEST(requests_that_are_served_from_memory_stay_right_until_they_fail)
{
    uint64_t sound = 0;
    uint64_t digest = 0;
    perch_runtime *runtime = open_under("policy: host");
    assert_ok(request(runtime, &sound));
    overwrite("graph/" X);
    for (int tries = 0; request(runtime, &digest) == PERCH_OK; tries++) {
        assert_true(digest == sound && tries < 1000);
        usleep(1000);
    }
    assert_contains(test_error.message, X, "while it was open");
    perch_close(runtime);
}

TEST(a_whole_graph_fails_too)
{
    static float rows[2][NODES];
    perch_graph *graph;
    perch_runtime *runtime = open_under("policy: host");
    const perch_aggregation how = {sizeof how, .rows = matrix_of(PERCH_F32, rows[0], NODES, 1)};
    assert_ok(perch_graph_open(runtime, NULL, &graph, ERR));
    overwrite("graph/edge/lists/offsets.npy");
    assert_fails(perch_graph_forward(graph, &how, rows[1], NULL, ERR), PERCH_EFORMAT,
                 "offsets.npy");
    perch_graph_close(graph);
    assert_fails(perch_graph_open(runtime, NULL, &graph, ERR), PERCH_EFORMAT, "while it was open");
    perch_close(runtime);
}

TEST(what_leaves_the_bytes_alone_does_not_end_a_job)
{
    static const char *const deeds[] = {"chmod -R g+w graph", "cp -al graph linked",
                                        "cp sound/" X " new && mv new graph/" X, "rm -r graph"};
    uint64_t sound = 0;
    uint64_t digest = 0;
    perch_runtime *runtime = open_under("policy: file");
    assert_ok(request(runtime, &sound));
    for (size_t i = 0; i < COUNT_OF(deeds); i++) {
        assert_int_equal(run_shell(deeds[i]).status, 0);
        assert_ok(request(runtime, &digest));
        assert_int_equal(digest, sound);
    }
    perch_close(runtime);
}

static void ask_for_changed_rows(const perch_group *group, void *context)
{
    const size_t change = *(const size_t *)context;
    perch_job *job;
    perch_runtime *runtime;
    perch_catch_bus_errors();
    assert_ok(perch_job_create(&job, ERR));
    assert_ok(perch_job_set(job, "dataset", "parts", ERR));
    assert_ok(perch_job_set(job, "policy", "file", ERR));
    assert_ok(perch_job_set_group(job, group, ERR));
    assert_ok(perch_open(job, NULL, NULL, &runtime, ERR));
    if (group->rank == 0) {
        int64_t ids[NODES];
        for (int64_t i = 0; i < NODES; i++)
            ids[i] = i;
        static float rows[NODES][WIDTH];
        assert_ok(perch_gather(runtime, "x", ids, NODES, rows, sizeof rows, ERR));
        changes[change]("parts/part-1/" X);
        assert_int_not_equal(perch_gather(runtime, "x", ids, NODES, rows, sizeof rows, ERR),
                             PERCH_OK);
        assert_contains(test_error.message, "rank 1", "part-1/" X, "while it was open");
    }
    perch_close(runtime);
    perch_job_free(job);
}

TEST(nor_are_changed_rows_served_to_another_rank)
{
    restore();
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        remove_tree("parts");
        perch_json("partition sound --parts 2 --method stream -o parts");
        run_ranks(2, ask_for_changed_rows, &i);
    }
}

static void leave_with_seven(int number)
{
    (void)number;
    _exit(7);
}

/* How a process ends that has a dataset open, and loses a page of a file of its own. */
static int end_of_a_bus_error(void (*handler)(int number))
{
    const int fd = open(write_text("own", "text"), O_RDWR);
    const pid_t child = fork();
    if (child == 0) {
        perch_dataset *dataset;
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        signal(SIGBUS, handler);
        perch_catch_bus_errors();
        const volatile char *page = mmap(NULL, 1, PROT_READ, MAP_SHARED, fd, 0);
        _exit(perch_dataset_open("sound", &dataset, NULL) != PERCH_OK || ftruncate(fd, 0) || *page);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    close(fd);
    return WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
}

TEST(a_bus_error_that_is_not_about_a_dataset_is_left_to_the_program)
{
    restore();
    assert_int_equal(end_of_a_bus_error(SIG_DFL), -SIGBUS);
    assert_int_equal(end_of_a_bus_error(leave_with_seven), 7);
}

TEST(the_command_ends_with_an_error_when_a_file_is_truncated)
{
    restore();
    const outcome result = run_shell(
        "rm -f run; perch train graph --set policy=file --set 'train={hidden: 4, epochs: 999999, "
        "patience: 0, checkpoint: run}' & until test -e run || ! kill -0 $!; do sleep 0.01; done; "
        "truncate -s 0 graph/" X "; wait $!");
    assert_int_equal(result.status, 1);
    assert_contains(result.errors, X, "truncated");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loader_ends_with_an_error_and_has_delivered_only_sound_batches),
        cmocka_unit_test(indexes_that_change_in_mid_batch_give_an_error_and_no_crash),
        cmocka_unit_test(the_very_next_call_that_reads_the_file_fails),
        cmocka_unit_test(requests_that_are_served_from_memory_stay_right_until_they_fail),
        cmocka_unit_test(a_whole_graph_fails_too),
        cmocka_unit_test(what_leaves_the_bytes_alone_does_not_end_a_job),
        cmocka_unit_test(nor_are_changed_rows_served_to_another_rank),
        cmocka_unit_test(a_bus_error_that_is_not_about_a_dataset_is_left_to_the_program),
        cmocka_unit_test(the_command_ends_with_an_error_when_a_file_is_truncated),
    };
    return run_tests_in_scratch(tests);
}
