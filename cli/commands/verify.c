/* `perch verify`: a dataset's checksums and ids. */
#include "cli/commands/commands.h"
#include "cli/output/text.h"

#include <stdio.h>

static perch_status run_verify(invocation *call, json_t **report, perch_error *err)
{
    char *text;
    const bool accepts = flag_value(call, "--accept");
    if (accepts && call->group)
        return misuse(call, err,
                      "--accept writes one manifest, so run it without a launcher, on a host that "
                      "has the files that were changed, and then copy perch.yaml to the others");
    if (call->group)
        TRY(perch_verify_in_group(call->operand, call->group, call->observer, &text, err));
    else
        TRY((accepts ? perch_accept : perch_verify)(call->operand, call->observer, &text, err));
    return json_adopt(text, report, err);
}

static void print_verified(const json_t *report)
{
    const char *path = json_text_at(report, "path");
    const json_t *file;
    for (size_t i = 0; (file = item_of(report, "accepted", i)); i++)
        printf("accepted %s\n", json_string_value(file));
    size_t absent = 0;
    const json_t *part;
    for (size_t i = 0; (part = item_of(report, "parts", i)); i++) {
        if (json_is_true(json_object_get(part, "present")))
            continue;
        if (absent++ == 0)
            printf("%s: every checksum and id that is here is right; absent parts: %zu", path, i);
        else
            printf(", %zu", i);
    }
    if (absent == 0)
        printf("%s is whole: every checksum and id is right", path);
    putchar('\n');
}

const command verify_command = {
    "verify",
    "DATASET",
    "Check a dataset's checksums and ids",
    {{"--accept", NULL, "record the present checksums of a dataset that was edited on purpose"}},
    run_verify,
    print_verified,
    .joins_ranks = true,
    .only_checks = true,
};
