/* A plan, for people. */
#ifndef PERCH_CLI_OUTPUT_PLAN_TEXT_H
#define PERCH_CLI_OUTPUT_PLAN_TEXT_H

#include "base/json.h"

/* Prints the report of perch_plan. */
void print_plan(const json_t *report);

#endif
