/* `perch info`: what a dataset holds. */
#include "cli/commands/commands.h"
#include "cli/output/dataset_text.h"

static perch_status run_info(invocation *call, json_t **report, perch_error *err)
{
    perch_dataset *dataset;
    char *text;
    TRY(perch_dataset_open(call->operand, &dataset, err));
    const perch_status status = perch_dataset_describe(dataset, &text, err);
    perch_dataset_close(dataset);
    TRY(status);
    return json_adopt(text, report, err);
}

const command info_command = {"info", "DATASET", "Describe a dataset",
                              {{0}},  run_info,  print_dataset};
