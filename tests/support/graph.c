#include "tests/support/graph.h"

#include "base/mix.h"
#include "base/npy.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static test_graph blank_graph(int64_t nodes, int64_t edges, int64_t width)
{
    test_graph graph = {nodes,
                        edges,
                        test_memory(2 * edges, sizeof(int64_t)),
                        width,
                        test_memory(nodes * width, sizeof(float)),
                        test_memory(nodes, sizeof(int64_t)),
                        test_memory(nodes, sizeof(int64_t)),
                        (nodes + 1) / 2};
    for (int64_t v = 0; v < nodes; v++) {
        graph.y[v] = v % 3;
        graph.train[v / 2] = v - v % 2;
    }
    return graph;
}

test_graph random_graph(uint64_t seed, int64_t nodes, int64_t edges, int64_t width)
{
    const test_graph graph = blank_graph(nodes, edges, width);
    for (int64_t i = 0; i < 2 * edges; i++) {
        const double unit = mix_unit(mix(mix(seed, 0), i));
        graph.index[i] = (int64_t)(unit * unit * unit * (double)nodes) * 7919 % nodes;
    }
    for (int64_t i = 0; i < nodes * width; i++)
        graph.x[i] =
            (float)(mix_unit(mix(mix(seed, 1), i)) - 0.5 + (i % width % 3 == graph.y[i / width]));
    return graph;
}

test_graph graph_of(int64_t nodes, const char *edges)
{
    int64_t count = 0;
    for (const char *c = edges; *c; c++)
        count += *c == '>';
    const test_graph graph = blank_graph(nodes, count, 1);
    char *rest = (char *)edges;
    for (int64_t i = 0; i < count; i++) {
        graph.index[i] = strtoll(rest, &rest, 10);
        graph.index[count + i] = strtoll(rest + 1, &rest, 10);
    }
    for (int64_t v = 0; v < nodes; v++)
        graph.x[v] = (float)v;
    return graph;
}

perch_array vector_of(perch_dtype dtype, const void *data, int64_t count)
{
    return (perch_array){data, dtype, 1, {count}};
}

perch_array matrix_of(perch_dtype dtype, const void *data, int64_t rows, int64_t width)
{
    return (perch_array){data, dtype, 2, {rows, width}};
}

void write_npy(const char *path, perch_array array)
{
    char *file = test_memory(NPY_HEADER_BYTES + array_bytes(&array), 1);
    npy_format_header(&array, file);
    if (array_bytes(&array))
        memcpy(file + NPY_HEADER_BYTES, array.data, array_bytes(&array));
    write_bytes(path, file, NPY_HEADER_BYTES + array_bytes(&array));
}

const char *write_graph(const test_graph *graph, const char *folder)
{
    write_npy(text_of("%s/edge_index.npy", folder),
              matrix_of(PERCH_I64, graph->index, 2, graph->edges));
    write_npy(text_of("%s/x.npy", folder),
              matrix_of(PERCH_F32, graph->x, graph->nodes, graph->width));
    write_npy(text_of("%s/y.npy", folder), vector_of(PERCH_I64, graph->y, graph->nodes));
    write_npy(text_of("%s/train_idx.npy", folder),
              vector_of(PERCH_I64, graph->train, graph->train_count));
    return folder;
}

const char *import_graph(const test_graph *graph, const char *folder)
{
    const perch_import_options options = {sizeof options,
                                          write_graph(graph, text_of("%s-npy", folder)), folder};
    char *report;
    assert_ok(perch_import(&options, NULL, &report, ERR));
    perch_free(report);
    return folder;
}

const char *generate_graph(const char *folder, int64_t nodes, int64_t edges, int64_t features)
{
    const perch_generate_options options = {sizeof options, folder, nodes, edges, features};
    char *report;
    assert_ok(perch_generate(&options, NULL, &report, ERR));
    perch_free(report);
    return folder;
}

perch_dataset *wrap_graph(const test_graph *graph)
{
    const perch_array index = matrix_of(PERCH_I64, graph->index, 2, graph->edges);
    const perch_array x = matrix_of(PERCH_F32, graph->x, graph->nodes, graph->width);
    const perch_array y = vector_of(PERCH_I64, graph->y, graph->nodes);
    const perch_array train = vector_of(PERCH_I64, graph->train, graph->train_count);
    perch_dataset *dataset;
    assert_ok(perch_dataset_create(&dataset, ERR));
    assert_ok(perch_dataset_add_nodes(dataset, NULL, graph->nodes, ERR));
    assert_ok(perch_dataset_add_edges(dataset, NULL, &index, false, ERR));
    assert_ok(perch_dataset_add_table(dataset, NULL, "x", &x, ERR));
    assert_ok(perch_dataset_add_table(dataset, NULL, "y", &y, ERR));
    assert_ok(perch_dataset_add_split(dataset, NULL, "train", &train, ERR));
    return dataset;
}

static pid_t first_process;

__attribute__((constructor)) static void note_first_process(void)
{
    first_process = getpid();
}

perch_job *job_of(const char *yaml)
{
    const char *path = getpid() == first_process ? "job.yaml" : text_of("job-%d.yaml", getpid());
    perch_job *job;
    assert_ok(perch_job_create(&job, ERR));
    assert_ok(perch_job_read(job, write_text(path, yaml), ERR));
    return job;
}

perch_runtime *open_job(const char *yaml, perch_dataset *dataset)
{
    perch_job *job = job_of(yaml);
    perch_runtime *runtime;
    assert_ok(perch_open(job, dataset, recorder(), &runtime, ERR));
    perch_job_free(job);
    perch_dataset_close(dataset);
    return runtime;
}

perch_status try_open(const char *yaml)
{
    perch_job *job = job_of(yaml);
    perch_runtime *runtime = NULL;
    const perch_status status = perch_open(job, NULL, recorder(), &runtime, ERR);
    perch_close(runtime);
    perch_job_free(job);
    return status;
}

uint64_t digest_of(perch_batch *batch)
{
    uint64_t digest;
    assert_ok(perch_batch_digest(batch, &digest, ERR));
    return digest;
}

void take_digests(perch_runtime *runtime, perch_loader_options options, uint64_t *out)
{
    perch_loader *loader;
    options.size = sizeof options;
    assert_ok(perch_loader_open(runtime, &options, &loader, ERR));
    for (int64_t i = 0; i < options.batches; i++) {
        perch_batch *batch;
        assert_ok(perch_loader_next(loader, &batch, ERR));
        assert_non_null(batch);
        out[i] = digest_of(batch);
        perch_batch_release(batch, NULL);
    }
    perch_loader_close(loader);
}

perch_batch *sample_roots(perch_runtime *runtime, perch_array roots, perch_key key)
{
    const perch_sample_request request = {sizeof request, NULL, roots.data, roots.shape[0], key};
    perch_batch *batch;
    assert_ok(perch_sample(runtime, &request, &batch, ERR));
    return batch;
}

const int64_t *ids_of(const perch_batch *batch, const char *name)
{
    const perch_array *array = perch_batch_array(batch, NULL, name);
    assert_non_null(array);
    return array->data;
}

void assert_ids(const perch_array *found, perch_array expected)
{
    assert_non_null(found);
    assert_int_equal(found->dtype, PERCH_I64);
    assert_int_equal(array_bytes(found), array_bytes(&expected));
    for (size_t i = 0; i < array_bytes(found) / sizeof(int64_t); i++)
        assert_int_equal(((const int64_t *)found->data)[i], ((const int64_t *)expected.data)[i]);
}

const json_t *parsed(char *text)
{
    static json_t *kept[16];
    static size_t count;
    json_t **place = &kept[count++ % COUNT_OF(kept)];
    json_decref(*place);
    assert_ok(json_adopt(text, place, ERR));
    return *place;
}

const json_t *json_at(const json_t *root, const char *path)
{
    for (const char *key = path; *key; key += *key == '.') {
        const char *name = text_of("%.*s", (int)strcspn(key, "."), key);
        root = json_is_array(root) ? json_array_get(root, strtoul(name, NULL, 10))
                                   : json_object_get(root, name);
        if (!root)
            print_error("the report has no %s\n", path);
        assert_non_null(root);
        key += strlen(name);
    }
    return root;
}

double number_in(const json_t *root, const char *path)
{
    assert_true(json_is_number(json_at(root, path)));
    return json_number_value(json_at(root, path));
}

const char *text_in(const json_t *root, const char *path)
{
    assert_true(json_is_string(json_at(root, path)));
    return json_string_value(json_at(root, path));
}

perch_status try_plan(const char *yaml, perch_plan_options options, const json_t **report)
{
    perch_job *job = job_of(yaml);
    char *text;
    options.size = sizeof options;
    const perch_status status = perch_plan(job, &options, recorder(), &text, ERR);
    perch_job_free(job);
    const json_t *result = status == PERCH_OK ? parsed(text) : NULL;
    if (report)
        *report = result;
    return status;
}

const json_t *plan_of(const char *yaml, const char *machine)
{
    const json_t *report;
    assert_ok(try_plan(yaml, (perch_plan_options){.machine = machine}, &report));
    return report;
}

const json_t *entry_named(const json_t *list, const char *key, const char *name)
{
    size_t i = 0;
    while (i < json_array_size(list) &&
           strcmp(json_text_at(json_array_get(list, i), key), name) != 0)
        i++;
    assert_non_null(json_array_get(list, i));
    return json_array_get(list, i);
}

static char logged[16384];

static void record(void *context, perch_log_level level, const char *message)
{
    (void)context;
    const size_t used = strlen(logged);
    snprintf(logged + used, sizeof logged - used, "%s%s\n",
             level == PERCH_LOG_WARNING ? "warning: " : "", message);
}

const perch_observer *recorder(void)
{
    static const perch_observer observer = {sizeof observer, NULL, record};
    logged[0] = '\0';
    return &observer;
}

const char *recorded(void)
{
    return logged;
}
