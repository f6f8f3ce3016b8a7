/* Times a real loader, with every CPU busy, on a made-up graph that is far larger than the caches.
 */
#include "runtime/tools/probe.h"

#include "base/mix.h"
#include "base/observer.h"
#include "base/pages.h"

#include <perch/loader.h>

#include <math.h>
#include <string.h>

enum {
    MOST_NODES = 1 << 21,
    DEGREE = 48,
    NARROW_BYTES = 8,
    WIDE_BYTES = 400,
    BATCHES_PER_CPU = 16
};

typedef struct test_graph {
    int64_t nodes;
    buffer offsets;
    buffer sources;
    buffer rows; /* both tables */
    perch_dataset *dataset;
} test_graph;

/* Seconds summed over workers, and what was done in them. */
typedef struct timing {
    double sample_seconds;
    double gather_seconds;
    double sampled; /* lists read and edges drawn, which the cost model prices alike */
    double rows;
} timing;

typedef struct loading {
    perch_job *job;
    perch_runtime *runtime;
    perch_loader *loader;
} loading;

static void draw_graph(const test_graph *graph)
{
    const uint64_t scatter = 2654435761U; /* odd, so it permutes a power of two */
    for (int64_t v = 0; v <= graph->nodes; v++)
        ((int64_t *)graph->offsets.data)[v] = v * DEGREE;
    for (uint64_t i = 0; i < (uint64_t)graph->nodes * DEGREE; i++) {
        const double unit = mix_unit(mix(0, i)); /* squared, for hubs like those of real graphs */
        const uint64_t rank = (uint64_t)(unit * unit * (double)graph->nodes);
        ((uint32_t *)graph->sources.data)[i] = (uint32_t)(rank * scatter % (uint64_t)graph->nodes);
    }
}

static perch_status make_test_graph(test_graph *graph, const machine *host, perch_error *err)
{
    int64_t nodes = MOST_NODES;
    while (nodes > 1024 && (uint64_t)nodes * (WIDE_BYTES + 4 * DEGREE) > host->free_bytes / 4)
        nodes /= 2;
    graph->nodes = nodes;
    TRY(buffer_reserve(&graph->offsets, (nodes + 1) * sizeof(int64_t), "probing", err));
    TRY(buffer_reserve(&graph->sources, nodes * DEGREE * sizeof(uint32_t), "probing", err));
    TRY(buffer_reserve(&graph->rows, nodes * WIDE_BYTES, "probing", err));
    memset(graph->rows.data, 1, (size_t)nodes * WIDE_BYTES);
    draw_graph(graph);

    const perch_array offsets = {graph->offsets.data, PERCH_I64, 1, {nodes + 1}};
    const perch_array sources = {graph->sources.data, PERCH_U32, 1, {nodes * DEGREE}};
    const perch_array narrow = {graph->rows.data, PERCH_U8, 2, {nodes, NARROW_BYTES}};
    const perch_array wide = {graph->rows.data, PERCH_U8, 2, {nodes, WIDE_BYTES}};
    TRY(perch_dataset_create(&graph->dataset, err));
    TRY(perch_dataset_add_nodes(graph->dataset, NULL, nodes, err));
    TRY(perch_dataset_add_csc(graph->dataset, NULL, &offsets, &sources, err));
    TRY(perch_dataset_add_table(graph->dataset, NULL, "narrow", &narrow, err));
    return perch_dataset_add_table(graph->dataset, NULL, "wide", &wide, err);
}

/* Takes `batches`, and gives the loader's totals since it started. */
static perch_status advance(perch_loader *loader, int64_t batches, const perch_observer *observer,
                            timing *out, perch_error *err)
{
    double sampled = 0;
    double rows = 0;
    for (int64_t i = 0; i < batches; i++) {
        perch_batch *batch;
        TRY(perch_loader_next(loader, &batch, err));
        const int64_t *per_hop = perch_batch_array(batch, NULL, "num_sampled_nodes")->data;
        sampled += (double)(perch_batch_array(batch, NULL, "edge_index")->shape[1] + per_hop[0] +
                            per_hop[1] + per_hop[2]);
        rows += (double)perch_batch_array(batch, NULL, "n_id")->shape[0];
        perch_batch_release(batch, NULL);
        TRY(report_progress(observer, "probing CPUs", i + 1, batches, err));
    }
    char *text;
    json_t *report;
    TRY(perch_loader_report(loader, &text, err));
    TRY(json_adopt(text, &report, err));
    const json_t *seconds = json_object_get(report, "seconds");
    const double made = json_number_at(report, "batches") / (double)batches;
    *out = (timing){json_number_at(seconds, "sample"), json_number_at(seconds, "gather"),
                    sampled * made, rows * made};
    json_decref(report);
    return PERCH_OK;
}

static perch_status time_loader(const machine *host, const test_graph *graph, const char *table,
                                const perch_observer *observer, loading *run, timing *out,
                                perch_error *err)
{
    TRY(perch_job_create(&run->job, err));
    TRY(perch_job_set(run->job, "policy", "file", err));
    TRY(perch_job_set(run->job, "device", "cpu", err));
    TRY(perch_job_set(run->job, "loader", "{roots: all, fanout: [15, 10, 5], batch_size: 512}",
                      err));
    TRY(perch_job_set(run->job, "loader.tables", table, err));
    TRY(perch_open(run->job, graph->dataset, NULL, &run->runtime, err));
    TRY(perch_loader_open(run->runtime, NULL, &run->loader, err));
    timing warm;
    TRY(advance(run->loader, 3 * (int64_t)host->cpu_count + 3, observer, &warm, err));
    TRY(advance(run->loader, BATCHES_PER_CPU * (int64_t)host->cpu_count, observer, out, err));
    *out = (timing){out->sample_seconds - warm.sample_seconds,
                    out->gather_seconds - warm.gather_seconds, out->sampled - warm.sampled,
                    out->rows - warm.rows};
    return PERCH_OK;
}

static perch_status time_table(const machine *host, const test_graph *graph, const char *table,
                               const perch_observer *observer, timing *out, perch_error *err)
{
    loading run = {0};
    const perch_status status = time_loader(host, graph, table, observer, &run, out, err);
    perch_loader_close(run.loader);
    perch_close(run.runtime);
    perch_job_free(run.job);
    return status;
}

/* Two widths tell the cost of finding a row from that of copying it. */
static perch_status find_rates(machine *host, test_graph *graph, const perch_observer *observer,
                               perch_error *err)
{
    timing narrow;
    timing wide;
    TRY(make_test_graph(graph, host, err));
    TRY(time_table(host, graph, "narrow", observer, &narrow, err));
    TRY(time_table(host, graph, "wide", observer, &wide, err));
    const double per_wide_row = wide.gather_seconds / wide.rows;
    const double per_row = fmin(narrow.gather_seconds / narrow.rows, per_wide_row / 2);
    host->rates.cpu_edges = measured(wide.sampled / wide.sample_seconds);
    host->rates.cpu_rows = measured(1 / per_row);
    host->rates.cpu_bytes = measured(WIDE_BYTES / (per_wide_row - per_row));
    return PERCH_OK;
}

perch_status probe_cpus(machine *host, const perch_observer *observer, perch_error *err)
{
    test_graph graph = {0};
    const perch_status status = find_rates(host, &graph, observer, err);
    perch_dataset_close(graph.dataset);
    buffer_free(&graph.offsets);
    buffer_free(&graph.sources);
    buffer_free(&graph.rows);
    return status;
}
