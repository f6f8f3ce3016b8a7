/* A trainer that aggregates on a GPU finishes, under the GPU's budget and under the host's. */
#include "tests/budget/training.h"

#define ON_A_GPU(more)                                                                             \
    "dataset: graph, device: cuda, threads: 1, train: {mode: full, epochs: 1, " more "}"

TEST(on_the_whole_graph)
{
    generate_graph("graph", 300, 3000, 4);
    assert_trains(ON_A_GPU("hidden: 4, layers: 2"), "gpu", NULL);
    assert_trains(ON_A_GPU("hidden: 4, layers: 2"), "host", NULL);
    assert_trains(ON_A_GPU("model: gat, heads: 2, hidden: 4, layers: 2"), "gpu", NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(on_the_whole_graph),
    };
    return run_tests_in_scratch(tests);
}
