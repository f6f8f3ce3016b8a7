/* The trainer's gradients, against finite differences. */
#include "tests/trainer/shop.h"

#include <math.h>

static double loss_of(trainer *self, const perch_batch *batch)
{
    loss_totals total = {0};
    assert_ok(trainer_gradient(self, batch, &total, ERR));
    return total.loss / (double)total.labelled;
}

/* Releases the batch, which is NULL for the whole graph, and closes the trainer. */
static void check_batch(trainer *self, perch_batch *batch)
{
    const double loss = loss_of(self, batch);
    const size_t size = self->net.size;
    const float *analytic = memcpy(test_memory(size, sizeof(float)),
                                   model_values(&self->net, GRADIENT), size * sizeof(float));

    float *weights = model_values(&self->net, WEIGHTS);
    double error = 0;
    double norm = 0;
    size_t smooth = 0;
    /* A cosine and normalisation curve more by themselves. */
    const double gentle = self->graph.links || self->settings.batch_norm ? 1e-3 : 2e-4;
    for (size_t i = 0; i < size; i++) {
        const float step = 5e-4F;
        const float kept = weights[i];
        weights[i] = kept + step;
        const double above = loss_of(self, batch);
        weights[i] = kept - step;
        const double below = loss_of(self, batch);
        weights[i] = kept;
        const double numeric = (above - below) / (2 * step);
        /* Where the step crosses a corner of ReLU, the slopes on its two sides differ. */
        const double bend = fabs(above - 2 * loss + below) / step;
        assert_near(analytic[i], numeric, 5e-4 + bend / 2);
        if (bend > gentle)
            continue;
        smooth++;
        error += (analytic[i] - numeric) * (analytic[i] - numeric);
        norm += numeric * numeric;
    }
    /* Normalisation ties all the rows together, so a step is more often at some slight corner. */
    assert_true(smooth > size * 2 / 3 && norm > 1e-3);
    assert_near(sqrt(error / norm), 0, self->settings.batch_norm ? 0.005 : 0.002);
    if (batch)
        perch_batch_release(batch, NULL);
    trainer_close(self);
}

/* With no roots, on the whole graph. */
static void check_gradient(const char *yaml, int64_t nodes, int64_t roots)
{
    const test_graph graph = random_graph(3, nodes, 6 * nodes, 5);
    graph.y[2] = -1;
    trainer self;
    open_trainer(&self, wrap_graph(&graph), yaml);
    check_batch(&self, roots ? sample_roots(self.runtime, vector_of(PERCH_I64, graph.train, roots),
                                            (perch_key){0})
                             : NULL);
}

static void check_typed_gradient(const char *loader)
{
    const shop graph = make_shop(60);
    trainer self;
    open_trainer(&self, wrap_shop(&graph),
                 text_of("{threads: 1, policy: host, loader: {batch_size: 16, %s}, train: {hidden: "
                         "3, dropout: %g}}",
                         loader, strstr(loader, "fanout: [2],") ? 0 : 0.2));
    check_batch(&self, first_batch(&self, "train"));
}

TEST(gradients_match_finite_differences)
{
    check_gradient("{loader: {fanout: [4]}}", 60, 20);
    check_gradient("{loader: {fanout: [3, 3, 2]}, train: {hidden: 6, dropout: 0}}", 120, 40);
    check_gradient("{loader: {fanout: [3, 3, 2], expand: all, replace: true}, train: {hidden: 6, "
                   "dropout: 0.3}}",
                   120, 40);
}

TEST(gradients_match_over_several_tiles)
{
    check_gradient("{loader: {fanout: [3, 2]}, train: {hidden: 4}}", 1500, TILE_ROWS + 100);
}

TEST(gradients_match_on_typed_graphs)
{
    check_typed_gradient("fanout: [2, 2, 2]");
    check_typed_gradient("fanout: {default: [2, 2, 2], follows: [0, 2, 0]}, expand: all");
    check_typed_gradient("fanout: [2, 1, 1], subgraph: bidirectional");
    check_typed_gradient("fanout: [1, 1], subgraph: induced");
}

TEST(gradients_match_for_both_link_losses)
{
    check_typed_gradient("fanout: [2, 2], links: buys/train, negatives: 1.5");
    check_typed_gradient("fanout: [2, 2], links: follows/train, expand: all");
    check_typed_gradient("fanout: [2, 2], links: buys/train, negative_mode: triplet, time: time");
    check_typed_gradient("fanout: [2], links: follows/train, negative_mode: triplet, negatives: 3");
}

static const char *const models[] = {"model: sage", "model: gcn",
                                     "model: gat, heads: 2, attention_dropout: 0.2"};

TEST(every_model_s_gradients_match_in_batches_and_on_the_whole_graph)
{
    static const char *const forms[] = {
        "hidden: 6, dropout: 0.2", "hidden: 4, dropout: 0.2, input_dropout: 0.1, batch_norm: true"};
    for (size_t i = 0; i < COUNT_OF(models) * COUNT_OF(forms); i++) {
        const char *keys =
            text_of("%s, %s", models[i / COUNT_OF(forms)], forms[i % COUNT_OF(forms)]);
        check_gradient(text_of("{threads: 1, loader: {fanout: [3, 2, 2]}, train: {%s}}", keys), 80,
                       30);
        check_gradient(text_of("{threads: 1, train: {mode: full, %s}}", keys), 50, 0);
    }
}

TEST(so_do_those_of_models_that_are_only_another_row_of_the_table)
{
    static const architecture others[] = {{"sum", PERCH_SUM, ELU, .self_loops = false},
                                          {"looped sum", PERCH_SUM, RELU, .self_loops = true},
                                          {"looped mean", PERCH_MEAN, ELU, .self_loops = true}};
    const test_graph graph = random_graph(3, 60, 120, 5);
    /* Over hubs, or large features, a sum would curve the loss too much for its differences. */
    for (int64_t i = 0; i < 2 * graph.edges; i++)
        graph.index[i] = (7 * i + i / graph.nodes) % graph.nodes;
    for (int64_t i = 0; i < graph.nodes * graph.width; i++)
        graph.x[i] /= 4;
    for (size_t i = 0; i < 2 * COUNT_OF(others); i++) {
        perch_job *job =
            job_of(text_of("{threads: 1, loader: {fanout: [3, 2]}, train: {hidden: 6, mode: %s}}",
                           i % 2 ? "full" : "minibatch"));
        perch_dataset *dataset = wrap_graph(&graph);
        trainer self;
        assert_ok(trainer_open_job(&self, job, dataset, NULL, NULL, ERR));
        self.settings.model = &others[i / 2];
        assert_ok(trainer_build(&self, NULL, ERR));
        perch_dataset_close(dataset);
        perch_job_free(job);
        check_batch(&self, i % 2 ? NULL : first_batch(&self, "train"));
    }
}

TEST(so_do_those_of_the_decoupled_form)
{
    static const char *const decoupled[] = {"model: sage", "model: gcn, batch_norm: true",
                                            "model: gat, attention_dropout: 0.2"};
    for (size_t i = 0; i < COUNT_OF(decoupled); i++)
        check_gradient(
            text_of(
                "{threads: 1, train: {mode: tensor, decoupled: true, hidden: 6, dropout: 0.2, %s}}",
                decoupled[i]),
            50, 0);
}

TEST(so_do_those_of_a_whole_typed_graph_and_of_attention_on_links)
{
    const shop graph = make_shop(30);
    trainer self;
    open_trainer(&self, wrap_shop(&graph),
                 "{threads: 1, train: {mode: full, hidden: 4, dropout: 0.2}}");
    check_batch(&self, NULL);

    const test_graph plain = random_graph(3, 60, 300, 5);
    open_trainer(&self, wrap_graph(&plain),
                 "{threads: 1, loader: {fanout: [3, 2], links: all, batch_size: 20, subgraph: "
                 "bidirectional}, train: "
                 "{model: gat, hidden: 8, dropout: 0.2}}");
    check_batch(&self, first_batch(&self, "all"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gradients_match_finite_differences),
        cmocka_unit_test(gradients_match_over_several_tiles),
        cmocka_unit_test(gradients_match_on_typed_graphs),
        cmocka_unit_test(gradients_match_for_both_link_losses),
        cmocka_unit_test(every_model_s_gradients_match_in_batches_and_on_the_whole_graph),
        cmocka_unit_test(so_do_those_of_models_that_are_only_another_row_of_the_table),
        cmocka_unit_test(so_do_those_of_the_decoupled_form),
        cmocka_unit_test(so_do_those_of_a_whole_typed_graph_and_of_attention_on_links),
    };
    return run_tests_in_scratch(tests);
}
