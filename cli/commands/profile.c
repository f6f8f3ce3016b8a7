/* `perch profile`: a job's sizes and hotness, to plan from. */
#include "cli/commands/commands.h"

#include <stdio.h>

static perch_status profile_job(invocation *call, perch_job *job, json_t **report, perch_error *err)
{
    const perch_profile_options options = {.size = sizeof options,
                                           .output = flag_value(call, "--output")};
    char *text;
    TRY(perch_profile(job, &options, call->observer, &text, err));
    return json_adopt(text, report, err);
}

static void print_profile(const json_t *report)
{
    printf("wrote %s; `perch plan` takes it in place of the dataset\n",
           json_text_at(report, "path"));
}

const command profile_command = {
    "profile",
    "JOB",
    "Save the job's sizes and hotness curves, to plan from without the data",
    {{"--output", "FILE", "the profile to write", "-o", .required = true}, SET_FLAG},
    .run_job = profile_job,
    .print = print_profile,
};
