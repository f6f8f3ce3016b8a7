/* Raising errors. A function that can fail returns perch_status and takes `perch_error *err` last.
 *
 * TRY returns early, so a function that uses it owns nothing but locals marked with CLEANUP. An
 * object that outlives its function is allocated zeroed, filled by a function full of TRYs, and
 * destroyed on failure. */
#ifndef PERCH_BASE_ERROR_H
#define PERCH_BASE_ERROR_H

#include <perch/status.h>

#include <errno.h>

#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

void error_set(perch_error *err, perch_status status, const char *format, ...) PRINTF_LIKE(3, 4);
void error_set_errno(perch_error *err, int code, const char *format, ...) PRINTF_LIKE(3, 4);

/* Puts "CONTEXT: " before the message if `status` is a failure. */
void error_prefix(perch_error *err, perch_status status, const char *format, ...) PRINTF_LIKE(3, 4);

/* Macros, so that the compiler and the analyser can see that the result is never PERCH_OK. */
#define fail(err, status, ...) (error_set(err, status, __VA_ARGS__), (status))
#define fail_errno(err, ...) (error_set_errno(err, errno, __VA_ARGS__), PERCH_EIO)
#define fail_memory(err, what) fail(err, PERCH_ENOMEM, "out of memory for %s", what)

/* Passes on an error that was recorded elsewhere, such as on another thread. */
static inline perch_status error_forward(perch_error *err, const perch_error *cause)
{
    if (err)
        *err = *cause;
    return cause->status;
}

#define TRY(call)                                                                                  \
    do {                                                                                           \
        perch_status tried_ = (call);                                                              \
        if (tried_ != PERCH_OK)                                                                    \
            return tried_;                                                                         \
    } while (0)

/* TRY, with error_prefix's context on failure. */
#define TRY_AT(call, err, ...)                                                                     \
    do {                                                                                           \
        perch_status tried_ = (call);                                                              \
        if (tried_ != PERCH_OK) {                                                                  \
            error_prefix(err, tried_, __VA_ARGS__);                                                \
            return tried_;                                                                         \
        }                                                                                          \
    } while (0)

/* Calls `function(&variable)` however the variable's block is left. It needs an initial value:
 *     buffer chunk CLEANUP(buffer_free) = {0}; */
#define CLEANUP(function) __attribute__((cleanup(function)))

/* Refuses a NULL argument of a public function. */
#define REQUIRE(pointer, err)                                                                      \
    do {                                                                                           \
        if (!(pointer))                                                                            \
            return fail(err, PERCH_EINVAL, "%s: %s is NULL", __func__, #pointer);                  \
    } while (0)

#endif
