#include "tests/support/check.h"

#include "kernels/draw.h"

static double chi_square(const int *counts, size_t cells, double expected)
{
    double sum = 0;
    for (size_t i = 0; i < cells; i++)
        sum += (counts[i] - expected) * (counts[i] - expected) / expected;
    return sum;
}

/* The limits below are the 99.9th percentiles. The keys are fixed, so the outcomes are too. */
TEST(every_pair_of_five_neighbours_is_equally_likely)
{
    enum { KEYS = 100000 };
    int counts[10] = {0};
    for (int64_t batch = 0; batch < KEYS; batch++) {
        int64_t picks[2];
        draw_positions(mix(hop_stream(0, 0, batch, 0, 0), 0), 5, 2, false, picks);
        const int64_t high = MAX(picks[0], picks[1]);
        assert_true(picks[0] != picks[1] && high < 5);
        counts[high * (high - 1) / 2 + MIN(picks[0], picks[1])]++;
    }
    assert_true(chi_square(counts, 10, KEYS / 10.0) < 27.9);
}

TEST(draws_with_replacement_are_uniform_and_independent_across_nodes)
{
    enum { NODES = 81000 };
    int counts[81] = {0};
    for (uint64_t node = 0; node < 2 * NODES; node += 2) {
        int64_t picks[4];
        draw_positions(mix(hop_stream(1, 2, 3, 0, 0), node), 3, 2, true, picks);
        draw_positions(mix(hop_stream(1, 2, 3, 0, 0), node + 1), 3, 2, true, picks + 2);
        counts[((picks[0] * 3 + picks[1]) * 3 + picks[2]) * 3 + picks[3]]++;
    }
    assert_true(chi_square(counts, 81, NODES / 81.0) < 124.8);
}

TEST(each_part_of_the_key_changes_the_stream)
{
    const uint64_t streams[] = {hop_stream(0, 0, 0, 0, 0),  hop_stream(1, 0, 0, 0, 0),
                                hop_stream(0, 1, 0, 0, 0),  hop_stream(0, 0, 1, 0, 0),
                                hop_stream(0, 0, 0, 1, 0),  hop_stream(0, 0, 0, 0, 1),
                                hop_stream(0, -1, 0, 0, 0), shuffle_stream(0, 0)};
    for (size_t i = 0; i < COUNT_OF(streams); i++)
        for (size_t k = 0; k < i; k++)
            assert_true(streams[i] != streams[k]);
}

TEST(a_shuffle_is_a_permutation_of_any_count)
{
    const int64_t counts[] = {1, 2, 63, 64, 65, 1000, 4097};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        bool *seen = test_memory(counts[i], sizeof *seen);
        for (int64_t index = 0; index < counts[i]; index++) {
            const int64_t from = shuffled_index(shuffle_stream(5, (int64_t)i), index, counts[i]);
            assert_in_range(from, 0, counts[i] - 1);
            assert_false(seen[from]);
            seen[from] = true;
        }
    }
}

TEST(shuffles_favour_no_pair_of_neighbours)
{
    enum { EPOCHS = 90000, ITEMS = 10 };
    int counts[ITEMS * (ITEMS - 1)] = {0};
    for (int64_t epoch = 0; epoch < EPOCHS; epoch++) {
        const int64_t first = shuffled_index(shuffle_stream(0, epoch), 0, ITEMS);
        const int64_t second = shuffled_index(shuffle_stream(0, epoch), 1, ITEMS);
        counts[first * (ITEMS - 1) + second - (second > first)]++;
    }
    assert_true(chi_square(counts, COUNT_OF(counts), EPOCHS / 90.0) < 136);
}

TEST(a_pick_found_by_itself_is_the_one_found_in_turn)
{
    int64_t picks[64];
    for (uint64_t node = 0; node < 40000; node++) {
        const int64_t length = 1 + (int64_t)(mix(1, node) % 48);
        const int64_t fanout = (int64_t)(mix(2, node) % 50) - 1;
        const bool replace = node % 5 == 0;
        draw_positions(mix(3, node), length, fanout, replace, picks);
        for (int64_t i = 0; i < draw_count(length, fanout, replace); i++)
            assert_int_equal(draw_position(mix(3, node), length, fanout, replace, i), picks[i]);
    }
}

/* If this fails, the draws have changed: raise DRAWS_VERSION, and then update the values. */
TEST(version_2_of_the_draws_is_fixed)
{
    assert_int_equal(DRAWS_VERSION, 2);
    assert_true(mix(0, 0) ==
                UINT64_C(0xe220a8397b1dcdaf)); /* SplitMix64's published first output */
    int64_t picks[3];
    draw_positions(mix(hop_stream(1, 2, 3, 4, 5), 6), 1000, 3, false, picks);
    assert_memory_equal(picks, ((int64_t[]){272, 399, 81}), sizeof picks);
    assert_int_equal(shuffled_index(shuffle_stream(1, 2), 3, 1000), 56);
    assert_int_equal(draw_up_to(split_stream(negative_stream(1, 2, 3), "valid"), 4, 999), 558);
    assert_int_equal(draw_up_to(rival_stream(1, 2), 3, 999), 184);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_pair_of_five_neighbours_is_equally_likely),
        cmocka_unit_test(draws_with_replacement_are_uniform_and_independent_across_nodes),
        cmocka_unit_test(each_part_of_the_key_changes_the_stream),
        cmocka_unit_test(a_shuffle_is_a_permutation_of_any_count),
        cmocka_unit_test(shuffles_favour_no_pair_of_neighbours),
        cmocka_unit_test(a_pick_found_by_itself_is_the_one_found_in_turn),
        cmocka_unit_test(version_2_of_the_draws_is_fixed),
    };
    return run_tests_in_scratch(tests);
}
