/* plan, and the commands that give it a profile or a policy to work from. */
#include "cli/command.h"
#include "cli/page/page.h"
#include "cli/plan_text.h"

#include "base/names.h"
#include "base/observer.h"
#include "trainer/run/budget.h"

#include <stdio.h>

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

static perch_status run_plan(invocation *call, json_t **report, perch_error *err)
{
    return with_job(call, NULL, plan_job, report, err);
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
    run_plan,
    print_plan,
};

static perch_status profile_job(invocation *call, perch_job *job, json_t **report, perch_error *err)
{
    const perch_profile_options options = {.size = sizeof options,
                                           .output = flag_value(call, "--output")};
    char *text;
    TRY(perch_profile(job, &options, call->observer, &text, err));
    return json_adopt(text, report, err);
}

static perch_status run_profile(invocation *call, json_t **report, perch_error *err)
{
    return with_job(call, NULL, profile_job, report, err);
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
    run_profile,
    print_profile,
};

static perch_status select_text(invocation *call, json_t *all, json_t **report, perch_error *err)
{
    json_t *policies = json_object_get(all, "policies");
    const bool definitions = flag_value(call, "--definitions");
    if (definitions && call->operand)
        return misuse(call, err, "give either a policy's name or --definitions");
    if (!definitions && !call->operand) {
        *report = json_pack("{sO}", "policies", policies);
        return PERCH_OK;
    }
    json_t *text = definitions ? json_object_get(all, "definitions")
                               : json_object_get(policies, call->operand);
    if (text) {
        *report = json_pack("{sO}", "text", text);
        return PERCH_OK;
    }
    name_hint hint = hint_for(call->operand);
    for (void *at = json_object_iter(policies); at; at = json_object_iter_next(policies, at))
        hint_offer(&hint, json_object_iter_key(at));
    return fail(err, PERCH_EINVAL, "unknown policy '%s'; %s", call->operand, hint_text(&hint));
}

static perch_status run_policy(invocation *call, json_t **report, perch_error *err)
{
    char *text;
    json_t *all;
    TRY(perch_policies(&text, err));
    TRY(json_adopt(text, &all, err));
    const perch_status status = select_text(call, all, report, err);
    json_decref(all);
    return status;
}

/* A built-in's first line is a comment that sums it up. */
static void print_policy(const json_t *report)
{
    fputs(json_text_at(report, "text"), stdout);
    const char *name;
    json_t *code;
    json_object_foreach(json_object_get(report, "policies"), name, code)
    {
        const char *summary = json_string_value(code) + strlen("-- ");
        printf("%-21s %.*s\n", name, (int)strcspn(summary, ".\n"), summary);
    }
}

const command policy_command = {
    "policy",
    "[NAME]",
    "List the built-in policies, or print one to edit",
    {{"--definitions", NULL, "print the language's definitions for the Lua language server"}},
    run_policy,
    print_policy,
};
