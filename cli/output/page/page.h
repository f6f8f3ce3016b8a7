/* A plan, drawn. */
#ifndef PERCH_CLI_OUTPUT_PAGE_PAGE_H
#define PERCH_CLI_OUTPUT_PAGE_PAGE_H

#include "base/json.h"

/* Draws the report of perch_plan, made with `curves`, as one self-contained HTML page. */
perch_status write_plan_page(const char *path, const json_t *report, perch_error *err);

#endif
