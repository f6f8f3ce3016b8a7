/* Every set of kernels that this processor runs, against the reference set. */
#include "tests/support/folds.h"

#include "base/dtype.h"
#include "kernels/draw.h"
#include "kernels/kernels.h"

#include <stdlib.h>

static uint64_t counter;

static int64_t below(int64_t bound)
{
    return (int64_t)mix_below(mix(7, counter++), (uint64_t)bound);
}

/* Moves to the next tuned set; false after the last. */
static bool next_set(size_t *index, const kernels **set)
{
    while (kernel_set_names[++*index])
        if (kernels_choose(kernel_set_names[*index], set, NULL) == PERCH_OK &&
            *set != &reference_kernels)
            return true;
    return false;
}

#define FOR_EACH_SET(set) for (size_t index_ = 0; next_set(&index_, &(set));)

TEST(picks_agree)
{
    enum { NODES = 203 };
    const int64_t fanouts[] = {0, 1, 5, 15, 32, 33, 100, -1};
    int64_t nodes[NODES];
    list_span lists[NODES];
    for (size_t trial = 0; trial < 4 * COUNT_OF(fanouts); trial++) {
        const pick_job job = {mix(1, trial), nodes, lists, NODES, fanouts[trial / 4], trial % 2};
        const bool vast = trial % 4 >= 2 && job.fanout >= 0;
        size_t total = 0;
        for (size_t i = 0; i < NODES; i++) {
            nodes[i] = below(INT64_C(1) << 40);
            lists[i] = (list_span){slot_at(below(3), below(1 << 30)), below(vast       ? 4400000000
                                                                            : below(2) ? 4
                                                                                       : 150)};
            total += draw_count(lists[i].length, job.fanout, job.replace);
        }
        int64_t *expected = test_memory(total, sizeof *expected);
        reference_kernels.pick(&job, expected);
        const kernels *set;
        FOR_EACH_SET(set)
        {
            int64_t *found = test_memory(total + PICK_SLACK, sizeof *found);
            set->pick(&job, found);
            assert_memory_equal(found, expected, total * sizeof *found);
        }
    }
}

/* Two tiers of random bytes, and a third without a base. */
static tiers random_tiers(size_t row_bytes, int64_t rows)
{
    const char **bases = test_memory(3, sizeof *bases);
    for (size_t tier = 0; tier < 2; tier++) {
        unsigned char *bytes = test_memory(rows, row_bytes);
        for (size_t i = 0; i < rows * row_bytes; i++)
            bytes[i] = (unsigned char)(below(256) & 0xbf); /* never the exponent of a NaN */
        bases[tier] = (char *)bytes;
    }
    return (tiers){bases, 3, row_bytes};
}

static int64_t *random_slots(int64_t count, int64_t tier_count, int64_t rows)
{
    int64_t *slots = test_memory(count, sizeof *slots);
    for (int64_t i = 0; i < count; i++)
        slots[i] = slot_at(below(tier_count), below(rows));
    return slots;
}

TEST(fetches_agree_and_leave_other_tiers_alone)
{
    enum { COUNT = 1000 };
    for (size_t bytes = 4; bytes <= 8; bytes += 4) {
        const tiers from = random_tiers(bytes, 50);
        const int64_t *slots = random_slots(COUNT, 3, 50);
        int64_t expected[COUNT];
        reference_kernels.fetch(from, slots, COUNT, expected);
        const kernels *set;
        FOR_EACH_SET(set)
        {
            int64_t found[COUNT];
            set->fetch(from, memcpy(found, slots, sizeof found), COUNT, found);
            assert_memory_equal(found, expected, sizeof found);
        }
    }
}

TEST(gathers_are_exact_at_any_width_size_and_alignment)
{
    const size_t widths[] = {1, 2, 4, 6, 8, 63, 64, 66, 127, 128, 129, 400, 513, 5732};
    for (size_t trial = 0; trial < 2 * COUNT_OF(widths); trial++) {
        const tiers from = random_tiers(widths[trial / 2], 20);
        const int64_t count = trial % 2 ? (int64_t)(MIB / from.row_bytes) + 7 : 9;
        const size_t bytes = count * from.row_bytes;
        const int64_t *slots = random_slots(count, 3, 20);
        const kernels *set;
        FOR_EACH_SET(set)
        {
            const size_t lead = 1 + below(64);
            char *room = memset(test_memory(lead + bytes + 1, 1), '#', lead + bytes + 1);
            set->gather(from, slots, count, room + lead);
            bool exact = room[lead - 1] == '#' && room[lead + bytes] == '#';
            for (int64_t i = 0; i < count; i++) {
                const char *row = slot_address(from, slots[i]);
                exact &= !row || memcmp(room + lead + i * from.row_bytes, row, from.row_bytes) == 0;
            }
            assert_true(exact);
        }
    }
}

static label_table empty_table(bool direct, uint32_t floor)
{
    label_table table = {.hash_bits = 11,
                         .floor = floor,
                         .id_limit = 1000,
                         .nodes = test_memory(1001, sizeof(int64_t))};
    table.direct = direct ? test_memory(1000, sizeof(uint32_t)) : NULL;
    table.hashed = test_memory(2048, sizeof(hashed_label));
    return table;
}

TEST(relabelling_agrees_and_ignores_what_is_below_the_floor)
{
    enum { COUNT = 1500 };
    const kernels *set;
    for (int direct = 0; direct < 2; direct++)
        FOR_EACH_SET(set)
        {
            label_table used = empty_table(direct, (UINT32_C(1) << 31) - 1000);
            for (int batch = 0; batch < 2; batch++) {
                label_table fresh = empty_table(true, 1);
                int64_t *expected = random_slots(COUNT, 1, 1000);
                int64_t found[COUNT];
                assert_true(set->relabel(&used, memcpy(found, expected, sizeof found), COUNT));
                assert_true(reference_kernels.relabel(&fresh, expected, COUNT));
                assert_memory_equal(found, expected, sizeof found);
                assert_int_equal(used.count, fresh.count);
                assert_memory_equal(used.nodes, fresh.nodes, fresh.count * sizeof(int64_t));
                used.floor += (uint32_t)used.count;
                used.count = 0;
            }
            assert_false(set->relabel(&used, (int64_t[]){1, 1000}, 2));
            assert_false(set->relabel(&used, (int64_t[]){-1}, 1));
        }
}

TEST(aggregation_agrees_to_the_bit_for_every_dtype)
{
    enum { GROUPS = 40, WIDTH = 37, STRIDE = 40, ROWS = 30 };
    int64_t offsets[GROUPS + 1] = {100};
    for (size_t i = 0; i < GROUPS; i++)
        offsets[i + 1] = offsets[i] + below(9);
    for (perch_dtype dtype = 0; dtype <= PERCH_BOOL; dtype++) {
        const fold_segments job = {random_slots(9 * GROUPS, 2, ROWS),
                                   dtype == PERCH_I16 ? NULL : offsets,
                                   GROUPS,
                                   WIDTH,
                                   dtype % 2 == 0,
                                   .out_stride = STRIDE,
                                   dtype,
                                   random_tiers(WIDTH * dtype_size(dtype), ROWS)};
        float expected[GROUPS * STRIDE] = {0};
        sum_segments(&reference_kernels, &job, expected);
        const kernels *set;
        FOR_EACH_SET(set)
        {
            float found[GROUPS * STRIDE] = {0};
            sum_segments(set, &job, found);
            assert_memory_equal(found, expected, sizeof found);
        }
    }
}

TEST(segments_of_floats_agree_at_every_width_and_with_a_carried_sum)
{
    enum { WIDEST = 270, STRIDE = WIDEST + 3, ROWS = 30 };
    for (int64_t width = 1; width <= WIDEST; width++)
        for (int64_t carried = 0; carried <= 2; carried += 2) {
            const fold_segments job = {random_slots(50, 2, ROWS),
                                       (int64_t[]){7, 10, 10, 11, 57},
                                       4,
                                       width,
                                       width % 2,
                                       carried,
                                       STRIDE,
                                       PERCH_F32,
                                       random_tiers(width * sizeof(float), ROWS)};
            float expected[4 * STRIDE] = {1.5F};
            sum_segments(&reference_kernels, &job, expected);
            const kernels *set;
            FOR_EACH_SET(set)
            {
                float found[4 * STRIDE] = {1.5F};
                sum_segments(set, &job, found);
                assert_memory_equal(found, expected, sizeof found);
            }
        }
}

TEST(spreading_agrees_to_the_bit)
{
    enum { WIDTH = 19, ROWS = 5 };
    const float *groups = (const float *)random_tiers(WIDTH * sizeof(float), 3).bases[0];
    const fold_segments job = {random_slots(10, 1, ROWS), (int64_t[]){0, 3, 3, 10}, 3, WIDTH, true};
    float expected[ROWS * WIDTH] = {0};
    reference_kernels.scatter(&job, groups, expected);
    const kernels *set;
    FOR_EACH_SET(set)
    {
        float found[ROWS * WIDTH] = {0};
        set->scatter(&job, groups, found);
        assert_memory_equal(found, expected, sizeof found);
    }
}

TEST(weighted_picks_match_the_reference_however_uneven_the_weights)
{
    enum { LISTS = 400, LONGEST = 700, MOST_PICKS = 40 };
    int64_t *totals = test_memory(LISTS * LONGEST, sizeof *totals);
    int64_t nodes[LISTS];
    int64_t starts[LISTS];
    list_span lists[LISTS];
    for (int64_t i = 0, at = 0; i < LISTS; i++) {
        const int64_t length = (int64_t)(mix(1, i) % (i % 2 ? LONGEST : 40));
        const int64_t skipped = i % 3 ? 0 : length / 4;
        nodes[i] = i;
        starts[i] = at;
        lists[i] = (list_span){at + skipped, length - skipped};
        for (int64_t k = 0, total = 0; k < length; k++, at++)
            totals[at] = total +=
                1 + (int64_t)(mix(2, at) >>
                              (i % 5 ? 14 + (int64_t)(mix(3, at) % (1 + i % 50)) : 63 - k % 49));
    }
    const char *base = (const char *)totals;
    const int64_t fanouts[] = {1, 5, 17, MOST_PICKS};
    for (size_t i = 0; i < 2 * COUNT_OF(fanouts); i++) {
        weight_span taken[MOST_PICKS];
        int64_t *expected = test_memory(LISTS * MOST_PICKS, sizeof *expected);
        const weighted_job job = {{i, nodes, lists, LISTS, fanouts[i / 2], i % 2},
                                  {&base, 1, sizeof *totals},
                                  starts,
                                  taken};
        reference_kernels.pick_weighted(&job, expected);
        for (const char *const *name = kernel_set_names; *name; name++) {
            const kernels *set;
            int64_t *found = test_memory(LISTS * MOST_PICKS, sizeof *found);
            if (kernels_choose(*name, &set, NULL) != PERCH_OK)
                continue;
            set->pick_weighted(&job, found);
            assert_memory_equal(found, expected, LISTS * MOST_PICKS * sizeof *found);
        }
    }
}

/* The tuned sets also agree with one another to the bit. */
static void assert_sets_fold(fold_case which)
{
    void *first = NULL;
    const kernels *set;
    FOR_EACH_SET(set)
    {
        void *slab = fold_case_slab(which);
        const fold_job job = fold_case_job(which, slab);
        set->fold(&job);
        if (first)
            assert_true(memcmp(slab, first, fold_case_bytes(which)) == 0);
        else
            assert_folded(which, slab);
        free(first);
        first = slab;
    }
    assert_non_null(first);
    free(first);
}

TEST(folds_agree)
{
    const int64_t widths[] = {1, 2, 3, 4, 7, 8, 15, 16, 17, 32, 33, 64, 100, 128, 255, 256, 300};
    uint64_t seed = 0;
    for (fold_kind kind = FOLD_SUM; kind <= FOLD_TO_SOURCES; kind++)
        for (size_t trial = 0; trial < 6 * COUNT_OF(widths); trial++)
            assert_sets_fold((fold_case){kind, widths[trial / 6], 12, seed++});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(picks_agree),
        cmocka_unit_test(fetches_agree_and_leave_other_tiers_alone),
        cmocka_unit_test(gathers_are_exact_at_any_width_size_and_alignment),
        cmocka_unit_test(relabelling_agrees_and_ignores_what_is_below_the_floor),
        cmocka_unit_test(aggregation_agrees_to_the_bit_for_every_dtype),
        cmocka_unit_test(segments_of_floats_agree_at_every_width_and_with_a_carried_sum),
        cmocka_unit_test(spreading_agrees_to_the_bit),
        cmocka_unit_test(weighted_picks_match_the_reference_however_uneven_the_weights),
        cmocka_unit_test(folds_agree),
    };
    return run_tests_in_scratch(tests);
}
