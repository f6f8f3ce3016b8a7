/* The stages of `perch bench` that take the whole graph, where a "batch" is one pass over it. */
#include "cli/bench/measurement.h"

#include "base/clock.h"
#include "base/mix.h"
#include "base/observer.h"
#include "trainer/run/whole_job.h"

typedef perch_status (*pass_function)(void *context, perch_error *err);

static perch_status time_passes(const whole_request *asked, pass_function run, void *context,
                                rank_group *peers, measurement *own, perch_error *err)
{
    enum { USUAL_PASSES = 5 };
    const int64_t passes = asked->passes ? asked->passes : USUAL_PASSES;
    TRY(run(context, err));
    TRY(group_wait(peers, err));
    const double began = clock_seconds();
    for (int64_t done = 0; done < passes; done++) {
        TRY(run(context, err));
        TRY(report_progress(asked->observer, own->stage, done + 1, passes, err));
    }
    own->seconds = clock_seconds() - began;
    own->batches = peers->rank == 0 ? passes : 0;
    own->nodes *= own->batches;
    own->edges *= own->batches;
    return PERCH_OK;
}

static perch_status report_with_graph(const measurement *own, rank_group *peers,
                                      const perch_graph *graph, json_t **report, perch_error *err)
{
    char *text;
    json_auto_t *facts = NULL;
    TRY(perch_graph_report(graph, &text, err));
    TRY(json_adopt(text, &facts, err));
    const double ordering = json_number_at(json_object_get(facts, "seconds"), "ordering");
    TRY(bench_report(own, peers, report, err));
    json_put(report, "ordering_seconds", json_real(ordering));
    return *report ? PERCH_OK : fail_memory(err, "a report");
}

static perch_status take_step(void *context, perch_error *err)
{
    return trainer_step(context, NULL, &(loss_totals){0}, err);
}

perch_status bench_whole_training(const whole_request *asked, trainer *learner, json_t **report,
                                  perch_error *err)
{
    measurement own = {.stage = "train",
                       .startup_seconds = clock_seconds() - asked->opened_at,
                       .edges = learner->graph.edge_count};
    for (size_t type = 0; type < learner->graph.type_count; type++)
        own.nodes += learner->graph.types[type].count;
    TRY(time_passes(asked, take_step, learner, &learner->ranks, &own, err));
    return report_with_graph(&own, &learner->ranks, learner->whole, report, err);
}

typedef struct averaging {
    perch_runtime *runtime;
    perch_graph *graph;
    perch_aggregation how;
    buffer rows;
    buffer out;
} averaging;

static perch_status average(void *context, perch_error *err)
{
    averaging *job = context;
    return perch_graph_forward(job->graph, &job->how, job->out.data, NULL, err);
}

static perch_status open_graph(averaging *job, const whole_request *asked, perch_job *settings,
                               const train_settings *training, perch_error *err)
{
    TRY(keep_nothing_for_batches(settings, 1, err));
    TRY(perch_job_set(settings, "loader", "{tables: [], omit: []}", err));
    if (!training->job.needs_gpu)
        TRY(perch_job_set(settings, "device", "cpu", err));
    TRY(check_whole_device(training, err));
    TRY(perch_open(settings, NULL, asked->observer, &job->runtime, err));
    const train_mode usual = training->job.needs_gpu ? TENSOR : SAR;
    perch_graph_options options = whole_graph_options(
        training, trains_whole(training) ? training->mode : usual, job->runtime);
    options.self_loops = false;
    options.keep_order = asked->keep_order;
    return perch_graph_open(job->runtime, &options, &job->graph, err);
}

/* Seeded rows for the sources of the first edge type. */
static perch_status make_rows(averaging *job, int64_t width, measurement *own, perch_error *err)
{
    const perch_dataset *dataset = perch_runtime_dataset(job->runtime);
    perch_type_info edges = {sizeof edges};
    perch_type_info from = {sizeof from};
    perch_type_info to = {sizeof to};
    if (perch_dataset_get_type(dataset, true, 0, &edges, NULL) != PERCH_OK)
        return fail(err, PERCH_EINVAL, "there is nothing to aggregate: the dataset has no edges");
    TRY(perch_dataset_get_type(dataset, false, edges.from, &from, err));
    TRY(perch_dataset_get_type(dataset, false, edges.to, &to, err));
    perch_array sources;
    perch_array destinations;
    TRY(perch_graph_nodes(job->graph, from.name, &sources, err));
    TRY(perch_graph_nodes(job->graph, to.name, &destinations, err));
    const uint64_t row_bytes = (uint64_t)width * sizeof(float);
    TRY(buffer_reserve(&job->rows, size_mul(sources.shape[0], row_bytes), "the rows", err));
    TRY(buffer_reserve(&job->out, size_mul(destinations.shape[0], row_bytes), "the rows", err));
    for (int64_t i = 0; i < sources.shape[0] * width; i++)
        ((float *)job->rows.data)[i] = (float)mix_unit(mix(0, (uint64_t)i));
    job->how = (perch_aggregation){sizeof job->how, edges.name, PERCH_MEAN,
                                   .rows = rows_view(&job->rows, sources.shape[0], width)};
    own->edges = edges.count;
    own->nodes = to.count;
    return PERCH_OK;
}

static perch_status measure(averaging *job, const whole_request *asked, perch_job *settings,
                            const train_settings *training, json_t **report, perch_error *err)
{
    TRY(open_graph(job, asked, settings, training, err));
    rank_group peers = rank_group_of(job->runtime);
    measurement own = {.stage = "aggregate",
                       .startup_seconds = clock_seconds() - asked->opened_at,
                       .gpus = training->job.needs_gpu};
    TRY(make_rows(job, asked->width, &own, err));
    TRY(time_passes(asked, average, job, &peers, &own, err));
    return report_with_graph(&own, &peers, job->graph, report, err);
}

perch_status bench_aggregation(const whole_request *asked, perch_job *job, json_t **report,
                               perch_error *err)
{
    averaging run = {0};
    train_settings training;
    perch_status status = train_settings_read(job, &training, err);
    if (status == PERCH_OK)
        status = measure(&run, asked, job, &training, report, err);
    abandon_on_failure(run.runtime, status, err);
    buffer_free(&run.rows);
    buffer_free(&run.out);
    perch_graph_close(run.graph);
    perch_close(run.runtime);
    train_settings_free(&training);
    return status;
}
