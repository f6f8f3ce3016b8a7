/* `perch plan`: where a job's data would go, and at what cost. */
#include "cli/commands/commands.h"
#include "cli/output/page/page.h"
#include "cli/output/plan_text.h"

#include "base/observer.h"
#include "trainer/run/plan.h"

static perch_status plan_job(invocation *call, perch_job *job, json_t **report, perch_error *err)
{
    const char *page = flag_value(call, "--html");
    perch_plan_options options = {.size = sizeof options,
                                  .machine = flag_value(call, "--machine"),
                                  .compare = flag_value(call, "--compare"),
                                  .curves = page};
    int64_t ranks = 0;
    TRY(flag_integer(call, "--replay", 1, &options.replay, err));
    TRY(flag_integer(call, "--ranks", 1, &ranks, err));
    TRY(plan_with_training(job, &options, ranks, call->observer, report, err));
    if (page) {
        TRY(write_plan_page(page, *report, err));
        log_info(call->observer, "wrote %s", page);
    }
    return PERCH_OK;
}

const command plan_command = {
    "plan",
    "JOB",
    "Show where the job's data would go, and what a batch would cost",
    {MACHINE_FLAG,
     {"--replay", "BATCHES", "also sample real batches, and count what they read"},
     {"--compare", NULL, "also rank every built-in policy"},
     {"--ranks", "N", "also predict training on the whole graph, in each mode, on N ranks"},
     {"--html", "FILE", "also draw the plan, as one self-contained page"},
     SET_FLAG},
    .run_job = plan_job,
    .print = print_plan,
};
