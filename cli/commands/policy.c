/* `perch policy`: the built-in policies, as text. */
#include "cli/commands/commands.h"

#include "base/names.h"

#include <stdio.h>

static perch_status run_policy(invocation *call, json_t **report, perch_error *err)
{
    char *json;
    json_auto_t *all = NULL;
    TRY(perch_policies(&json, err));
    TRY(json_adopt(json, &all, err));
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
