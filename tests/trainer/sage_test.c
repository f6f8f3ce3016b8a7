/* GraphSAGE, dropout and Adam, against their definitions. */
#include "tests/trainer/shop.h"

#include "base/names.h"
#include "trainer/eval/evaluate.h"
#include "trainer/model/pass.h"
#include "trainer/tasks/links.h"

#include <math.h>

static backend cpu = {&cpu_operations};

/* One layer over the whole edge list, in doubles. */
static double *plain_layer(const test_graph *graph, const double *in, const sublayer_shape *part,
                           const float *weights, bool last)
{
    const sublayer_shape shape = {.inputs = part->inputs / 2, .outputs = part->outputs};
    double *out = test_memory(graph->nodes * shape.outputs, sizeof *out);
    double *degrees = test_memory(graph->nodes, sizeof *degrees);
    for (int64_t e = 0; e < graph->edges; e++)
        degrees[graph->index[graph->edges + e]]++;
    for (int64_t o = 0; o < shape.outputs; o++)
        for (int64_t i = 0; i < shape.inputs; i++) {
            for (int64_t e = 0; e < graph->edges; e++) {
                const int64_t v = graph->index[graph->edges + e];
                out[v * shape.outputs + o] += in[graph->index[e] * shape.inputs + i] *
                                              weights[i * shape.outputs + o] / degrees[v];
            }
            for (int64_t v = 0; v < graph->nodes; v++)
                out[v * shape.outputs + o] +=
                    in[v * shape.inputs + i] * weights[(shape.inputs + i) * shape.outputs + o];
        }
    for (int64_t i = 0; i < graph->nodes * shape.outputs; i++) {
        out[i] += weights[2 * shape.inputs * shape.outputs + i % shape.outputs];
        out[i] = last ? out[i] : fmax(0, out[i]);
    }
    return out;
}

static double exact_loss(trainer *self, const int64_t *nodes, int64_t count)
{
    held_out split = {.type = self->graph.root_type, count, vector_of(PERCH_I64, nodes, count)};
    evaluation job = {self, &split, WEIGHTS};
    assert_ok(classify_layerwise(&job, ERR));
    held_out_free(&split);
    return job.total.loss;
}

TEST(evaluation_is_the_exact_forward_pass)
{
    const test_graph graph = random_graph(8, 1500, 5000, 5);
    trainer self;
    open_trainer(&self, wrap_graph(&graph), "{loader: {fanout: [1, 1, 1]}, train: {hidden: 7}}");
    double *values = test_memory(graph.nodes * graph.width, sizeof *values);
    for (int64_t i = 0; i < graph.nodes * graph.width; i++)
        values[i] = graph.x[i];
    for (int64_t i = 0; i < 3; i++)
        values = plain_layer(&graph, values, self.net.layers[i].shapes,
                             model_values(&self.net, WEIGHTS) + self.net.layers[i].shapes->start,
                             i == 2);

    const int64_t counts[] = {3, graph.train_count};
    for (size_t trial = 0; trial < COUNT_OF(counts); trial++) {
        double expected = 0;
        for (int64_t i = 0; i < counts[trial]; i++) {
            const double *logits = values + 3 * graph.train[i];
            expected += log(exp(logits[0]) + exp(logits[1]) + exp(logits[2])) -
                        logits[graph.y[graph.train[i]]];
        }
        assert_near(exact_loss(&self, graph.train, counts[trial]), expected, 1e-5 * expected);
    }
    trainer_close(&self);
}

/* The definition, straight from the edge lists. Types and relations are numbered as in a shop. */
typedef struct definition {
    const shop *graph;
    const trainer *self;
    double *rows[3]; /* by type: the latest layer's */
} definition;

/* Adds the mean of the neighbours' rows to each node's `out`, of `stride` columns. */
static void add_means(const definition *net, const edge_kind *relation, int64_t width, double *out,
                      int64_t stride)
{
    const int64_t edges = net->graph->edges;
    const bool reversed = starts_with(relation->name, "rev_");
    const int64_t *index =
        net->graph
            ->index[ends_with(relation->name, "buys") ? 0
                                                      : 1 + ends_with(relation->name, "follows")];
    const int64_t *sources = index + (reversed ? edges : 0);
    const int64_t *destinations = index + (reversed ? 0 : edges);
    double *degrees = test_memory(net->graph->counts[relation->to], sizeof *degrees);
    for (int64_t e = 0; e < edges; e++)
        degrees[destinations[e]]++;
    for (int64_t e = 0; e < edges; e++)
        for (int64_t i = 0; i < width; i++)
            out[destinations[e] * stride + i] +=
                net->rows[relation->from][sources[e] * width + i] / degrees[destinations[e]];
}

static double *defined_part(const definition *net, const sublayer_shape *shape, bool last)
{
    const int64_t count = net->graph->counts[shape->type];
    const float *weights = model_values(&net->self->net, WEIGHTS) + shape->start;
    double *joined = test_memory(count * shape->inputs, sizeof *joined);
    for (const term *each = shape->terms; each < shape->terms + shape->term_count; each++) {
        if (each->relation)
            add_means(net, each->relation, each->width, joined + each->first_row, shape->inputs);
        for (int64_t i = 0; !each->relation && i < count * each->width; i++)
            joined[i / each->width * shape->inputs + each->first_row + i % each->width] =
                net->rows[shape->type][i];
    }
    double *out = test_memory(count * shape->outputs, sizeof *out);
    for (int64_t i = 0; i < count * shape->outputs; i++) {
        const int64_t column = i % shape->outputs;
        out[i] = weights[shape->inputs * shape->outputs + column];
        for (int64_t k = 0; k < shape->inputs; k++)
            out[i] += joined[i / shape->outputs * shape->inputs + k] *
                      weights[k * shape->outputs + column];
        out[i] = last ? out[i] : fmax(0, out[i]);
    }
    return out;
}

static const double *defined_logits(const shop *graph, const trainer *self)
{
    definition net = {graph, self, {0}};
    for (size_t type = 0; type < 3; type++) {
        const int64_t size = graph->counts[type] * (type ? ITEM_WIDTH : USER_WIDTH);
        net.rows[type] = test_memory(size, sizeof(double));
        for (int64_t i = 0; type < 2 && i < size; i++)
            net.rows[type][i] = graph->features[type][i];
    }
    add_means(&net, &(edge_kind){.name = "has", .from = 1, .to = 2}, ITEM_WIDTH, net.rows[2],
              ITEM_WIDTH);
    for (int64_t i = 0; i < self->net.layer_count; i++) {
        const definition before = net;
        for (size_t part = 0; part < self->net.layers[i].count; part++) {
            const sublayer_shape *shape = &self->net.layers[i].shapes[part];
            net.rows[shape->type] = defined_part(&before, shape, i + 1 == self->net.layer_count);
        }
    }
    return net.rows[0];
}

TEST(with_every_neighbour_a_typed_batch_and_exact_evaluation_are_the_definition)
{
    static const char *const kinds[] = {"expand: new", "expand: all", "subgraph: induced"};
    const shop graph = make_shop(1200);
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        trainer self;
        open_trainer(
            &self, wrap_shop(&graph),
            text_of("{loader: {fanout: [-1, -1, -1], %s}, train: {hidden: 5}}", kinds[kind]));
        assert_int_equal(self.net.layers[0].count, 3);
        assert_int_equal(self.net.layers[0].shapes[1].inputs, USER_WIDTH + 2 * ITEM_WIDTH);
        const double *logits = defined_logits(&graph, &self);
        perch_batch *batch = first_batch(&self, "train");
        const int64_t *roots = global_ids(batch, root_kind(&self));
        assert_ok(forward_pass(&(model_pass){&self, batch}, ERR));
        const sublayer *last = output_layer(&self);
        double loss = 0;
        for (int64_t row = 0; row < last->rows; row++) {
            const double *own = logits + TASTES * roots[row];
            for (int64_t i = 0; i < TASTES; i++)
                assert_near(rows_at(&last->out, row, TASTES)[i], own[i], 1e-4);
            loss += log(exp(own[0]) + exp(own[1]) + exp(own[2])) - own[roots[row] % TASTES];
        }
        if (self.graph.exact)
            assert_near(exact_loss(&self, roots, last->rows), loss, 1e-5 * loss);
        perch_batch_release(batch, NULL);
        trainer_close(&self);
    }
}

TEST(so_is_a_pass_over_the_whole_typed_graph)
{
    const shop graph = make_shop(600);
    trainer self;
    open_trainer(&self, wrap_shop(&graph), "train: {mode: full, hidden: 5}");
    const double *logits = defined_logits(&graph, &self);
    assert_ok(forward_pass(&(model_pass){&self}, ERR));
    for (int64_t i = 0; i < graph.counts[0] * TASTES; i++)
        assert_near(((const float *)output_layer(&self)->out.data)[i], logits[i], 1e-4);
    trainer_close(&self);
}

TEST(a_relation_that_is_never_drawn_has_no_weights)
{
    const shop graph = make_shop(60);
    trainer self;
    /* Items are first met in hop 0, so nothing could draw from their lists before hop 1. */
    open_trainer(&self, wrap_shop(&graph),
                 "loader: {fanout: {default: [2, 2], follows: [0, 2], rev_has: [2, 0]}}");
    const model_layer *layers = self.net.layers;
    assert_int_equal(layers[1].shapes[0].term_count, 2);
    assert_string_equal(layers[1].shapes[0].terms[0].relation->name, "rev_buys");
    assert_int_equal(layers[0].count, 2);
    assert_int_equal(layers[0].shapes[0].term_count, 2);
    assert_int_equal(layers[0].shapes[1].term_count, 2);
    assert_string_equal(layers[0].shapes[1].terms[0].relation->name, "buys");
    trainer_close(&self);
}

/* The score of the earliest test link, when only items have features. */
static float first_test_score(const shop *graph, const char *loader)
{
    trainer self;
    open_trainer(
        &self, wrap_shop(graph),
        text_of(
            "{loader: {fanout: [-1, -1], links: buys/train, shuffle: false, batch_size: 1, %s}, "
            "train: {hidden: 8, features: item/x}}",
            loader));
    perch_batch *batch = first_batch(&self, "test");
    assert_ok(forward_pass(&(model_pass){&self, batch}, ERR));
    assert_ok(normalise_outputs(&self, ERR));
    const link_batch pairs = read_pairs(&self, batch);
    float *scores = test_memory(pairs.links + pairs.negatives, sizeof *scores);
    self.compute.ops->loss->score_pairs(all_pairs(&self.compute, &pairs), &pairs, scores);
    perch_batch_release(batch, NULL);
    trainer_close(&self);
    return scores[0];
}

TEST(stand_ins_for_features_show_no_held_out_or_later_edge)
{
    const shop graph = make_shop(60);
    const shop changed = make_shop(60);
    const int64_t link = graph.edges * 4 / 5;
    /* The later links become copies of one held-out link in the one graph, and of another in the
     * other. */
    for (int64_t e = link + 1; e < graph.edges; e++)
        for (int64_t end = 0; end < 2; end++) {
            graph.index[0][end * graph.edges + e] = graph.index[0][end * graph.edges + link - 1];
            changed.index[0][end * graph.edges + e] = graph.index[0][end * graph.edges + link];
        }
    assert_near(first_test_score(&changed, "expand: new"), first_test_score(&graph, "expand: new"),
                0);
    assert_near(first_test_score(&changed, "time: time"), first_test_score(&graph, "time: time"),
                0);
    const char *leaky = "hold_out: [], exclude_links: false";
    assert_true(first_test_score(&changed, leaky) != first_test_score(&graph, leaky));
}

TEST(dropout_keeps_its_share_and_follows_the_node_and_not_the_row)
{
    enum { WIDTH = 10000 };
    float *values = test_memory(3 * WIDTH, sizeof *values);
    for (size_t i = 0; i < 3 * WIDTH; i++)
        values[i] = 1;
    cpu.ops->activation->drop_out(tile_of(&cpu, 3), WIDTH, &(dropout){0.25, 99, IDS(5, 6, 5)},
                                  values, values);
    double sum = 0;
    for (size_t i = 0; i < WIDTH; i++) {
        assert_true(values[i] == 0 || values[i] == 4.0F / 3);
        sum += values[i];
    }
    assert_near(sum / WIDTH, 1, 0.02);
    assert_memory_equal(values, values + 2 * WIDTH, WIDTH * sizeof *values);
    assert_memory_not_equal(values, values + WIDTH, WIDTH * sizeof *values);
}

TEST(adam_takes_the_textbook_steps)
{
    const train_settings settings = {
        .model = architectures, .layers = 1, .decayed_layers = 1, .lr = 0.1, .weight_decay = 0.5};
    model net;
    const graph_schema graph = {.types = &(node_kind){.width = 1}, .type_count = 1};
    assert_ok(model_init(&net, &cpu, &settings, &graph, 1, ERR));
    double weight = model_values(&net, WEIGHTS)[0];
    double first = 0;
    double second = 0;
    for (int step = 1; step <= 3; step++) {
        const double slope = step + 0.5 * weight;
        first = 0.9 * first + 0.1 * slope;
        second = 0.999 * second + 0.001 * slope * slope;
        weight -=
            0.1 * first / (1 - pow(0.9, step)) / (sqrt(second / (1 - pow(0.999, step))) + 1e-8);
        model_values(&net, GRADIENT)[0] = (float)step;
        model_update(&net);
        assert_near(model_values(&net, WEIGHTS)[0], weight, 1e-5);
    }
    model_free(&net);
}

TEST(only_the_decayed_layers_decay)
{
    const train_settings settings = {.model = architectures,
                                     .layers = 2,
                                     .hidden = 1,
                                     .decayed_layers = 1,
                                     .lr = 0.1,
                                     .weight_decay = 1};
    const graph_schema graph = {.types = &(node_kind){.width = 1}, .type_count = 1};
    model net;
    assert_ok(model_init(&net, &cpu, &settings, &graph, 1, ERR));
    const float *weights = model_values(&net, WEIGHTS);
    const float before[] = {weights[0], weights[net.layers[1].shapes->start]};
    model_update(&net);
    assert_near(weights[0], before[0] - copysign(0.1, before[0]), 1e-5);
    assert_near(weights[net.layers[1].shapes->start], before[1], 0);
    model_free(&net);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(evaluation_is_the_exact_forward_pass),
        cmocka_unit_test(
            with_every_neighbour_a_typed_batch_and_exact_evaluation_are_the_definition),
        cmocka_unit_test(so_is_a_pass_over_the_whole_typed_graph),
        cmocka_unit_test(a_relation_that_is_never_drawn_has_no_weights),
        cmocka_unit_test(stand_ins_for_features_show_no_held_out_or_later_edge),
        cmocka_unit_test(dropout_keeps_its_share_and_follows_the_node_and_not_the_row),
        cmocka_unit_test(adam_takes_the_textbook_steps),
        cmocka_unit_test(only_the_decayed_layers_decay),
    };
    return run_tests_in_scratch(tests);
}
