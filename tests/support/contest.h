#ifndef PERCH_TESTS_CONTEST_H
#define PERCH_TESTS_CONTEST_H

#include "tests/support/graph.h"

#include <math.h>

/* Replays every built-in on a generated graph of about 12 MB, and gives the cost of the best of the
 * others as a multiple of auto's. Without a rival that runs, there is no lead to give. */
static inline double lead_of_auto(const char *machine, const char *budget)
{
    const json_t *report;
    const char *job = text_of(
        "{dataset: graph, loader: {batch_size: 16, fanout: [6, 4]}, threads: 4, budget: %s}",
        budget);
    assert_ok(try_plan(
        job, (perch_plan_options){.machine = machine, .replay = 400, .compare = true}, &report));
    double own = 0;
    double others = INFINITY;
    for (size_t i = 0; i < json_array_size(json_at(report, "compare")); i++) {
        const json_t *entry = json_array_get(json_at(report, "compare"), i);
        if (strcmp(text_in(entry, "policy"), "auto") == 0)
            own = number_in(entry, "replayed.seconds_per_batch");
        else if (!json_object_get(entry, "refused"))
            others = fmin(others, number_in(entry, "replayed.seconds_per_batch"));
    }
    if (isinf(others))
        print_error("%s with %s: every other policy is refused\n", machine, budget);
    assert_true(isfinite(others) && own > 0);
    assert_near(number_in(report, "predicted.share.gpu"), number_in(report, "replayed.share.gpu"),
                0.03);
    assert_near(number_in(report, "predicted.share.host"), number_in(report, "replayed.share.host"),
                0.03);
    if (!(others >= 0.98 * own))
        print_error("%s with %s: auto takes %g, and another %g\n", machine, budget, own, others);
    return others / own;
}

static inline void prepare_contest(void)
{
    generate_graph("graph", 30000, 600000, 80);
}

#endif
