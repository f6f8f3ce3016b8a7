/* For commands whose result is a file for another program: their report is its `text`. */
#ifndef PERCH_CLI_OUTPUT_SCRIPT_H
#define PERCH_CLI_OUTPUT_SCRIPT_H

#include "base/file.h"
#include "base/json.h"

perch_status report_script(file_writer write, json_t **report, perch_error *err);
void print_script(const json_t *report);

#endif
