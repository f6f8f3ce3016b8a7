/* The description of a dataset, for people. */
#ifndef PERCH_CLI_OUTPUT_DATASET_TEXT_H
#define PERCH_CLI_OUTPUT_DATASET_TEXT_H

#include "base/json.h"

void print_dataset(const json_t *report);

#endif
