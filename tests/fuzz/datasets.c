/* Released datasets with another manifest, or with other values in their arrays. The checksums are
 * made to match, or nothing would get past them. */
#include "tests/fuzz/fuzz.h"

#include "base/file.h"
#include "base/names.h"
#include "base/npy.h"
#include "tests/support/seal.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdlib.h>
#include <unistd.h>

static const char *const folders[] = {"1/graph", "1/shop", "1/shop-parts"};

static const char *const plain_loaders[] = {
    "{fanout: [3, -1], edge_ids: true}",
    "{fanout: [2, 2], replace: true, expand: all, subgraph: induced}",
    "{links: all, fanout: [2], negatives: 1, strict_negatives: true}",
};

static const char *const typed_loaders[] = {
    "{fanout: [-1, 2], edge_ids: true, tables: [x, y, weight]}",
    "{fanout: [2, 2], time: time, root_time: 1711000000, weight: weight}",
    "{links: buys/train, fanout: [2, 2], negatives: 1, strict_negatives: true}",
    "{links: follows/all, fanout: [2], time: time, negatives: 1, time_strategy: last}",
    "{fanout: [2, 2], subgraph: bidirectional, disjoint: true}",
};

static const char *const policies[] = {"host", "file", "1/policy.lua"};

static void take_batches(perch_runtime *runtime)
{
    perch_loader *loader;
    perch_batch *batch;
    uint64_t digest;
    const perch_loader_options options = {sizeof options, .epochs = 1, .batches = 2};
    if (settle(perch_loader_open(runtime, &options, &loader, ERR), NULL) != PERCH_OK)
        return;
    while (settle(perch_loader_next(loader, &batch, ERR), NULL) == PERCH_OK && batch) {
        assert_ok(perch_batch_digest(batch, &digest, ERR));
        perch_batch_release(batch, NULL);
    }
    perch_loader_close(loader);
}

static void aggregate(perch_runtime *runtime, bool is_plain)
{
    static float rows[2][64];
    perch_graph *graph;
    int64_t nodes = 0;
    perch_dataset_node_count(perch_runtime_dataset(runtime), is_plain ? NULL : "user", &nodes,
                             NULL);
    if (nodes > 64 || settle(perch_graph_open(runtime, NULL, &graph, ERR), NULL) != PERCH_OK)
        return;
    const perch_aggregation how = {sizeof how, is_plain ? NULL : "follows", PERCH_NORMALISED,
                                   .rows = matrix_of(PERCH_F32, rows[0], nodes, 1)};
    const perch_gradients back = {sizeof back, .of_out = rows[1], .of_rows = rows[0]};
    if (settle(perch_graph_forward(graph, &how, rows[1], NULL, ERR), NULL) == PERCH_OK)
        settle(perch_graph_backward(graph, &how, NULL, &back, ERR), NULL);
    perch_graph_close(graph);
}

static void look_up_names(const perch_dataset *dataset)
{
    int64_t node;
    const char *class = NULL;
    perch_dataset_find_node(dataset, "user", &(perch_original){.text = "ud"}, &node, NULL);
    perch_dataset_class_name(dataset, "user", "y", 1, &class, NULL);
    assert_true(!class || strlen(class) < 100);
}

static void run_job(const char *folder, size_t variant)
{
    const bool is_plain = folder == folders[0];
    const char *policy = policies[variant % COUNT_OF(policies)];
    const size_t kind = variant / COUNT_OF(policies);
    perch_job *job;
    perch_runtime *runtime;
    assert_ok(perch_job_create(&job, ERR));
    assert_ok(perch_job_set(job, "dataset", folder, ERR));
    assert_ok(perch_job_set(job, "threads", "1", ERR));
    assert_ok(perch_job_set(job, "budget.host", "200MB", ERR));
    assert_ok(perch_job_set(job, "policy", policy, ERR));
    assert_ok(perch_job_set(job, "policy_options", strchr(policy, '.') ? "{hot: 25%}" : "{}", ERR));
    assert_ok(perch_job_set(job, "loader",
                            is_plain ? plain_loaders[kind % COUNT_OF(plain_loaders)]
                                     : typed_loaders[kind % COUNT_OF(typed_loaders)],
                            ERR));
    if (settle(perch_open(job, NULL, NULL, &runtime, ERR), NULL) == PERCH_OK) {
        take_batches(runtime);
        aggregate(runtime, is_plain);
        look_up_names(perch_runtime_dataset(runtime));
        perch_close(runtime);
    }
    perch_job_free(job);
}

static void use(const char *folder, size_t variant)
{
    char *json = NULL;
    settle(perch_verify(seal_dataset(folder), NULL, &json, ERR), &json);
    const perch_partition_options options = {sizeof options, folder, "out", 2, "stream"};
    json = NULL;
    if (variant % 16 == 15)
        settle(perch_partition(&options, NULL, &json, ERR), &json);
    else
        run_job(folder, variant % 16);
    remove_tree("out");
}

void fuzz_manifest(input text)
{
    const bool is_typed = memmem(text.data, text.size, "user/", 5);
    const bool has_parts = memmem(text.data, text.size, "common/", 7);
    const char *folder = folders[has_parts ? 2 : is_typed];
    char path[64];
    snprintf(path, sizeof path, "%s/perch.yaml", folder);
    write_bytes(path, text.data, text.size);
    use(folder, text.size);
    char *json = NULL;
    if (settle(perch_accept(folder, NULL, &json, ERR), &json) == PERCH_OK) {
        json = NULL;
        assert_ok(settle(perch_verify(folder, NULL, &json, ERR), &json));
    }
}

typedef struct array_file {
    int fd;
    size_t bytes; /* after the header */
    char *sound;
} array_file;

enum { MOST_FILES = 128 };
static array_file files[MOST_FILES];
static size_t file_count;
static size_t first_files[COUNT_OF(folders) + 1];

static int note_file(const char *path, const struct stat *status, int kind)
{
    if (kind != FTW_F || !ends_with(path, ".npy") || status->st_size <= NPY_HEADER_BYTES)
        return 0;
    const size_t bytes = (size_t)status->st_size - NPY_HEADER_BYTES;
    array_file *file = &files[file_count++];
    *file = (array_file){open(path, O_RDWR), bytes, test_memory(bytes, 1)};
    return (int)file_read_at(file->fd, file->sound, bytes, NPY_HEADER_BYTES, path, ERR);
}

/* By their bytes, so that an input means the same whatever order a folder lists them in. */
static int compare_files(const void *a, const void *b)
{
    const array_file *one = a;
    const array_file *other = b;
    return one->bytes != other->bytes ? (one->bytes > other->bytes) - (one->bytes < other->bytes)
                                      : memcmp(one->sound, other->sound, one->bytes);
}

static void list_files(void)
{
    for (size_t i = 0; i < COUNT_OF(folders); first_files[++i] = file_count) {
        assert_int_equal(ftw(folders[i], note_file, 8), 0);
        qsort(files + first_files[i], file_count - first_files[i], sizeof *files, compare_files);
    }
}

/* Two bytes choose the dataset and the job. Each six after them choose a file and a place in it,
 * and give four bytes to put there. */
void fuzz_damage(input patches)
{
    enum { CHOICE_BYTES = 2, PATCH_BYTES = 6, MOST_PATCHES = 4 };
    const uint8_t *bytes = (const uint8_t *)patches.data;
    if (patches.size < CHOICE_BYTES + PATCH_BYTES)
        return;
    if (file_count == 0)
        list_files();
    const size_t which = bytes[0] % COUNT_OF(folders);
    const size_t count = MIN((patches.size - CHOICE_BYTES) / PATCH_BYTES, MOST_PATCHES);
    const array_file *patched[MOST_PATCHES];
    for (size_t i = 0; i < count; i++) {
        const uint8_t *patch = bytes + CHOICE_BYTES + i * PATCH_BYTES;
        const array_file *file = patched[i] =
            &files[first_files[which] + patch[0] % (first_files[which + 1] - first_files[which])];
        const size_t at = (size_t)patch[1] * 4 % file->bytes;
        assert_ok(file_write_at(file->fd, patch + 2, MIN(4, file->bytes - at),
                                NPY_HEADER_BYTES + at, "a file", ERR));
    }
    use(folders[which], bytes[1]);
    for (size_t i = 0; i < count; i++)
        assert_ok(file_write_at(patched[i]->fd, patched[i]->sound, patched[i]->bytes,
                                NPY_HEADER_BYTES, "a file", ERR));
}
