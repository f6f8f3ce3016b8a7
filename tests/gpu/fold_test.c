/* The GPU's folds, against the reference. */
#include "tests/gpu/gpus.h"
#include "tests/support/folds.h"

#include "kernels/cuda/launch.h"
#include "kernels/kernels.h"

#include <stdlib.h>

static void assert_as_on_the_cpu_to_the_bit(fold_case which, const void *found)
{
    const kernels *set;
    void *slab = fold_case_slab(which);
    const fold_job job = fold_case_job(which, slab);
    assert_ok(kernels_choose("baseline", &set, ERR));
    set->fold(&job);
    assert_true(memcmp(found, slab, fold_case_bytes(which)) == 0);
    free(slab);
}

static void assert_folds(consumer *user, fold_case which)
{
    const size_t bytes = fold_case_bytes(which);
    void *slab = fold_case_slab(which);
    buffer room = consumer_buffer(user, bytes);
    const fold_job job = fold_case_job(which, room.data);
    assert_ok(gpu_write(&user->device, room.data, slab, bytes, ERR));
    assert_ok(queue_fold(user->queue, &job, ERR));
    gpu_drain(&user->device);
    assert_ok(gpu_read(&user->device, NULL, slab, room.data, bytes, ERR));
    assert_folded(which, slab);
    if (which.kind < FOLD_ATTENTION)
        assert_as_on_the_cpu_to_the_bit(which, slab);
    buffer_free(&room);
    free(slab);
}

TEST(every_fold_is_right_at_any_width_and_alignment)
{
    const int64_t widths[] = {1, 3, 4, 7, 16, 33, 48, 128, 144};
    consumer *user = consumer_open(0);
    uint64_t seed = 0;
    for (fold_kind kind = FOLD_SUM; kind <= FOLD_TO_SOURCES; kind++)
        for (size_t trial = 0; trial < 6 * COUNT_OF(widths); trial++)
            assert_folds(user, (fold_case){kind, widths[trial / 6], 9, seed++});
    consumer_close(user);
}

TEST(a_grid_may_have_fewer_teams_than_there_are_lists)
{
    consumer *user = consumer_open(0);
    user->device.multiprocessors = 1;
    for (fold_kind kind = FOLD_SUM; kind <= FOLD_TO_SOURCES; kind++)
        assert_folds(user, (fold_case){kind, 17, 140, kind});
    consumer_close(user);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_fold_is_right_at_any_width_and_alignment),
        cmocka_unit_test(a_grid_may_have_fewer_teams_than_there_are_lists),
    };
    return run_tests_in_scratch(tests);
}
