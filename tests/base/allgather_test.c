#include "tests/support/ranks.h"

#include "base/allgather.h"

#include <stdalign.h>

enum { RANKS = 3 };

static perch_status wait_on(void *context, perch_error *err)
{
    (void)context, (void)err;
    return PERCH_OK;
}

static perch_status gather_in(void *context, const void *mine, size_t bytes, void *all,
                              perch_error *err)
{
    const perch_group *group = context;
    return group->all_gather(group->context, mine, bytes, all, &(perch_patience){NULL, wait_on},
                             err);
}

static void gather_in_every_form(const perch_group *group, void *context)
{
    (void)context;
    static const char *const texts[RANKS] = {"sixteen letters.", "", "the longest of the three"};
    const fixed_allgather over = {gather_in, (void *)group, RANKS};
    const char *own = texts[group->rank];
    const byte_span mine = {*own ? own : NULL, strlen(own)};
    arena pool = {0};
    const byte_span *each;
    assert_ok(allgather_each(over, mine, &pool, &each, ERR));
    for (int rank = 0; rank < RANKS; rank++) {
        assert_string_equal(each[rank].data, texts[rank]);
        assert_int_equal(each[rank].bytes, strlen(texts[rank]));
        assert_int_equal((uintptr_t)each[rank].data % alignof(max_align_t), 0);
    }

    void *joined;
    size_t bytes;
    assert_ok(allgather_joined(over, mine, &pool, &joined, &bytes, ERR));
    assert_int_equal(bytes, 40);
    assert_memory_equal(joined, "sixteen letters.the longest of the three", bytes);
    arena_free(&pool);

    json_t *list;
    assert_ok(
        allgather_json(over, json_pack("{sf}", "share", 0.1 * group->rank + 0.2), &list, ERR));
    assert_int_equal(json_array_size(list), RANKS);
    assert_true(json_number_at(json_array_get(list, 1), "share") == 0.1 + 0.2);
    json_decref(list);
}

TEST(ranks_gather_any_lengths_and_lose_no_digit)
{
    run_ranks(RANKS, gather_in_every_form, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_gather_any_lengths_and_lose_no_digit),
    };
    return run_tests_in_scratch(tests);
}
