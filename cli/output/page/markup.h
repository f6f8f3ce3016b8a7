/* The one way in which anything is written to the page. */
#ifndef PERCH_CLI_OUTPUT_PAGE_MARKUP_H
#define PERCH_CLI_OUTPUT_PAGE_MARKUP_H

#include "base/error.h"

#include <stdio.h>

/* Like fprintf, except that every %s is escaped for use as text or within a quoted attribute, so
 * only `format` can hold markup. It knows %s, %d, %% and %f, which has two decimals and a point
 * whatever the locale. */
void emit(FILE *out, const char *format, ...) PRINTF_LIKE(2, 3);

/* "1 GPU", "8 GPUs" */
void emit_count(FILE *out, int count, const char *noun);

#endif
