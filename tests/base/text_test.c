#include "tests/support/check.h"

#include "base/document.h"
#include "base/file.h"
#include "base/names.h"

#include <stdlib.h>

static arena pool;

static uint64_t bytes_of(const char *text, uint64_t total)
{
    amount size;
    assert_ok(parse_amount(text, &size, ERR));
    return amount_of(size, total);
}

TEST(sizes_are_read_as_people_write_them)
{
    assert_int_equal(bytes_of("110MB", 0), 110000000);
    assert_int_equal(bytes_of("2G", 0), 2 * GIB);
    assert_int_equal(bytes_of("1.5 gib", 0), 3 * GIB / 2);
    assert_int_equal(bytes_of("1e3", 0), 1000);
    assert_int_equal(bytes_of("29%", 100), 29);
    amount size;
    const char *const wrong[] = {"", "GB", "-1GB", "2 GiBs", "1,5GB", "nan", "0x10", "1e30"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_fails(parse_amount(wrong[i], &size, ERR), PERCH_EINVAL, "is not a size");
    assert_fails(parse_amount("101%", &size, ERR), PERCH_EINVAL, "more than 100%");
}

TEST(numbers_are_exact_or_refused)
{
    int64_t integer;
    assert_true(parse_integer("-9223372036854775808", &integer) && integer == INT64_MIN);
    assert_false(parse_integer("9223372036854775808", &integer));
    assert_false(parse_integer("12a", &integer));
    assert_false(parse_integer("-", &integer));
    const char *const reals[] = {"0.1", "-123456.789012345", "1.0000000000000002", "5e-4", ".5",
                                 "7."};
    for (size_t i = 0; i < COUNT_OF(reals); i++) {
        double real;
        assert_true(parse_real(reals[i], &real) && real == strtod(reals[i], NULL));
    }
    assert_false(parse_real(".", &(double){0}));
    assert_string_equal(count_text(-1234567).text, "-1,234,567");
    assert_string_equal(bytes_text(3 * GIB / 2).text, "1.50 GiB");
}

TEST(a_wrong_name_gets_the_nearest_or_the_list)
{
    const char *const names[] = {"fanout", "batch_size", NULL};
    int index;
    assert_fails(choose_name("fanuot", names, "key", &index, ERR), PERCH_EINVAL,
                 "did you mean 'fanout'?");
    assert_fails(choose_name("colour", names, "key", &index, ERR), PERCH_EINVAL,
                 "choose from: fanout, batch_size");
}

static perch_status parse(const char *text)
{
    doc_node root;
    const perch_status status = document_parse(&pool, text, "a.yaml", true, &root, ERR);
    arena_free(&pool);
    return status;
}

TEST(bad_yaml_is_refused_with_its_line)
{
    assert_fails(parse("a: 1\nb: [1,\n"), PERCH_EFORMAT, "a.yaml:3", "not valid YAML");
    assert_fails(parse("a: 1\nb: 2\na: 3\n"), PERCH_EFORMAT, "a.yaml:3",
                 "already given at a.yaml:1");
    assert_fails(parse("a:\n\tb: 1\n"), PERCH_EFORMAT, "a.yaml:2", "tabs");
    assert_fails(parse("a:\xc2\xa0x\nb: 1\n"), PERCH_EFORMAT, "a.yaml:2", "no-break spaces");
    assert_fails(parse("a: 1\n---\nb: 2\n"), PERCH_EFORMAT, "second YAML document");
    assert_fails(parse(memset(test_memory(1001, 1), '[', 1000)), PERCH_EFORMAT, "nested more than");
    const char *bomb = "a0: &a0 [1, 1, 1, 1, 1, 1, 1, 1]\n";
    for (int i = 1; i < 12; i++)
        bomb = text_of("%sa%d: &a%d [*a%d, *a%d, *a%d, *a%d]\n", bomb, i, i, i - 1, i - 1, i - 1,
                       i - 1);
    assert_fails(parse(bomb), PERCH_EFORMAT, "counting aliases");
}

TEST(a_merge_key_adds_what_a_map_lacks)
{
    doc_node root;
    assert_ok(document_parse(&pool, "[&a {x: 1, y: 2}, {y: 3, <<: [*a, {x: 4, z: 5}]}]", "a.yaml",
                             true, &root, ERR));
    assert_int_equal(root.items[1].count, 3);
    assert_string_equal(doc_find(&root.items[1], "x")->text, "1");
    assert_string_equal(doc_find(&root.items[1], "y")->text, "3");
    assert_string_equal(doc_find(&root.items[1], "z")->text, "5");
    assert_fails(parse("<<: 1"), PERCH_EINVAL, "a.yaml:1", "must be a map");
    assert_fails(parse("<<: {}\n<<: {}"), PERCH_EFORMAT, "a.yaml:2", "already given");
}

TEST(text_files_may_have_any_usual_encoding)
{
    char *text;
    assert_ok(file_read_text(&pool, write_text("bom", "\xef\xbb\xbfhi"), 100, &text, ERR));
    assert_string_equal(text, "hi");
    assert_ok(file_read_text(&pool, write_bytes("wide", "\xff\xfeh\0i\0", 6), 100, &text, ERR));
    assert_string_equal(text, "hi");
    assert_fails(file_read_text(&pool, write_bytes("binary", "a\0b", 3), 100, &text, ERR),
                 PERCH_EFORMAT, "not a text file");
    assert_fails(file_read_text(&pool, "bom", 2, &text, ERR), PERCH_EFORMAT, "limit");
    arena_free(&pool);
}

static perch_status write_half(FILE *stream, const void *context, perch_error *err)
{
    fputs(context, stream);
    return fail(err, PERCH_EIO, "gave up");
}

TEST(a_failed_replacement_leaves_the_old_file_and_nothing_else)
{
    char *text;
    char **names;
    size_t count;
    assert_fails(file_replace(write_text("kept/file", "old"), write_half, "new", ERR), PERCH_EIO,
                 "gave up");
    assert_ok(file_read_text(&pool, "kept/file", 100, &text, ERR));
    assert_string_equal(text, "old");
    assert_ok(folder_list(&pool, "kept", &names, &count, ERR));
    assert_int_equal(count, 1);
    arena_free(&pool);
}

static perch_status write_all(FILE *stream, const void *text, perch_error *err)
{
    return fputs(text, stream) < 0 ? fail_errno(err, "cannot write") : PERCH_OK;
}

TEST(what_a_killed_replacement_left_is_removed_by_the_next)
{
    const char *left = write_text("swept/file.partial-0123456789abcdef", "half");
    const char *other = write_text("swept/file.partial-results", "mine");
    assert_ok(file_replace("swept/file", write_all, "whole", ERR));
    assert_true(!path_exists(left) && path_exists(other));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_are_read_as_people_write_them),
        cmocka_unit_test(numbers_are_exact_or_refused),
        cmocka_unit_test(a_wrong_name_gets_the_nearest_or_the_list),
        cmocka_unit_test(bad_yaml_is_refused_with_its_line),
        cmocka_unit_test(a_merge_key_adds_what_a_map_lacks),
        cmocka_unit_test(text_files_may_have_any_usual_encoding),
        cmocka_unit_test(a_failed_replacement_leaves_the_old_file_and_nothing_else),
        cmocka_unit_test(what_a_killed_replacement_left_is_removed_by_the_next),
    };
    return run_tests_in_scratch(tests);
}
