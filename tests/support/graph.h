/* Small graphs for tests, and the steps from one to a running job. */
#ifndef PERCH_TESTS_GRAPH_H
#define PERCH_TESTS_GRAPH_H

#include "base/json.h"
#include "tests/support/check.h"

#include <perch/perch.h>

typedef struct test_graph {
    int64_t nodes;
    int64_t edges;
    int64_t *index; /* [2, edges] */
    int64_t width;
    float *x;
    int64_t *y;     /* one of three classes, which x hints at */
    int64_t *train; /* every other node */
    int64_t train_count;
} test_graph;

/* Directed and skewed, with repeated edges, self-loops and isolated nodes. */
test_graph random_graph(uint64_t seed, int64_t nodes, int64_t edges, int64_t width);

/* From "1>0 2>0". Row v of x is v. */
test_graph graph_of(int64_t nodes, const char *edges);

perch_array vector_of(perch_dtype dtype, const void *data, int64_t count);
perch_array matrix_of(perch_dtype dtype, const void *data, int64_t rows, int64_t width);
#define IDS(...) ((const int64_t[]){__VA_ARGS__})
#define ID_VECTOR(...) vector_of(PERCH_I64, IDS(__VA_ARGS__), COUNT_OF(IDS(__VA_ARGS__)))

void write_npy(const char *path, perch_array array);

/* Each returns `folder`. */
const char *write_graph(const test_graph *graph, const char *folder);
const char *import_graph(const test_graph *graph, const char *folder);
const char *generate_graph(const char *folder, int64_t nodes, int64_t edges, int64_t features);

perch_dataset *wrap_graph(const test_graph *graph);

/* A job from the text of a job file. That is job.yaml, but a forked rank writes one of its own. */
perch_job *job_of(const char *yaml);

/* Opens such a job; `dataset` may be NULL, and is closed. */
perch_runtime *open_job(const char *yaml, perch_dataset *dataset);
perch_status try_open(const char *yaml);

uint64_t digest_of(perch_batch *batch);

/* The digests of a loader's first batches. */
void take_digests(perch_runtime *runtime, perch_loader_options options, uint64_t *out);

perch_batch *sample_roots(perch_runtime *runtime, perch_array roots, perch_key key);
const int64_t *ids_of(const perch_batch *batch, const char *name);
void assert_ids(const perch_array *found, perch_array expected);

/* Takes over the JSON that a call returned, and keeps it until the next few such calls. */
const json_t *parsed(char *text);

/* A member by its path, such as "predicted.share.gpu" or "memories.0.used". It must exist. */
const json_t *json_at(const json_t *root, const char *path);
double number_in(const json_t *root, const char *path);
const char *text_in(const json_t *root, const char *path);

/* `machine` is NULL for this host. */
perch_status try_plan(const char *yaml, perch_plan_options options, const json_t **report);
const json_t *plan_of(const char *yaml, const char *machine);

/* A policy's entry under `compare`, or a memory's under `memories`. */
const json_t *entry_named(const json_t *list, const char *key, const char *name);

#define MACHINE(name) PERCH_SOURCE_DIR "/configs/machines/" name ".yaml"

/* An observer that keeps what is logged. Getting it forgets what was logged before. */
const perch_observer *recorder(void);
const char *recorded(void);

#endif
