/* One flipped bit in any byte of any file of a dataset: `verify` finds it, and without `verify`
 * every use of the dataset fails or gives what it gave before. */
#include "tests/support/command.h"

#include "base/file.h"
#include "base/mix.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdlib.h>
#include <unistd.h>

static const char *const datasets[] = {"shop", "shop-parts"};
static const char *const policies[] = {"auto", "host", "file"};
static const char *const loaders[] = {
    "{fanout: [-1, -1], edge_ids: true, tables: [x, y, weight]}",
    "{fanout: [2, 2], time: time, root_time: 1711000000, weight: weight, roots: test}",
    "{links: follows/all, fanout: [-1], negatives: 1, strict_negatives: true}",
    "{links: buys/train, fanout: [2, 2], time: time, link_labels: weight}",
};

static const char *dataset;
static uint64_t stride;
static void (*on_flip)(const char *path);
static int flips;

static bool tries_all(void)
{
    return getenv("PERCH_EVERY_FAULT");
}

static void flip(int fd, uint64_t at)
{
    char byte;
    assert_ok(file_read_at(fd, &byte, 1, at, "a file", ERR));
    byte ^= (char)(1 << (at + at / 8) % 8);
    assert_ok(file_write_at(fd, &byte, 1, at, "a file", ERR));
}

/* A sample always has the last byte, which is data. */
static int flip_within(const char *path, const struct stat *file, int kind)
{
    if (kind != FTW_F)
        return 0;
    const int fd = open(path, O_RDWR);
    for (uint64_t at = (uint64_t)(file->st_size - 1) % stride; at < (uint64_t)file->st_size;
         at += stride, flips++) {
        flip(fd, at);
        on_flip(path);
        flip(fd, at);
    }
    return close(fd);
}

static void flip_each(uint64_t sample_stride, void (*visit)(const char *path))
{
    stride = tries_all() ? 1 : sample_stride;
    on_flip = visit;
    assert_int_equal(ftw(dataset, flip_within, 8), 0);
}

static void take_copy(const char *name)
{
    dataset = name;
    run_shell(text_of("cp -R '" PERCH_SOURCE_DIR "/tests/released/1/%s' .", name));
}

static perch_status verify(void)
{
    char *json = NULL;
    const perch_status status = perch_verify(dataset, NULL, &json, ERR);
    perch_free(json);
    return status;
}

static void assert_found(const char *path)
{
    assert_int_not_equal(verify(), PERCH_OK);
    if (!strstr(path, "perch.yaml"))
        assert_contains(test_error.message, path);
}

TEST(every_flip_is_found_and_its_file_named)
{
    for (size_t i = 0; i < COUNT_OF(datasets); i++) {
        take_copy(datasets[i]);
        flip_each(23, assert_found);
        assert_ok(verify());
    }
    print_message("%d flips\n", flips);
    assert_true(flips > 500);
}

/* Each use folds what it is given into a digest. */
static void fold(uint64_t *digest, const void *data, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        *digest = mix(*digest, ((const uint8_t *)data)[i]);
}

static perch_job *job_with(const char *policy, const char *loader)
{
    const char *const settings[][2] = {
        {"dataset", dataset}, {"threads", "1"}, {"policy", policy}, {"loader", loader}};
    perch_job *job;
    assert_ok(perch_job_create(&job, ERR));
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        assert_ok(perch_job_set(job, settings[i][0], settings[i][1], ERR));
    return job;
}

static perch_status take_epoch(perch_runtime *runtime, uint64_t *digest)
{
    perch_loader *loader;
    perch_batch *batch;
    TRY(perch_loader_open(
        runtime, &(perch_loader_options){sizeof(perch_loader_options), .epochs = 1}, &loader, ERR));
    perch_status status;
    while ((status = perch_loader_next(loader, &batch, ERR)) == PERCH_OK && batch) {
        *digest = mix(*digest, digest_of(batch));
        perch_batch_release(batch, NULL);
    }
    perch_loader_close(loader);
    return status;
}

static perch_status gather_items(perch_runtime *runtime, uint64_t *digest)
{
    float rows[6][3];
    TRY(perch_gather(runtime, "item/x", IDS(0, 1, 2, 3, 4, 5), 6, rows, sizeof rows, ERR));
    fold(digest, rows, sizeof rows);
    return PERCH_OK;
}

static perch_status aggregate_users(perch_runtime *runtime, uint64_t *digest)
{
    float rows[12][2];
    float sums[12][2];
    perch_graph *graph;
    TRY(perch_graph_open(runtime, NULL, &graph, ERR));
    const perch_aggregation how = {sizeof how, "follows", PERCH_NORMALISED,
                                   .rows = matrix_of(PERCH_F32, rows, 12, 2)};
    perch_status status = perch_graph_read(graph, "user/x", rows[0], sizeof rows, ERR);
    if (status == PERCH_OK)
        status = perch_graph_forward(graph, &how, sums[0], NULL, ERR);
    if (status == PERCH_OK)
        fold(digest, sums, sizeof sums);
    perch_graph_close(graph);
    return status;
}

static perch_status run_job(const char *policy, const char *loader, uint64_t *digest)
{
    perch_runtime *runtime = NULL;
    perch_job *job = job_with(policy, loader);
    perch_status status = perch_open(job, NULL, NULL, &runtime, ERR);
    if (status == PERCH_OK)
        status = take_epoch(runtime, digest);
    if (status == PERCH_OK)
        status = gather_items(runtime, digest);
    perch_close(runtime);
    perch_job_free(job);
    return status;
}

/* Its job has no tables, so the graph is the first to read them. */
static perch_status aggregate(uint64_t *digest)
{
    perch_runtime *runtime = NULL;
    perch_job *job = job_with("file", "{tables: []}");
    perch_status status = perch_open(job, NULL, NULL, &runtime, ERR);
    if (status == PERCH_OK)
        status = aggregate_users(runtime, digest);
    perch_close(runtime);
    perch_job_free(job);
    return status;
}

static perch_status read_names(const perch_dataset *opened, uint64_t *digest)
{
    for (int64_t node = 0; node < 12; node++) {
        perch_original user;
        perch_original item;
        const char *class;
        int64_t found;
        TRY(perch_dataset_original_id(opened, "user", node, &user, ERR));
        TRY(perch_dataset_original_id(opened, "item", node / 2, &item, ERR));
        TRY(perch_dataset_find_node(opened, "user", &user, &found, ERR));
        TRY(perch_dataset_class_name(opened, "user", "y", node % 2, &class, ERR));
        fold(digest, user.text, strlen(user.text) + 1);
        fold(digest, class, strlen(class) + 1);
        fold(digest, IDS(item.number, found), 2 * sizeof found);
    }
    return PERCH_OK;
}

static perch_status read_splits_and_degrees(const perch_dataset *opened, uint64_t *digest)
{
    static const char *const names[] = {"train", "valid", "test"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        perch_array ids;
        TRY(perch_dataset_split(opened, "user", names[i], &ids, ERR));
        fold(digest, ids.data, (size_t)ids.shape[0] * sizeof(int64_t));
    }
    int64_t degrees[6];
    TRY(perch_dataset_degrees(opened, "buys", IDS(0, 1, 2, 3, 4, 5), 6, degrees, ERR));
    fold(digest, degrees, sizeof degrees);
    return PERCH_OK;
}

static perch_status look_up(uint64_t *digest)
{
    perch_dataset *opened;
    TRY(perch_dataset_open(dataset, &opened, ERR));
    perch_status status = read_names(opened, digest);
    if (status == PERCH_OK)
        status = read_splits_and_degrees(opened, digest);
    perch_dataset_close(opened);
    return status;
}

/* Folds in a file that a tool wrote, and removes what it made. */
static perch_status take_output(perch_status status, char *json, const char *file, uint64_t *digest)
{
    arena pool = {0};
    char *text;
    if (status == PERCH_OK) {
        assert_ok(file_read_text(&pool, file, MIB, &text, ERR));
        fold(digest, text, strlen(text));
    }
    arena_free(&pool);
    perch_free(json);
    remove_tree("made");
    return status;
}

static perch_status partition(uint64_t *digest)
{
    char *json = NULL;
    const perch_partition_options options = {sizeof options, dataset, "made", 2, "stream"};
    const perch_status status = perch_partition(&options, NULL, &json, ERR);
    return take_output(status, json, "made/perch.yaml", digest);
}

static perch_status profile(uint64_t *digest)
{
    char *json = NULL;
    perch_job *job = job_with("auto", loaders[0]);
    const perch_profile_options options = {sizeof options, "made"};
    const perch_status status = perch_profile(job, &options, NULL, &json, ERR);
    perch_job_free(job);
    return take_output(status, json, "made", digest);
}

static perch_status (*const other_uses[])(uint64_t *digest) = {look_up, aggregate, profile,
                                                               partition};
enum { JOBS = COUNT_OF(policies) * COUNT_OF(loaders), USES = JOBS + COUNT_OF(other_uses) };

static perch_status use(size_t which, uint64_t *digest)
{
    *digest = 0;
    return which >= JOBS ? other_uses[which - JOBS](digest)
                         : run_job(policies[which % COUNT_OF(policies)],
                                   loaders[which / COUNT_OF(policies)], digest);
}

/* Parts are not partitioned again. */
static size_t count_uses(void)
{
    return dataset == datasets[0] ? USES : USES - 1;
}

static uint64_t sound[USES];
static int refused;
static int unharmed;

/* In a sample, the policies take turns. */
static void assert_harmless(const char *path)
{
    for (size_t which = 0; which < count_uses(); which++) {
        uint64_t digest;
        if (which < JOBS && !tries_all() && (which + flips) % COUNT_OF(policies))
            continue;
        const bool is_served = use(which, &digest) == PERCH_OK;
        if (is_served && digest != sound[which])
            print_error("a flip in %s changed use %zu\n", path, which);
        assert_true(!is_served || digest == sound[which]);
        *(is_served ? &unharmed : &refused) += 1;
    }
}

TEST(no_flip_changes_what_is_served)
{
    setenv("PERCH_CACHE", "", 1); /* or a profile would not read the lists again */
    flips = 0;
    for (size_t i = 0; i < COUNT_OF(datasets); i++) {
        take_copy(datasets[i]);
        for (size_t which = 0; which < count_uses(); which++)
            assert_ok(use(which, &sound[which]));
        flip_each(IS_SANITIZED ? 1009 : 401, assert_harmless);
    }
    print_message("%d flips: %d uses refused, and %d unharmed\n", flips, refused, unharmed);
    assert_true(flips > 70 && refused > 200 && unharmed > 100);
}

TEST(a_manifest_that_is_cut_short_does_not_open)
{
    const outcome result =
        run_shell("cp -R '" PERCH_SOURCE_DIR "/tests/released/1/shop' cut && "
                  "head -n -2 shop/perch.yaml >cut/perch.yaml && perch info cut");
    assert_contains(result.errors, "perch.yaml: truncated");
    assert_contains(run_shell("perch verify --accept cut").errors, "perch.yaml: truncated");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_flip_is_found_and_its_file_named),
        cmocka_unit_test(no_flip_changes_what_is_served),
        cmocka_unit_test(a_manifest_that_is_cut_short_does_not_open),
    };
    return run_tests_in_scratch(tests);
}
