/* What the commands that make a dataset share. */
#ifndef PERCH_CLI_DATASETS_H
#define PERCH_CLI_DATASETS_H

#include "cli/command.h"

#define OUTPUT_FLAG                                                                                \
    {                                                                                              \
        "--output", "DATASET", "the folder to make; it must not exist", "-o", .required = true     \
    }

void print_dataset(const json_t *report);

#endif
