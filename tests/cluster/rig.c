#include "tests/cluster/rig.h"

#include "base/mix.h"
#include "dataset/partition/write.h"
#include "kernels/draw.h"

#include <stdlib.h>

size_t scattered_owner(size_t type, int64_t node, size_t parts)
{
    return mix(type + 1, (uint64_t)node) % parts;
}

const char *scatter(perch_dataset *whole, size_t parts, const char *folder)
{
    const uint8_t **owners = test_memory(whole->node_type_count, sizeof *owners);
    for (size_t type = 0; type < whole->node_type_count; type++) {
        uint8_t *of_type = test_memory(whole->nodes[type].count, 1);
        for (int64_t node = 0; node < whole->nodes[type].count; node++)
            of_type[node] = (uint8_t)scattered_owner(type, node, parts);
        owners[type] = of_type;
    }
    assert_ok(partition_write(whole, owners, parts, folder, NULL, NULL, ERR));
    perch_dataset_close(whole);
    return folder;
}

perch_dataset *open_folder(const char *folder)
{
    perch_dataset *dataset;
    assert_ok(perch_dataset_open(folder, &dataset, ERR));
    return dataset;
}

perch_status try_open_on(const perch_group *group, const char *yaml, perch_dataset *dataset,
                         perch_runtime **out)
{
    perch_job *job = job_of(yaml);
    assert_ok(perch_job_set_group(job, group, ERR));
    const perch_status status = perch_open(job, dataset, recorder(), out, ERR);
    perch_job_free(job);
    perch_dataset_close(dataset);
    return status;
}

perch_runtime *open_on(const perch_group *group, const char *yaml, perch_dataset *dataset)
{
    perch_runtime *runtime;
    const perch_status status = try_open_on(group, yaml, dataset, &runtime);
    if (status != PERCH_OK)
        print_error("%s\n", yaml);
    assert_ok(status);
    return runtime;
}

const json_t *report_of(const perch_runtime *runtime)
{
    char *text;
    assert_ok(perch_runtime_report(runtime, &text, ERR));
    return parsed(text);
}

const json_t *report_of_loader(perch_loader *loader)
{
    char *text;
    assert_ok(perch_loader_report(loader, &text, ERR));
    return parsed(text);
}

double bytes_from(const json_t *report, const char *of, const char *memory)
{
    double total = 0;
    const char *name;
    json_t *source;
    json_object_foreach((json_t *)json_at(json_at(report, "traffic"), of), name, source)
    {
        total += json_number_at(source, memory);
    }
    return total;
}

perch_status gather_all(perch_runtime *runtime, const test_graph *graph)
{
    const size_t row_bytes = (size_t)graph->width * sizeof(float);
    int64_t *ids = calloc((size_t)graph->nodes, sizeof *ids);
    float *rows = calloc((size_t)graph->nodes, row_bytes);
    assert_true(ids && rows);
    for (int64_t i = 0; i < graph->nodes; i++)
        ids[i] = shuffled_index(1, i, graph->nodes);
    const perch_status status =
        perch_gather(runtime, "x", ids, graph->nodes, rows, (size_t)graph->nodes * row_bytes, ERR);
    for (int64_t i = 0; status == PERCH_OK && i < graph->nodes; i++)
        assert_true(memcmp(rows + i * graph->width, graph->x + ids[i] * graph->width, row_bytes) ==
                    0);
    free(ids);
    free(rows);
    return status;
}

perch_dataset *wrap_range(const test_graph *graph, int64_t first, int64_t end)
{
    perch_dataset *dataset;
    const perch_array rows =
        matrix_of(PERCH_F32, graph->x + first * graph->width, end - first, graph->width);
    assert_ok(perch_dataset_create(&dataset, ERR));
    assert_ok(perch_dataset_add_nodes(dataset, NULL, graph->nodes, ERR));
    assert_ok(perch_dataset_add_range(dataset, NULL, "x", &rows, ERR));
    return dataset;
}
