/* Batches do not depend on the parts, the ranks or the route, for any kind of sampling. */
#include "tests/cluster/compare.h"

/* The kinds are divided among the cases, and each route still gets them all. */
enum { GROUPS = IS_SANITIZED ? 3 : 2 };

static void compare(const char *route, size_t parts, int32_t ranks, size_t turn)
{
    assert_kinds_as_in_one_process(route, parts, ranks, turn, GROUPS);
}

TEST(in_one_process_that_has_all_the_parts)
{
    compare("auto", 2, 1, 0);
    compare("auto", 4, 1, 1);
}

TEST(through_shared_memory)
{
    for (int32_t ranks = 2; ranks <= 4; ranks++)
        compare("shm", (size_t)ranks, ranks, (size_t)ranks);
}

TEST(over_ucx)
{
    for (int32_t ranks = 2; ranks <= 4; ranks++)
        compare("ucx", (size_t)ranks, ranks, (size_t)ranks + 3);
}

TEST(with_more_parts_than_ranks_or_fewer_or_none)
{
    compare("ucx", 4, 3, 8);
    compare("ucx", 2, 3, 9);
    compare("ucx", 1, 2, 10);
    compare("auto", 2, 3, 11);
    compare("auto", 1, 2, 12);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(in_one_process_that_has_all_the_parts),
        cmocka_unit_test(through_shared_memory),
        cmocka_unit_test(over_ucx),
        cmocka_unit_test(with_more_parts_than_ranks_or_fewer_or_none),
    };
    return run_tests_in_scratch(tests);
}
