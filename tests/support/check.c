#include "tests/support/check.h"

#include "base/file.h"
#include "base/mix.h"

#include <fnmatch.h>
#include <ftw.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

_Thread_local perch_error test_error;
static arena lasting;
static char scratch[256];

void check_ok(perch_status status, const char *call, const char *file, int line)
{
    if (status != PERCH_OK) {
        print_error("%s failed: %s\n", call, test_error.message);
        _fail(file, line);
    }
}

void check_contains(const char *text, const char **parts, const char *file, int line)
{
    for (; *parts; parts++)
        if (!strstr(text, *parts)) {
            print_error("\"%s\" is missing from: %s\n", *parts, text);
            _fail(file, line);
        }
}

void check_failure(perch_status status, perch_status expected, const char **parts, const char *file,
                   int line)
{
    if (status != expected || test_error.status != expected) {
        print_error("status %d, expected %d: %s\n", status, expected,
                    status == PERCH_OK ? "it succeeded" : test_error.message);
        _fail(file, line);
    }
    check_contains(test_error.message, parts, file, line);
}

void check_near(double value, double expected, double tolerance, const char *what, const char *file,
                int line)
{
    if (!(fabs(value - expected) <= tolerance)) {
        print_error("%s is %.9g, not within %g of %.9g\n", what, value, tolerance, expected);
        _fail(file, line);
    }
}

void *test_memory(size_t count, size_t item_bytes)
{
    void *memory = arena_alloc(&lasting, count, item_bytes);
    if (!memory)
        abort();
    return memory;
}

const char *text_of(const char *format, ...)
{
    char text[8192];
    va_list args;
    va_start(args, format);
    const int length = vsnprintf(text, sizeof text, format, args);
    va_end(args);
    assert_in_range(length, 0, sizeof text - 1);
    return memcpy(test_memory((size_t)length + 1, 1), text, (size_t)length);
}

const char *write_bytes(const char *path, const void *data, size_t bytes)
{
    arena pool = {0};
    assert_ok(folder_make(path_folder(&pool, path), ERR));
    arena_free(&pool);
    FILE *stream = fopen(path, "w");
    assert_non_null(stream);
    assert_int_equal(fwrite(data, 1, bytes, stream), bytes);
    assert_int_equal(fclose(stream), 0);
    return path;
}

const char *write_text(const char *path, const char *text)
{
    return write_bytes(path, text, strlen(text));
}

#define SHARED_DATA PERCH_SOURCE_DIR "/../shared/data"

const char *shared_data(const char *name)
{
    return text_of(SHARED_DATA "/%s", name);
}

bool shared_data_is_present(void)
{
    return path_is_folder(SHARED_DATA);
}

enum { SKIPPED = 77 }; /* for CTest */

int exit_status_without(const char *what)
{
    const char *ci = getenv("CI");
    const bool must_run = ci && strcmp(ci, "true") == 0;
    print_message("%s: this needs %s\n", must_run ? "CI may not skip a test" : "skipped", what);
    return must_run ? EXIT_FAILURE : SKIPPED;
}

void skip_or_fail(const char *what, const char *file, int line)
{
    if (exit_status_without(what) == SKIPPED)
        _skip(file, line);
    else
        _fail(file, line);
}

int enter_scratch_folder(void **state)
{
    (void)state;
    const char *parent = getenv("TMPDIR");
    snprintf(scratch, sizeof scratch, "%s/perch-test-XXXXXX", parent ? parent : "/tmp");
    if (!mkdtemp(scratch) || chdir(scratch) != 0)
        return -1;
    return setenv("XDG_CACHE_HOME", text_of("%s/.cache", scratch), 1);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

void remove_tree(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    assert_false(path_exists(path));
}

int leave_scratch_folder(void **state)
{
    (void)state;
    arena_free(&lasting);
    return chdir("/") == 0 ? nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS) : -1;
}

static void (*prepare_group)(void);

static int enter_and_prepare(void **state)
{
    const int status = enter_scratch_folder(state);
    if (status == 0 && prepare_group)
        prepare_group();
    return status;
}

static void shuffle_tests(struct CMUnitTest *tests, size_t count, uint64_t seed)
{
    for (size_t i = 1; i < count; i++) {
        const size_t other = mix_below(mix(seed, i), i + 1);
        const struct CMUnitTest moved = tests[i];
        tests[i] = tests[other];
        tests[other] = moved;
    }
}

int run_test_group(void (*prepare)(void), const struct CMUnitTest *tests, size_t count)
{
    static struct CMUnitTest chosen[256];
    const char *pattern = getenv("PERCH_TEST_ONLY");
    const char *seed = getenv("PERCH_TEST_SHUFFLE");
    size_t taken = 0;
    assert_true(count <= COUNT_OF(chosen));
    for (size_t i = 0; i < count; i++)
        if (!pattern || fnmatch(pattern, tests[i].name, 0) == 0)
            chosen[taken++] = tests[i];
    if (taken == 0) {
        print_error("no test is named %s\n", pattern);
        return EXIT_FAILURE;
    }
    if (seed)
        shuffle_tests(chosen, taken, strtoull(seed, NULL, 10));
    prepare_group = prepare;
    return _cmocka_run_group_tests("tests", chosen, taken, enter_and_prepare, leave_scratch_folder);
}
