/* A command replaces only a file of the form that it writes, so that a slip costs nobody's data. */
#ifndef PERCH_BASE_OUTPUT_H
#define PERCH_BASE_OUTPUT_H

#include "base/error.h"

#include <stdio.h>

typedef perch_status (*form_check)(FILE *stream, const void *context, bool *fits, perch_error *err);

/* Fails if `path` is a file with something in it that does not fit. `what` names the form. */
perch_status output_check(const char *path, const char *what, form_check check, const void *context,
                          perch_error *err);

/* The same for a form of text that has `mark` near its start. */
perch_status output_check_mark(const char *path, const char *what, const char *mark,
                               perch_error *err);

#endif
