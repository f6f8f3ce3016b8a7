#include "tests/support/graph.h"
#include "tests/support/policies.h"
#include "tests/support/resident.h"
#include "tests/support/seal.h"

#include "base/file.h"
#include "base/npy.h"
#include "base/pages.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* The linker sends perch's own allocations through these. */
static atomic_long allocations;
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#define COUNTED(name, parameters, arguments)                                                       \
    void *__real_##name parameters;                                                                \
    void *__wrap_##name parameters;                                                                \
    void *__wrap_##name parameters                                                                 \
    {                                                                                              \
        atomic_fetch_add(&allocations, 1);                                                         \
        return __real_##name arguments;                                                            \
    }
COUNTED(malloc, (size_t bytes), (bytes))
COUNTED(calloc, (size_t count, size_t bytes), (count, bytes))
COUNTED(mmap, (void *at, size_t bytes, int access, int flags, int fd, off_t offset),
        (at, bytes, access, flags, fd, offset))
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* Ten batches an epoch, the last of them short. */
static perch_runtime *open_with(const char *settings)
{
    if (!path_exists("graph")) {
        const test_graph graph = random_graph(2, 1000, 8000, 64);
        import_graph(&graph, "graph");
    }
    return open_job(
        text_of("{dataset: graph, threads: 4, loader: {batch_size: 52, fanout: [4, 4]}, %s}",
                settings),
        NULL);
}

static perch_loader *loader_on(perch_runtime *runtime, perch_loader_options options)
{
    perch_loader *loader;
    options.size = sizeof options;
    assert_ok(perch_loader_open(runtime, &options, &loader, ERR));
    return loader;
}

static perch_batch *next_of(perch_loader *loader)
{
    perch_batch *batch;
    assert_ok(perch_loader_next(loader, &batch, ERR));
    return batch;
}

static void skip_batches(perch_loader *loader, int count)
{
    while (count-- > 0)
        perch_batch_release(next_of(loader), NULL);
}

TEST(an_epoch_has_each_root_once_in_batches_that_the_pieces_reproduce)
{
    perch_runtime *runtime = open_with("seed: 9");
    perch_loader *loader =
        loader_on(runtime, (perch_loader_options){.start_epoch = 7, .epochs = 1});
    assert_int_equal(perch_loader_batches_per_epoch(loader), 10);
    int seen[1000] = {0};
    for (int64_t number = 0; number < 10; number++) {
        perch_batch *batch = next_of(loader);
        const perch_array roots =
            vector_of(PERCH_I64, ids_of(batch, "n_id"), ids_of(batch, "num_sampled_nodes")[0]);
        for (int64_t i = 0; i < roots.shape[0]; i++)
            seen[ids_of(batch, "n_id")[i]]++;
        perch_batch *again = sample_roots(runtime, roots, (perch_key){9, 7, number});
        assert_int_equal(perch_batch_key(batch).batch, number);
        assert_int_equal(digest_of(again), digest_of(batch));
        perch_batch_release(again, NULL);
        perch_batch_release(batch, NULL);
    }
    assert_null(next_of(loader));
    for (int v = 0; v < 1000; v++)
        assert_int_equal(seen[v], v % 2 == 0);
    perch_loader_close(loader);
    perch_close(runtime);
}

/* "EPOCH:BATCH " of all that a loader gives. */
static const char *keys_from(perch_runtime *runtime, perch_loader_options options)
{
    perch_loader *loader = loader_on(runtime, options);
    const char *keys = "";
    for (perch_batch *batch; (batch = next_of(loader)); perch_batch_release(batch, NULL)) {
        const perch_key key = perch_batch_key(batch);
        keys = text_of("%s%d:%d ", keys, (int)key.epoch, (int)key.batch);
    }
    perch_loader_close(loader);
    return keys;
}

TEST(a_loader_that_resumes_after_an_epochs_last_batch_goes_on_with_the_next)
{
    static const struct {
        int64_t start;
        int64_t epochs;
        int32_t rank;
        const char *keys;
    } cases[] = {
        {10, 1, 0, "5:0 5:3 5:6 5:9 "},
        {10, 2, 0, "5:0 5:3 5:6 5:9 "},
        {9, 1, 0, "4:9 "},
        {10, 1, 1, "5:1 5:4 5:7 "},
        {8, 1, 1, "5:1 5:4 5:7 "},
        {9, 1, 1, ""},
        {9, 1, 2, "5:2 5:5 5:8 "},
        {8, 1, 2, "4:8 "},
    };
    perch_runtime *runtime = open_with("");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const perch_loader_options options = {.start_epoch = 4,
                                              .start_batch = cases[i].start,
                                              .epochs = cases[i].epochs,
                                              .rank = cases[i].rank,
                                              .ranks = 3};
        assert_string_equal(keys_from(runtime, options), cases[i].keys);
    }
    perch_close(runtime);
}

TEST(a_loader_resumes_anywhere_and_ranks_take_turns)
{
    perch_runtime *runtime = open_with("");
    uint64_t whole[20];
    uint64_t some[17];
    take_digests(runtime, (perch_loader_options){.batches = 20}, whole);
    assert_true(whole[0] != whole[10]);
    take_digests(runtime, (perch_loader_options){.start_batch = 3, .batches = 17}, some);
    assert_memory_equal(some, whole + 3, sizeof some);
    take_digests(runtime, (perch_loader_options){.start_batch = 10, .batches = 1}, some);
    assert_int_equal(some[0], whole[10]);
    take_digests(runtime,
                 (perch_loader_options){.start_batch = 2, .rank = 1, .ranks = 3, .batches = 4},
                 some);
    assert_memory_equal(some, ((uint64_t[]){whole[4], whole[7], whole[11], whole[14]}),
                        4 * sizeof *some);

    perch_loader *loader;
    const size_t size = sizeof(perch_loader_options);
    assert_fails(
        perch_loader_open(runtime, &(perch_loader_options){size, .start_batch = 11}, &loader, ERR),
        PERCH_EINVAL, "has 10");
    assert_fails(
        perch_loader_open(runtime, &(perch_loader_options){size, .start_epoch = -1}, &loader, ERR),
        PERCH_EINVAL, "start");
    assert_fails(perch_loader_open(runtime, &(perch_loader_options){size, .rank = 10, .ranks = 12},
                                   &loader, ERR),
                 PERCH_EINVAL, "no batch");
    perch_close(runtime);
}

TEST(held_batches_grow_the_pool_up_to_the_budget_and_never_change)
{
    perch_runtime *runtime = open_with("budget: {host: 12MiB}");
    perch_loader *loader = loader_on(runtime, (perch_loader_options){0});
    perch_batch *held[200];
    uint64_t digests[200];
    size_t count = 0;
    for (; count < 200 && perch_loader_next(loader, &held[count], ERR) == PERCH_OK; count++)
        digests[count] = digest_of(held[count]);
    assert_in_range(count, 6, 199);
    assert_fails(perch_loader_next(loader, &held[count], ERR), PERCH_EBUDGET,
                 "every batch of the loader is held");
    perch_batch_release(held[0], NULL);
    skip_batches(loader, 15);

    perch_loader_close(loader);
    perch_close(runtime);
    for (size_t i = 1; i < count; i++) {
        assert_int_equal(digest_of(held[i]), digests[i]);
        perch_batch_release(held[i], NULL);
    }
}

static const char *partly_from_files(void)
{
    return text_of("policy: %s",
                   policy_of("plan:shard(data.rows:ranked('degree'):split('50%'), machine.host)\n"
                             "plan:pipeline { files = 'read' }"));
}

TEST(nothing_is_allocated_per_batch)
{
    const char *const policies[] = {"policy: host", partly_from_files()};
    for (size_t i = 0; i < COUNT_OF(policies); i++) {
        perch_runtime *runtime = open_with(policies[i]);
        const long before_opening = allocations;
        perch_loader *loader = loader_on(runtime, (perch_loader_options){0});
        const long opened = allocations;
        skip_batches(loader, 40);
        assert_true(opened > before_opening);
        assert_int_equal(allocations, opened);
        perch_loader_close(loader);
        perch_close(runtime);
    }
}

TEST(the_report_accounts_for_every_byte)
{
    perch_runtime *runtime = open_with(partly_from_files());
    perch_loader *loader = loader_on(runtime, (perch_loader_options){.batches = 5});
    double bytes = 0;
    for (perch_batch *batch; (batch = next_of(loader)); perch_batch_release(batch, NULL))
        bytes += (double)perch_batch_array(batch, NULL, "x")->shape[0] * 64 * sizeof(float);
    char *text;
    assert_ok(perch_loader_report(loader, &text, ERR));
    const json_t *report = parsed(text);
    double counted = 0;
    const char *name;
    json_t *from_memory;
    json_object_foreach((json_t *)json_at(report, "traffic.tables.x"), name, from_memory)
    {
        counted += json_number_value(from_memory);
    }
    assert_near(counted, bytes, 0);
    assert_near(number_in(report, "batches"), 5, 0);
    assert_true(number_in(report, "share.file") > 0 && number_in(report, "share.host") > 0.5);
    assert_true(number_in(report, "seconds.sample") > 0 &&
                number_in(report, "seconds.waiting") > 0);
    perch_loader_close(loader);
    perch_close(runtime);
}

static size_t entries_in(const char *folder)
{
    arena pool = {0};
    char **names;
    size_t count;
    assert_ok(folder_list(&pool, folder, &names, &count, ERR));
    arena_free(&pool);
    return count;
}

/* Sanitizers hold on to freed memory, and have their own check for leaks, which needs no long run.
 */
enum { SEES_GROWTH = !IS_SANITIZED, EPOCHS = IS_SANITIZED ? 50 : 500 };

static void assert_no_growth(uint64_t resident_before)
{
    if (SEES_GROWTH)
        assert_in_range(resident_bytes(), 0, resident_before + 2 * MIB);
}

TEST(five_hundred_epochs_take_no_more_than_two)
{
    perch_runtime *runtime = open_with("");
    perch_loader *loader = loader_on(runtime, (perch_loader_options){0});
    skip_batches(loader, 20);
    const size_t descriptors = entries_in("/proc/self/fd");
    const size_t threads = entries_in("/proc/self/task");
    const uint64_t resident = resident_bytes();
    skip_batches(loader, 10 * EPOCHS - 20);
    assert_int_equal(entries_in("/proc/self/fd"), descriptors);
    assert_in_range(entries_in("/proc/self/task"), 1, threads);
    assert_no_growth(resident);
    perch_loader_close(loader);
    perch_close(runtime);
}

TEST(a_forked_child_is_refused_at_once_and_the_parent_goes_on)
{
    perch_runtime *runtime = open_with("");
    perch_loader *loader = loader_on(runtime, (perch_loader_options){0});
    perch_batch *batch = next_of(loader);
    const pid_t child = fork();
    if (child == 0) {
        perch_batch *other;
        const bool refused =
            perch_loader_next(loader, &other, NULL) == PERCH_EFORKED &&
            perch_gather(runtime, "y", IDS(0), 1, &(int64_t){0}, 8, NULL) == PERCH_EFORKED;
        perch_batch_release(batch, NULL);
        perch_loader_close(loader);
        perch_close(runtime);
        execlp(refused ? "true" : "false", "verdict",
               (char *)NULL); /* skips the sanitizers' checks at exit */
        _exit(2);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    perch_batch_release(batch, NULL);
    skip_batches(loader, 12);
    perch_loader_close(loader);
    perch_close(runtime);
}

static void assert_next_is(perch_loader *loader, uint64_t digest)
{
    bool ready;
    assert_ok(perch_loader_wait(loader, 500, &ready, ERR));
    assert_true(ready);
    perch_batch *batch = next_of(loader);
    assert_int_equal(digest_of(batch), digest);
    perch_batch_release(batch, NULL);
}

static uint64_t submit(perch_runtime *runtime, perch_loader *loader, perch_sample_request request)
{
    perch_batch *batch;
    request.size = sizeof request;
    assert_ok(perch_sample(runtime, &request, &batch, ERR));
    assert_ok(perch_loader_submit(loader, &request, ERR));
    const uint64_t digest = digest_of(batch);
    perch_batch_release(batch, NULL);
    return digest;
}

TEST(a_loader_on_request_makes_what_the_pieces_would_from_its_own_copy)
{
    perch_runtime *runtime = open_with("seed: 1");
    perch_loader *loader = loader_on(runtime, (perch_loader_options){.on_request = true});
    uint64_t digests[30];
    int64_t roots[300];
    for (int round = 0; round < 2; round++) {
        assert_null(next_of(loader));
        for (int i = 0; i < 30; i++) {
            int32_t fanout[] = {i % 7 - 1, 2, 3};
            for (int k = 0; k < 10 * i; k++)
                roots[k] = (k * i + round) % 1000;
            digests[i] = submit(runtime, loader,
                                (perch_sample_request){.roots = roots,
                                                       .root_count = 10L * i,
                                                       .key = {5, round, i},
                                                       .fanout = fanout,
                                                       .hops = 3,
                                                       .omit_tables = i % 2});
        }
        for (int i = 0; i < 30; i++)
            assert_next_is(loader, digests[i]);
    }
    const perch_sample_request of_split = {.split = "train", .key = {0, 0, 9}};
    assert_next_is(loader, submit(runtime, loader, of_split));
    for (int i = 0; i < 30; i++) /* left for closing to free */
        submit(runtime, loader, of_split);
    perch_loader_close(loader);
    perch_close(runtime);
}

TEST(what_a_loader_cannot_be_asked_is_refused_and_takes_no_turn)
{
    perch_runtime *runtime = open_with("seed: 1");
    perch_loader *loader = loader_on(runtime, (perch_loader_options){0});
    perch_sample_request request = {sizeof request, NULL, IDS(1, 1000), 2};
    assert_fails(perch_loader_submit(loader, &request, ERR), PERCH_EINVAL, "on_request");
    perch_loader_close(loader);
    perch_loader_options options = {sizeof options, .epochs = 1, .on_request = true};
    assert_fails(perch_loader_open(runtime, &options, &loader, ERR), PERCH_EINVAL, "no limits");
    loader = loader_on(runtime, (perch_loader_options){.on_request = true});
    assert_fails(perch_loader_submit(loader, &request, ERR), PERCH_ERANGE, "is 1000");
    request.device = &(perch_device){PERCH_CPU};
    assert_fails(perch_loader_submit(loader, &request, ERR), PERCH_EINVAL, "its own device");
    assert_null(next_of(loader));
    perch_loader_close(loader);
    perch_close(runtime);
}

TEST(calls_without_a_status_survive_null)
{
    perch_batch_retain(NULL);
    assert_int_equal(perch_batch_key(NULL).batch, 0);
    assert_null(perch_batch_array(NULL, NULL, "n_id"));
    assert_int_equal(perch_loader_batches_per_epoch(NULL), 0);
}

TEST(a_restart_goes_on_after_the_last_batch_consumed_and_not_the_last_prefetched)
{
    const char *settings = text_of("policy: %s", policy_of("plan:pipeline { prefetch = 4 }"));
    perch_runtime *runtime = open_with(settings);
    uint64_t unbroken[10];
    take_digests(runtime, (perch_loader_options){.start_epoch = 2, .batches = 10}, unbroken);
    perch_loader *loader = loader_on(runtime, (perch_loader_options){.start_epoch = 2});
    skip_batches(loader, 2);
    perch_batch *third = next_of(loader);
    const perch_key saved = perch_batch_key(third);
    perch_batch_release(third, NULL);
    perch_loader_close(loader);
    perch_close(runtime);

    runtime = open_with(settings);
    uint64_t resumed[7];
    const perch_loader_options rest = {
        .start_epoch = saved.epoch, .start_batch = saved.batch + 1, .batches = 7};
    take_digests(runtime, rest, resumed);
    assert_memory_equal(resumed, unbroken + 3, sizeof resumed);
    perch_close(runtime);
}

/* A sparse file of lists in which every source is node 0, but for a stray in node 1's. */
static void prepare_lists(int64_t nodes, int64_t degree)
{
    int64_t *offsets = test_memory(nodes + 1, sizeof *offsets);
    for (int64_t v = 0; v <= nodes; v++)
        offsets[v] = v * degree;
    write_npy("prepared/offsets.npy", vector_of(PERCH_I64, offsets, nodes + 1));
    char header[NPY_HEADER_BYTES];
    const perch_array sources = vector_of(PERCH_U32, NULL, nodes * degree);
    npy_format_header(&sources, header);
    const int fd = open(write_bytes("prepared/sources.npy", header, sizeof header), O_WRONLY);
    assert_int_equal(ftruncate(fd, (off_t)(sizeof header + array_bytes(&sources))), 0);
    assert_ok(file_write_at(fd, &(uint32_t){UINT32_MAX}, sizeof(uint32_t),
                            sizeof header + degree * sizeof(uint32_t), "sources", ERR));
    close(fd);
    const char *array = "{file: %s.npy, dtype: %s, shape: [%ld], xxh3: '0000000000000000'}";
    write_text(
        "prepared/perch.yaml",
        text_of("format: perch-dataset\nversion: 1\nparts: 1\nnodes: [{type: node, count: %ld}]\n"
                "edges: [{type: edge, from: node, to: node, count: %ld, "
                "id_count: %ld, max_degree: %ld, offsets: %s, sources: %s}]\nxxh3: 0\n",
                (long)nodes, (long)(nodes * degree), (long)(nodes * degree), (long)degree,
                text_of(array, "offsets", "i64", (long)nodes + 1),
                text_of(array, "sources", "u32", (long)(nodes * degree))));
    seal_dataset("prepared");
}

/* Sorting or converting the lists, or checking their ids, would meet the stray. */
TEST(a_hundred_million_edges_open_without_a_look_at_their_ids)
{
    prepare_lists(100000, 1000);
    perch_runtime *runtime = open_job(
        "{dataset: prepared, policy: file, loader: {batch_size: 1, shuffle: false, fanout: [-1]}}",
        NULL);
    perch_loader *loader = loader_on(runtime, (perch_loader_options){.batches = 2});
    perch_batch *batch = next_of(loader);
    assert_ids(perch_batch_array(batch, NULL, "num_sampled_edges"), ID_VECTOR(1000));
    perch_batch_release(batch, NULL);
    assert_fails(perch_loader_next(loader, &batch, ERR), PERCH_EFORMAT, "sources.npy");
    perch_loader_close(loader);
    perch_close(runtime);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_epoch_has_each_root_once_in_batches_that_the_pieces_reproduce),
        cmocka_unit_test(a_loader_that_resumes_after_an_epochs_last_batch_goes_on_with_the_next),
        cmocka_unit_test(a_loader_resumes_anywhere_and_ranks_take_turns),
        cmocka_unit_test(held_batches_grow_the_pool_up_to_the_budget_and_never_change),
        cmocka_unit_test(nothing_is_allocated_per_batch),
        cmocka_unit_test(the_report_accounts_for_every_byte),
        cmocka_unit_test(five_hundred_epochs_take_no_more_than_two),
        cmocka_unit_test(a_forked_child_is_refused_at_once_and_the_parent_goes_on),
        cmocka_unit_test(a_loader_on_request_makes_what_the_pieces_would_from_its_own_copy),
        cmocka_unit_test(what_a_loader_cannot_be_asked_is_refused_and_takes_no_turn),
        cmocka_unit_test(calls_without_a_status_survive_null),
        cmocka_unit_test(
            a_restart_goes_on_after_the_last_batch_consumed_and_not_the_last_prefetched),
        cmocka_unit_test(a_hundred_million_edges_open_without_a_look_at_their_ids),
    };
    return run_tests_in_scratch(tests);
}
