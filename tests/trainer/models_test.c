/* GCN, GAT, normalisation and the decoupled form, against their definitions in doubles. */
#include "tests/trainer/shop.h"

#include "trainer/model/pass.h"

#include <math.h>

typedef struct grid {
    double *values;
    int64_t rows;
    int64_t width;
} grid;

static grid blank(int64_t rows, int64_t width)
{
    return (grid){test_memory(rows * width, sizeof(double)), rows, width};
}

static double *row_of(grid all, int64_t row)
{
    return all.values + row * all.width;
}

/* After the graph's own edges come the self-loops. */
static int64_t end_of(const test_graph *graph, int64_t edge, int end)
{
    return edge < graph->edges ? graph->index[end * graph->edges + edge] : edge - graph->edges;
}

static grid product(grid in, const float *weights, int64_t outputs)
{
    const grid out = blank(in.rows, outputs);
    for (int64_t i = 0; i < in.rows * outputs; i++)
        for (int64_t k = 0; k < in.width; k++)
            out.values[i] += row_of(in, i / outputs)[k] * weights[k * outputs + i % outputs];
    return out;
}

static double attention_to(const test_graph *graph, int64_t edge, grid z, const float *vectors,
                           int64_t first, int64_t count)
{
    double logit = 0;
    for (int end = SOURCES; end < ENDS; end++)
        for (int64_t i = first; i < first + count; i++)
            logit += row_of(z, end_of(graph, edge, end))[i] * vectors[end * z.width + i];
    return exp(logit > 0 ? logit : 0.2 * logit);
}

/* Each edge's share, by head. */
static grid shares_of(const test_graph *graph, perch_reduce kind, int64_t heads, grid z,
                      const float *vectors)
{
    const grid shares = blank(graph->edges + graph->nodes, heads);
    const grid totals = blank(graph->nodes, heads);
    const int64_t width = z.width / heads;
    for (int64_t i = 0; i < shares.rows * heads; i++) {
        shares.values[i] = kind == PERCH_ATTENTION ? attention_to(graph, i / heads, z, vectors,
                                                                  i % heads * width, width)
                                                   : 1;
        row_of(totals, end_of(graph, i / heads, DESTINATIONS))[i % heads] += shares.values[i];
    }
    for (int64_t i = 0; i < shares.rows * heads; i++) {
        const double total = row_of(totals, end_of(graph, i / heads, DESTINATIONS))[i % heads];
        shares.values[i] /= kind == PERCH_NORMALISED
                                ? sqrt(total * totals.values[end_of(graph, i, SOURCES)])
                                : total;
    }
    return shares;
}

static grid spread(const test_graph *graph, grid shares, grid in)
{
    const grid out = blank(in.rows, in.width);
    for (int64_t edge = 0; edge < shares.rows; edge++)
        for (int64_t i = 0; i < in.width; i++)
            row_of(out, end_of(graph, edge, DESTINATIONS))[i] +=
                row_of(shares, edge)[i * shares.width / in.width] *
                row_of(in, end_of(graph, edge, SOURCES))[i];
    return out;
}

static void normalise_column(grid all, int64_t column, double scale)
{
    double mean = 0;
    double variance = 0;
    for (int64_t row = 0; row < all.rows; row++)
        mean += row_of(all, row)[column] / (double)all.rows;
    for (int64_t row = 0; row < all.rows; row++)
        variance += pow(row_of(all, row)[column] - mean, 2) / (double)all.rows;
    for (int64_t row = 0; row < all.rows; row++)
        row_of(all, row)[column] =
            scale * (row_of(all, row)[column] - mean) / sqrt(variance + 1e-5);
}

static grid defined_layer(const test_graph *graph, const trainer *self, int64_t layer, grid in)
{
    const train_settings *settings = &self->settings;
    const bool is_last = layer + 1 == settings->layers;
    const float *weights =
        model_values(&self->net, WEIGHTS) + self->net.layers[layer].shapes->start;
    grid out = product(in, weights, is_last ? 3 : settings->hidden);
    const float *rest = weights + in.width * out.width;
    if (is_last || !settings->decoupled) {
        const bool attends = settings->model->reduce == PERCH_ATTENTION;
        const grid shares = shares_of(graph, settings->model->reduce,
                                      attends && !is_last ? settings->heads : 1, out, rest);
        for (int64_t hop = 0; hop < (settings->decoupled ? settings->layers : 1); hop++)
            out = spread(graph, shares, out);
        rest += attends ? 2 * out.width : 0;
    }
    for (int64_t i = 0; settings->batch_norm && !is_last && i < out.width; i++)
        normalise_column(out, i, rest[out.width + i]);
    for (int64_t i = 0; i < out.rows * out.width; i++) {
        out.values[i] += rest[i % out.width];
        if (!is_last && out.values[i] < 0)
            out.values[i] = settings->model->reduce == PERCH_ATTENTION ? expm1(out.values[i]) : 0;
    }
    return out;
}

static grid defined_logits(const test_graph *graph, const trainer *self)
{
    grid rows = blank(graph->nodes, graph->width);
    for (int64_t node = 0; node < graph->nodes; node++) {
        const float *given = graph->x + node * graph->width;
        double total = 0;
        for (int64_t i = 0; i < graph->width; i++)
            total += fabsf(given[i]);
        for (int64_t i = 0; i < graph->width; i++)
            row_of(rows, node)[i] = given[i] / (self->settings.normalise_inputs ? total : 1);
    }
    for (int64_t layer = 0; layer < self->settings.layers; layer++)
        rows = defined_layer(graph, self, layer, rows);
    return rows;
}

/* `loader` is NULL for a pass over the whole graph. */
static void check_model(const char *loader, const char *keys)
{
    const test_graph graph = random_graph(5, 700, 3000, 7);
    trainer self;
    open_trainer(&self, wrap_graph(&graph),
                 text_of("{loader: {%s}, train: {%s}}", loader ? loader : "", keys));
    perch_batch *batch = loader ? first_batch(&self, "train") : NULL;
    const grid expected = defined_logits(&graph, &self);
    /* With batch normalisation, this is the pass of training; norm_test.c has the other. */
    self.settings.dropout = 0;
    assert_ok(forward_pass(&(model_pass){&self, batch, .training = self.settings.batch_norm}, ERR));
    const sublayer *found = output_layer(&self);
    assert_int_equal(found->rows, batch ? 40 : graph.nodes);
    for (int64_t i = 0; i < found->rows * 3; i++)
        assert_near(((const float *)found->out.data)[i],
                    row_of(expected, found->nodes[i / 3])[i % 3], 1e-4);
    if (batch)
        perch_batch_release(batch, NULL);
    trainer_close(&self);
}

TEST(a_pass_over_the_whole_graph_is_the_definition)
{
    check_model(NULL, "model: gcn, mode: full, hidden: 9, normalise_inputs: true");
    check_model(NULL, "model: gcn, hidden: 5, batch_norm: true");
    check_model(NULL, "model: gat, mode: full, hidden: 40, heads: 2");
    check_model(NULL, "model: gat, mode: sar, hidden: 12, batch_norm: true, layers: 2");
}

TEST(so_is_a_batch_with_every_neighbour)
{
    check_model("fanout: [-1, -1, -1], batch_size: 40", "model: gcn, hidden: 9");
    check_model("fanout: [-1, -1], batch_size: 40, expand: all", "model: gcn, hidden: 4");
    check_model("fanout: [-1, -1], batch_size: 40",
                "model: gat, hidden: 8, normalise_inputs: true");
}

TEST(the_decoupled_form_is_a_perceptron_and_then_all_the_hops)
{
    check_model(NULL, "model: sage, mode: tensor, decoupled: true, layers: 1");
    check_model(NULL, "model: gcn, mode: tensor, decoupled: true, hidden: 6, batch_norm: true");
    check_model(NULL, "model: gat, mode: full, decoupled: true, hidden: 6, layers: 4");
}

/* Node 0's neighbours are alike, so any two of them must stand for all five. */
TEST(the_edges_that_gcn_draws_stand_for_all)
{
    const test_graph graph = graph_of(6, "1>0 2>0 3>0 4>0 5>0");
    for (int64_t node = 0; node < graph.nodes; node++)
        graph.x[node] = node ? 3 : 1;
    trainer self;
    open_trainer(&self, wrap_graph(&graph), "{loader: {fanout: [2]}, train: {model: gcn}}");
    perch_batch *batch = sample_roots(self.runtime, ID_VECTOR(0), (perch_key){0});
    assert_ok(forward_pass(&(model_pass){&self, batch}, ERR));
    assert_near(*(const float *)output_layer(&self)->out.data,
                defined_logits(&graph, &self).values[0], 1e-5);
    perch_batch_release(batch, NULL);
    trainer_close(&self);
}

TEST(gcn_does_not_count_held_out_edges)
{
    const test_graph whole = graph_of(6, "1>0 2>0 3>0 4>0 5>1");
    const test_graph rest = graph_of(6, "1>0 2>0 5>1");
    for (int is_full = 0; is_full < 2; is_full++) {
        perch_dataset *dataset = wrap_graph(&whole);
        const perch_array held = ID_VECTOR(2, 3);
        assert_ok(perch_dataset_add_split(dataset, "edge", "later", &held, ERR));
        trainer self;
        open_trainer(&self, dataset,
                     text_of("{loader: {hold_out: [later], fanout: [-1, -1], expand: all}, train: "
                             "{model: gcn, hidden: 5, mode: %s}}",
                             is_full ? "full" : "minibatch"));
        perch_batch *batch =
            is_full ? NULL : sample_roots(self.runtime, ID_VECTOR(0), (perch_key){0});
        assert_ok(forward_pass(&(model_pass){&self, batch}, ERR));
        if (is_full)
            assert_near(*(const float *)output_layer(&self)->out.data,
                        defined_logits(&rest, &self).values[0], 1e-5);
        else /* the root has two edges, and its self-loop comes after them */
            assert_near(output_layer(&self)->terms->edges.edges.weights[2], 1.0F / (2 + 1), 0);
        perch_batch_release(batch, NULL);
        trainer_close(&self);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pass_over_the_whole_graph_is_the_definition),
        cmocka_unit_test(so_is_a_batch_with_every_neighbour),
        cmocka_unit_test(the_decoupled_form_is_a_perceptron_and_then_all_the_hops),
        cmocka_unit_test(the_edges_that_gcn_draws_stand_for_all),
        cmocka_unit_test(gcn_does_not_count_held_out_edges),
    };
    return run_tests_in_scratch(tests);
}
