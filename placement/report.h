/* Plans and their costs as JSON. Each function returns NULL when memory has run out. */
#ifndef PERCH_PLACEMENT_REPORT_H
#define PERCH_PLACEMENT_REPORT_H

#include "placement/cost.h"

/* `policy`, `memories`, `rules`, `pipeline` and `reasons`. */
json_t *report_plan(const coverage *covered, const usage *used);

/* `seconds_per_batch`, `share`, `bottleneck`, and the load on each rule, link and processor. */
json_t *report_cost(const priced_plan *priced);

#endif
