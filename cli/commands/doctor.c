/* `perch doctor`: this host's checks, or those of every rank's. */
#include "cli/commands/commands.h"
#include "cli/common/ranks.h"
#include "cli/output/text.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

static perch_status run_doctor(invocation *call, json_t **report, perch_error *err)
{
    char *text;
    TRY(perch_doctor(&text, err));
    if (!call->group)
        return json_adopt(text, report, err);
    json_t *own;
    TRY(json_adopt(text, &own, err));
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    json_put(&own, "host", json_text(host));
    json_t *all;
    TRY(ranks_gather_json(call->group, own, &all, err));
    *report = json_pack("{so}", "ranks", all);
    return PERCH_OK;
}

static bool has_finding(const json_t *report, const json_t *finding)
{
    const json_t *each;
    for (size_t i = 0; (each = item_of(report, "findings", i)); i++)
        if (json_equal(each, finding))
            return true;
    return false;
}

/* Leaves out those of `told`, which may be NULL. */
static void print_findings(const json_t *report, const json_t *told)
{
    const json_t *finding;
    for (size_t i = 0; (finding = item_of(report, "findings", i)); i++) {
        if (has_finding(told, finding))
            continue;
        printf("%-8s %-18s %s\n", json_text_at(finding, "status"), json_text_at(finding, "check"),
               json_text_at(finding, "found"));
        if (*json_text_at(finding, "fix"))
            printf("%-27s fix: %s\n", "", json_text_at(finding, "fix"));
    }
}

static void print_doctor(const json_t *report)
{
    print_findings(report, NULL);
    const json_t *first = item_of(report, "ranks", 0);
    const json_t *each;
    for (size_t rank = 0; (each = item_of(report, "ranks", rank)); rank++) {
        const bool alike =
            json_equal(json_object_get(each, "findings"), json_object_get(first, "findings"));
        printf("rank %zu, on %s%s\n", rank, json_text_at(each, "host"),
               rank == 0 ? ":"
               : alike   ? ", is as rank 0"
                         : ", differs from rank 0:");
        print_findings(each, rank == 0 ? NULL : first);
    }
}

const command doctor_command = {
    .name = "doctor",
    .summary = "Check this host's drivers, network and limits, and say what to change",
    .run = run_doctor,
    .print = print_doctor,
    .joins_ranks = true,
    .only_checks = true,
};
