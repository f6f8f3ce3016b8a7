/* Whatever a rank's loader can ask for is in the plan of its host. */
#include "tests/budget/loading.h"
#include "tests/support/kinds.h"

#define TIMED_LINKS "links: rates/all, fanout: [3, 2], negatives: 1, time: when, weight: weight"

static int make_parts(void **state)
{
    const int status = enter_scratch_folder(state);
    const test_graph sparse = sparse_graph();
    scatter(open_folder(import_graph(&sparse, "sparse")), 2, "sparse-parts");
    scatter(wrap_ratings(), 2, "ratings-parts");
    return status;
}

static void finish_on_a_rank(const perch_group *group, void *way)
{
    const char *keys = text_of("cluster: {route: %s, roots: local}", (const char *)way);
    assert_false(outgrows_on_host(text_of("%s, dataset: sparse-parts, " SPARSE_LOADER "}", keys),
                                  NULL, group));
    assert_false(outgrows_on_host(
        text_of("%s, dataset: ratings-parts, loader: {batch_size: 1100, %s}", keys, TIMED_LINKS),
        NULL, group));
}

TEST(on_ranks_that_share_a_host_and_its_budget)
{
    run_ranks(2, finish_on_a_rank, "shm");
}

TEST(on_ranks_that_serve_one_another)
{
    run_ranks(2, finish_on_a_rank, "ucx");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(on_ranks_that_share_a_host_and_its_budget),
        cmocka_unit_test(on_ranks_that_serve_one_another),
    };
    return cmocka_run_group_tests(tests, make_parts, leave_scratch_folder);
}
