#include "tests/gpu/gpus.h"
#include "tests/support/command.h"

#define JOB "dataset: cora, loader: {batch_size: 8, fanout: [5, 3], edge_ids: true}"

static const char *same_job(size_t turn)
{
    (void)turn;
    return JOB;
}

static void prepare(void)
{
    perch_json(text_of("import %s --undirected -o cora", shared_data("graphs/cora")));
}

TEST(cora_is_the_same_under_every_policy_and_cache)
{
    assert_built_ins_as_on_the_cpu(same_job);
}

TEST(and_wherever_it_is_sampled)
{
    const char *const places[] = {"gpu", "cpu", "one"};
    const int percents[] = {0, 20, 100};
    for (size_t i = 0; i < COUNT_OF(places); i++)
        for (size_t k = 0; k < COUNT_OF(percents); k++)
            assert_as_on_the_cpu(JOB, placing(places[i], percents[k], "sharded", "file"), NULL);
}

int main(void)
{
    SKIP_WITHOUT_SHARED_DATA();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cora_is_the_same_under_every_policy_and_cache),
        cmocka_unit_test(and_wherever_it_is_sampled),
    };
    return run_tests_after(prepare, tests);
}
