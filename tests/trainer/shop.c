#include "tests/trainer/shop.h"

#include "base/mix.h"
#include "base/names.h"
#include "trainer/run/train.h"

#include <math.h>

static const char *const type_names[] = {"user", "item", "tag"};
static const size_t ends_of[3][2] = {{0, 1}, {1, 2}, {0, 0}};
static const int64_t widths[] = {USER_WIDTH, ITEM_WIDTH};

static int64_t *draw_edges(const shop *graph, size_t relation)
{
    int64_t *index = test_memory(2 * graph->edges, sizeof *index);
    const uint64_t sources = (uint64_t)graph->counts[ends_of[relation][0]];
    const uint64_t destinations = (uint64_t)graph->counts[ends_of[relation][1]];
    for (int64_t e = 0; e < graph->edges; e++) {
        const uint64_t stream = mix(relation, (uint64_t)e);
        const uint64_t source = mix_below(mix(stream, 0), sources);
        const uint64_t any = mix_below(mix(stream, 1), destinations);
        index[e] = (int64_t)source;
        index[graph->edges + e] = (int64_t)(e % 20 ? any - any % TASTES + source % TASTES : any);
    }
    return index;
}

shop make_shop(int64_t users)
{
    shop graph = {.counts = {users, users / 2 / TASTES * TASTES, 2 * TASTES}, .edges = 4 * users};
    assert_int_equal(users % TASTES, 0);
    for (size_t relation = 0; relation < 3; relation++)
        graph.index[relation] = draw_edges(&graph, relation);
    for (size_t type = 0; type < 2; type++) {
        const int64_t width = widths[type];
        graph.features[type] = test_memory(graph.counts[type] * width, sizeof(float));
        for (int64_t i = 0; i < graph.counts[type] * width; i++)
            graph.features[type][i] = (float)(mix_unit(mix(7 + type, (uint64_t)i)) - 0.5) +
                                      (float)(type == 1 && i % width == i / width % TASTES);
    }
    graph.labels = test_memory(graph.edges, sizeof(int64_t));
    graph.numbers = test_memory(graph.edges, sizeof(int64_t));
    graph.weights = test_memory(graph.edges, sizeof(float));
    for (int64_t i = 0; i < graph.edges; i++) {
        graph.labels[i] = i % TASTES;
        graph.numbers[i] = i;
        graph.weights[i] = (float)(1 + i % 4);
    }
    return graph;
}

static void add_table(perch_dataset *dataset, const char *type, const char *name, perch_array rows)
{
    assert_ok(perch_dataset_add_table(dataset, type, name, &rows, ERR));
}

static void add_splits(perch_dataset *dataset, const char *type, const int64_t *ids, int64_t count)
{
    static const char *const names[] = {"train", "valid", "test"};
    const int64_t starts[] = {0, count * 3 / 5, count * 4 / 5, count};
    for (size_t i = 0; i < 3; i++) {
        const perch_array split = vector_of(PERCH_I64, ids + starts[i], starts[i + 1] - starts[i]);
        assert_ok(perch_dataset_add_split(dataset, type, names[i], &split, ERR));
    }
}

perch_dataset *wrap_shop(const shop *graph)
{
    static const char *const relations[] = {"buys", "has", "follows"};
    perch_dataset *dataset;
    assert_ok(perch_dataset_create(&dataset, ERR));
    for (size_t type = 0; type < 3; type++)
        assert_ok(perch_dataset_add_nodes(dataset, type_names[type], graph->counts[type], ERR));
    for (size_t i = 0; i < 3; i++) {
        const perch_relation relation = {relations[i], type_names[ends_of[i][0]],
                                         type_names[ends_of[i][1]]};
        const perch_array index = matrix_of(PERCH_I64, graph->index[i], 2, graph->edges);
        assert_ok(perch_dataset_add_edges(dataset, &relation, &index, i < 2, ERR));
    }
    for (size_t type = 0; type < 2; type++)
        add_table(dataset, type_names[type], "x",
                  matrix_of(PERCH_F32, graph->features[type], graph->counts[type], widths[type]));
    add_table(dataset, "user", "y", vector_of(PERCH_I64, graph->labels, graph->counts[0]));
    add_table(dataset, "buys", "time", vector_of(PERCH_I64, graph->numbers, graph->edges));
    add_table(dataset, "buys", "weight", vector_of(PERCH_F32, graph->weights, graph->edges));
    add_splits(dataset, "user", graph->numbers, graph->counts[0]);
    add_splits(dataset, "buys", graph->numbers, graph->edges);
    return dataset;
}

static void count_step(void *context, const char *task, int64_t done, int64_t total)
{
    (void)done, (void)total;
    int *left = context;
    *left -= *left > 0 && starts_with(task, "epoch");
}

static bool is_cancelled(void *context)
{
    return *(const int *)context == 0;
}

perch_status train_job_on(perch_job *job, perch_dataset *dataset, int steps, const json_t **report)
{
    int left = steps > 0 ? steps : -1;
    perch_observer observer = *recorder();
    observer.context = &left;
    observer.progress = count_step;
    observer.cancelled = is_cancelled;
    json_t *result = NULL;
    char *text;
    const perch_status status = train(job, dataset, NULL, &observer, &result, ERR);
    *report =
        status == PERCH_OK && json_finish(result, &text, ERR) == PERCH_OK ? parsed(text) : NULL;
    return status;
}

perch_status train_on(const char *yaml, perch_dataset *dataset, int steps, const json_t **report)
{
    perch_job *job = job_of(yaml);
    const perch_status status = train_job_on(job, dataset, steps, report);
    perch_job_free(job);
    perch_dataset_close(dataset);
    return status;
}

const char *course_of(const json_t *report)
{
    const char *text =
        text_of("%a %a %a", json_number_at(report, "test_accuracy"),
                json_number_at(report, "test_auc"), json_number_at(report, "test_mrr"));
    for (size_t i = 0; i < json_array_size(json_at(report, "epochs")); i++)
        text = text_of("%s %a %a", text, number_in(report, text_of("epochs.%zu.loss", i)),
                       json_number_value(json_at(report, text_of("epochs.%zu.valid_loss", i))));
    return text;
}

void open_trainer(trainer *self, perch_dataset *dataset, const char *yaml)
{
    perch_job *job = job_of(yaml);
    assert_ok(trainer_open(self, job, dataset, NULL, NULL, ERR));
    perch_dataset_close(dataset);
    perch_job_free(job);
    /* Biases start at zero, which would put every isolated node on ReLU's corner. */
    float *weights = model_values(&self->net, WEIGHTS);
    for (size_t i = 0; i < self->net.size; i++)
        weights[i] += 0.05F * sinf((float)i);
}

perch_batch *first_batch(const trainer *self, const char *split)
{
    perch_batch *batch;
    const perch_sample_request request = {.size = sizeof request, .split = split};
    assert_ok(perch_sample(self->runtime, &request, &batch, ERR));
    return batch;
}
