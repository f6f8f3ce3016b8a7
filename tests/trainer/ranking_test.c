/* AUC, MRR and the link losses, on scores that are worked out by hand. */
#include "tests/support/graph.h"

#include "trainer/eval/ranking.h"

#include <math.h>

static backend cpu = {&cpu_operations};

/* Rows have one column, and the only source's is 1, so a pair scores 5 times its destination's row,
 * less 2. */
static link_batch scored(const float *rows, const int64_t *destinations, int64_t links,
                         int64_t negatives)
{
    static const float one = 1;
    return (link_batch){.links = links,
                        .negatives = negatives,
                        .sources = test_memory(links + negatives, sizeof(int64_t)),
                        .destinations = destinations,
                        .negative_destinations = destinations + links,
                        .rows = {&one, rows},
                        .width = 1};
}

TEST(ties_count_half_in_the_auc)
{
    const link_batch pairs = scored((const float[]){3, 1, 1, 2, 3}, IDS(0, 1, 2, 3, 4), 2, 3);
    ranking all = {&cpu};
    assert_true(isnan(ranking_auc(&all)));
    assert_ok(ranking_add(&all, &pairs, ERR));
    assert_near(ranking_auc(&all), (2.5 + 0.5) / 6, 1e-12);

    const link_batch more = scored((const float[]){0, 9}, IDS(0, 1), 1, 1);
    assert_ok(ranking_add(&all, &more, ERR));
    assert_near(ranking_auc(&all), 3.0 / 12, 1e-12);
    const link_batch spoilt = scored((const float[]){0, NAN}, IDS(0, 1), 1, 1);
    assert_fails(ranking_add(&all, &spoilt, ERR), PERCH_EINVAL, "not finite");
    ranking_free(&all);
}

TEST(a_link_is_ranked_among_its_own_rivals_and_is_not_one_of_them)
{
    /* Local ids 0 and 4 are one node, as in a disjoint batch. */
    float rows[] = {3, 1, 1, 2, 4};
    link_batch pairs = scored(rows, IDS(0, 1, 3, 4, 2, 3), 2, 4);
    pairs.per_link = 2;
    ranking all = {&cpu};
    assert_true(isnan(ranking_mrr(&all)));
    assert_ok(ranking_add_rivals(&all, &pairs, IDS(10, 11, 12, 13, 10), ERR));
    assert_near(ranking_mrr(&all), (1 + 1 / 2.5) / 2, 1e-12);
    rows[2] = NAN;
    assert_fails(ranking_add_rivals(&all, &pairs, IDS(10, 11, 12, 13, 10), ERR), PERCH_EINVAL,
                 "not finite");
    ranking_free(&all);
}

TEST(the_losses_are_the_logistic_ones)
{
    link_batch pairs = scored((const float[]){2, -1, 1000}, IDS(0, 1, 2), 1, 2);
    loss_totals binary = {0};
    cpu.ops->loss->link_loss(all_pairs(&cpu, &pairs), &pairs, NULL, &binary);
    assert_int_equal(binary.labelled, 3);
    assert_near(binary.loss, log(1 + exp(-8)) + log(1 + exp(-7)) + 4998, 1e-9);
    pairs.per_link = 2;
    loss_totals triplet = {0};
    cpu.ops->loss->link_loss(all_pairs(&cpu, &pairs), &pairs, NULL, &triplet);
    assert_int_equal(triplet.labelled, 2);
    assert_near(triplet.loss, log(1 + exp(-15)) + 4990, 1e-9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ties_count_half_in_the_auc),
        cmocka_unit_test(a_link_is_ranked_among_its_own_rivals_and_is_not_one_of_them),
        cmocka_unit_test(the_losses_are_the_logistic_ones),
    };
    return run_tests_in_scratch(tests);
}
