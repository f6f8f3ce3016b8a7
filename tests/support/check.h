/* What every test needs: cmocka, assertions on perch's errors, and a scratch folder. */
#ifndef PERCH_TESTS_CHECK_H
#define PERCH_TESTS_CHECK_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>
#undef fail /* base/error.h has its own */
#undef fail_msg

#include "base/checked.h"
#include "base/error.h"

/* A sanitizer is slow, and learns little from more cases along the same paths. */
#if defined(PERCH_HAS_ASAN) || defined(__SANITIZE_THREAD__)
enum { IS_SANITIZED = true };
#else
enum { IS_SANITIZED = false };
#endif
#ifdef __SANITIZE_THREAD__ /* the slowest by far */
enum { IS_THREAD_SANITIZED = true };
#else
enum { IS_THREAD_SANITIZED = false };
#endif

/* The error that tests pass to the calls which they check. */
extern _Thread_local perch_error test_error;
#define ERR (&test_error)

#define assert_ok(call) check_ok(call, #call, __FILE__, __LINE__)

/* The call must fail with `status`, and its message contain each of the further arguments. */
#define assert_fails(call, status, ...)                                                            \
    check_failure(call, status, (const char *[]){__VA_ARGS__, NULL}, __FILE__, __LINE__)
#define assert_contains(text, ...)                                                                 \
    check_contains(text, (const char *[]){__VA_ARGS__, NULL}, __FILE__, __LINE__)
#define assert_near(value, expected, tolerance)                                                    \
    check_near(value, expected, tolerance, #value, __FILE__, __LINE__)

void check_ok(perch_status status, const char *call, const char *file, int line);
void check_failure(perch_status status, perch_status expected, const char **parts, const char *file,
                   int line);
void check_contains(const char *text, const char **parts, const char *file, int line);
void check_near(double value, double expected, double tolerance, const char *what, const char *file,
                int line);

/* Text and zeroed memory that last until the tests end. */
const char *text_of(const char *format, ...) PRINTF_LIKE(1, 2);
void *test_memory(size_t count, size_t item_bytes);

/* Tests run inside a scratch folder, so plain names are paths. Both return `path`. */
const char *write_text(const char *path, const char *text);
const char *write_bytes(const char *path, const void *data, size_t bytes);

/* Of a file, or a folder and all in it. One that does not exist is fine. */
void remove_tree(const char *path);

/* A file under the data folder beside the checkout. */
const char *shared_data(const char *name);

/* A contributor's machine may lack something that a test needs, and the test is then skipped. CI
 * must have everything, so with CI=true it fails. One is for main to return, and one for a test. */
int exit_status_without(const char *what);
#define skip_without(what) skip_or_fail(what, __FILE__, __LINE__)
void skip_or_fail(const char *what, const char *file, int line);

#define SKIP_WITHOUT_SHARED_DATA()                                                                 \
    do {                                                                                           \
        if (!shared_data_is_present())                                                             \
            return exit_status_without("../shared/data, beside the checkout");                     \
    } while (0)
bool shared_data_is_present(void);

int enter_scratch_folder(void **state);
int leave_scratch_folder(void **state);

/* What several tests share belongs in `prepare`, which runs first in the scratch folder, so that
 * each passes alone and in any order. PERCH_TEST_ONLY is a pattern of the names to run, with * and
 * ?, and PERCH_TEST_SHUFFLE a seed for their order. */
#define run_tests_after(prepare, tests) run_test_group(prepare, tests, COUNT_OF(tests))
#define run_tests_in_scratch(tests) run_tests_after(NULL, tests)
int run_test_group(void (*prepare)(void), const struct CMUnitTest *tests, size_t count);

#define TEST(name) static void name(void **state __attribute__((unused)))

#endif
