/* A trainer that opens gets through its epochs, its evaluations and its predictions. */
#include "tests/budget/training.h"
#include "tests/support/command.h"
#include "tests/support/ranks.h"

#define BATCHES "loader: {batch_size: 199, fanout: [3, 2]}, "
#define TRAIN(more) "threads: 1, train: {epochs: 2, hidden: 8, " more "}"
#define NODES(more) TRAIN("predictions: classes.npy, " more)

static int make_graphs(void **state)
{
    const int status = enter_scratch_folder(state);
    generate_graph("graph", 1000, 4000, 8);
    perch_json("partition graph --parts 2 --method stream -o parts");
    generate_graph("dense", 600, 200000, 4);
    return status;
}

TEST(on_batches)
{
    assert_trains("dataset: graph, " BATCHES NODES("model: sage"), "host", NULL);
    assert_trains("dataset: graph, policy: file, " BATCHES NODES("evaluation: sampled"), "host",
                  NULL);
    assert_trains("dataset: graph, loader: {links: all, batch_size: 1500, fanout: [2]}, " TRAIN(
                      "model: sage"),
                  "host", NULL);
}

TEST(on_batches_and_evaluated_on_the_whole_graph)
{
    assert_trains("dataset: graph, " BATCHES NODES("model: gcn"), "host", NULL);
    assert_trains("dataset: graph, policy: file, " BATCHES NODES("model: gat"), "host", NULL);
}

/* Its lists, which the runtime maps, are most of its memory. */
TEST(on_the_whole_of_a_dense_graph)
{
    remove_tree("classes.npy"); /* of another graph, so it would not be replaced */
    assert_trains("dataset: dense, " NODES("mode: full, layers: 2"), "host", NULL);
}

static void train_on_a_rank(const perch_group *group, void *context)
{
    (void)context;
    assert_trains("dataset: parts, " BATCHES NODES("model: gat"), "host", group);
    assert_trains("dataset: parts, " NODES("mode: sar, model: gat, layers: 2"), "host", group);
    assert_trains("dataset: parts, " NODES("mode: tensor, model: gcn, layers: 2"), "host", group);
}

TEST(on_ranks)
{
    run_ranks(2, train_on_a_rank, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(on_ranks),
        cmocka_unit_test(on_batches),
        cmocka_unit_test(on_batches_and_evaluated_on_the_whole_graph),
        cmocka_unit_test(on_the_whole_of_a_dense_graph),
    };
    return cmocka_run_group_tests(tests, make_graphs, leave_scratch_folder);
}
