/* Exact decimals, and dates. */
#include "tests/support/check.h"

#include "base/date.h"
#include "base/decimal.h"
#include "base/mix.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

static decimal decimal_of(const char *text)
{
    decimal number;
    assert_true(decimal_parse(text, strlen(text), &number));
    return number;
}

TEST(decimals_round_as_strtod_does)
{
    for (uint64_t i = 0; i < 3000; i++) {
        const char *text = text_of("-%" PRIu64 ".%" PRIu64 "e%d", mix(1, i) >> i % 64,
                                   mix(2, i) >> i / 47 % 64, (int)(mix(3, i) % 60) - 30);
        const decimal number = decimal_of(text);
        assert_near(decimal_real(&number), strtod(text, NULL), 0);
    }
    const char *const others[] = {"", "-", ".", "1e", "1e+", "1.2.3", "1,2.3", "0x10", "1 "};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_false(decimal_parse(others[i], strlen(others[i]), &(decimal){0}));
}

TEST(decimals_scale_exactly_or_not_at_all)
{
    int64_t value;
    decimal number = decimal_of("9007199254740993.00");
    assert_true(decimal_scaled(&number, 0, &value) && value == 9007199254740993);
    number = decimal_of("-9223372036,854775808");
    assert_true(decimal_scaled(&number, 9, &value) && value == INT64_MIN);
    assert_false(decimal_scaled(&number, 8, &value));
    number.negative = false;
    assert_false(decimal_scaled(&number, 9, &value));
    number = decimal_from_nanos(-2, 750000000);
    assert_near(decimal_real(&number), -1.25, 0);
}

TEST(dates_agree_with_the_c_library)
{
    for (time_t seconds = -4000000000; seconds < 8000000000; seconds += 3999971) {
        struct tm parts;
        char text[32];
        moment found;
        strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&seconds, &parts));
        assert_true(parse_date(text, false, &found));
        assert_int_equal(found.seconds, seconds);
    }
}

TEST(a_moment_may_be_spelled_in_many_ways)
{
    const char *const same[] = {
        "2024-02-29 14:05",          "2024/2/29T14:05:00",      "29.02.2024 14:05",
        "29 Feb 2024 2:05 PM",       "February 29, 2024 14:05", "29-FEB-2024 14:05:00 UTC",
        "2024-02-29T19:35:00+05:30", "2024-02-29 06:05-0800",   "29/02/2024 14:05"};
    moment found;
    for (size_t i = 0; i < COUNT_OF(same); i++) {
        assert_true(parse_date(same[i], true, &found));
        assert_int_equal(found.seconds, 1709215500);
    }
    assert_true(parse_date("1970-01-01T00:00:01.25", false, &found));
    assert_true(found.seconds == 1 && found.nanoseconds == 250000000);
    assert_true(parse_date("1/2/1970", false, &found) && found.reversible);
    assert_int_equal(found.seconds, 24 * 3600);
    const char *const wrong[] = {"2023-02-29",
                                 "2024-13-01",
                                 "2024-01-01T25:00",
                                 "31/1/2024",
                                 "1/2/24",
                                 "2024-01/02",
                                 "2024-01-01 noon",
                                 "2024",
                                 "1/2",
                                 "May 2024",
                                 "2024-01-01 12:00 EST",
                                 "2024-01-01 12:00.5",
                                 "2024-01-01 13:00 PM"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_false(parse_date(wrong[i], false, &found));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(decimals_round_as_strtod_does),
        cmocka_unit_test(decimals_scale_exactly_or_not_at_all),
        cmocka_unit_test(dates_agree_with_the_c_library),
        cmocka_unit_test(a_moment_may_be_spelled_in_many_ways),
    };
    return run_tests_in_scratch(tests);
}
