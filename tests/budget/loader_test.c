/* Whatever a loader can ask for is in its plan, for every kind of sampling. */
#include "base/mix.h"
#include "base/pages.h"
#include "tests/budget/loading.h"
#include "tests/support/kinds.h"

static test_graph sparse;
static test_graph dense;
static test_graph skewed;

static perch_dataset *wrap_sparse(void)
{
    return wrap_graph(&sparse);
}

static perch_dataset *wrap_dense(void)
{
    return wrap_graph(&dense);
}

static perch_dataset *wrap_skewed(void)
{
    return wrap_graph(&skewed);
}

static int make_graphs(void **state)
{
    const int status = enter_scratch_folder(state);
    sparse = sparse_graph();
    skewed = random_graph(2, 60, 2000, 256);
    dense = random_graph(3, 900, 27000, 1);
    for (int64_t i = 0; i < 2 * dense.edges; i++)
        dense.index[i] = (int64_t)(mix(4, i) % dense.nodes);
    import_graph(&sparse, "sparse");
    import_follows("follows");
    return status;
}

TEST(an_epoch_s_short_last_batch_needs_nothing_more)
{
    assert_false(outgrows_on_host(SPARSE_LOADER "}", wrap_sparse, NULL));
    assert_false(outgrows_on_host(SPARSE_LOADER "}, dataset: sparse", NULL, NULL));
    assert_false(outgrows_on_host(SPARSE_LOADER ", disjoint: true}", wrap_sparse, NULL));
    assert_false(outgrows_on_host(SPARSE_LOADER ", subgraph: bidirectional}", wrap_sparse, NULL));
}

/* Only induced batches, and disjoint ones of whole lists, are planned by an estimate. */
static void assert_kinds_finish(const char *const *kinds, const char *keys,
                                perch_dataset *(*wrap)(void))
{
    for (; *kinds; kinds++)
        if (outgrows_on_host(text_of("%s, loader: {batch_size: 290, %s}", keys, *kinds), wrap,
                             NULL))
            assert_true(strstr(*kinds, "induced") || strstr(*kinds, "[-1]"));
}

TEST(every_kind_of_sampling_finishes)
{
    assert_kinds_finish(typed_kinds, "seed: 1", wrap_ratings);
    assert_kinds_finish(plain_kinds, "dataset: follows", NULL);
}

#define INDUCED "loader: {roots: all, batch_size: 800, fanout: [1], subgraph: induced}"
#define WHOLE_LISTS "loader: {roots: all, batch_size: 1, fanout: [-1], disjoint: true}"

TEST(so_do_batches_that_are_larger_than_their_estimate)
{
    assert_true(outgrows_on_host(INDUCED, wrap_dense, NULL));
    assert_true(outgrows_on_host(WHOLE_LISTS, wrap_skewed, NULL));
}

/* The buffer stands for a batch, and the second ledger for the machine. */
TEST(growth_takes_nothing_of_the_plan_and_is_kept_only_where_the_budget_has_room)
{
    ledger budget = {.limit = 3 * MIB};
    ledger growth = {.limit = 4 * MIB, .name = "of free memory", .planned = &budget};
    buffer room = {.budget = &growth};
    assert_fails(buffer_reserve(&room, 4 * MIB, "a batch", ERR), PERCH_EBUDGET, "budget.host");
    assert_ok(buffer_reserve(&room, 2 * MIB, "a batch", ERR));
    assert_ok(buffer_reserve(&room, 3 * MIB, "a batch", ERR));
    buffer_shrink(&room);
    assert_true(room.capacity == 3 * MIB && budget.used == 2 * MIB && growth.used == MIB);
    assert_ok(buffer_reserve(&room, 6 * MIB, "a batch", ERR));
    assert_fails(buffer_reserve(&room, 7 * MIB, "a batch", ERR), PERCH_EBUDGET, "free memory");
    buffer_shrink(&room);
    assert_true(room.capacity == 2 * MIB && budget.used == 2 * MIB && growth.used == 0);
    buffer_free(&room);
    assert_int_equal(budget.used, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_epoch_s_short_last_batch_needs_nothing_more),
        cmocka_unit_test(every_kind_of_sampling_finishes),
        cmocka_unit_test(so_do_batches_that_are_larger_than_their_estimate),
        cmocka_unit_test(
            growth_takes_nothing_of_the_plan_and_is_kept_only_where_the_budget_has_room),
    };
    return cmocka_run_group_tests(tests, make_graphs, leave_scratch_folder);
}
