/* For commands whose result is a file for another program: their report is its `text`. */
#ifndef PERCH_CLI_OUTPUT_SCRIPT_H
#define PERCH_CLI_OUTPUT_SCRIPT_H

#include "base/json.h"

#include <stdio.h>

typedef perch_status (*script_writer)(FILE *script, perch_error *err);

perch_status report_script(script_writer write, json_t **report, perch_error *err);
void print_script(const json_t *report);

#endif
