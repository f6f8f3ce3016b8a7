/* The cost model: what a batch takes under a plan, with every reader busy at once.
 *
 * Each read is charged to the processor that waits for it and to every link that it crosses. Those
 * all work in parallel, so the time per batch is that of the busiest, which is the bottleneck.
 * docs/planning.md gives the prices. */
#ifndef PERCH_PLACEMENT_COST_H
#define PERCH_PLACEMENT_COST_H

#include "placement/memory_usage.h"

typedef enum origin_class {
    FROM_GPU,
    FROM_PEER,
    FROM_HOST,
    FROM_FILE,
    FROM_REMOTE,
    ORIGIN_CLASSES,
} origin_class;

extern const char *const origin_class_names[ORIGIN_CLASSES];

double origin_total(const double amounts[ORIGIN_CLASSES]);

/* Amounts by class as a JSON object of fractions of their sum. */
json_t *shares_json(const double amounts[ORIGIN_CLASSES]);

/* All per batch, averaged over the loaders. It lives in its coverage's arena. */
typedef struct cost {
    double seconds;
    char bottleneck[128];
    double total_seconds; /* of all processors together: it ranks plans that share a bottleneck */

    double table_bytes[ORIGIN_CLASSES];
    double list_reads[ORIGIN_CLASSES];
    double edges;
    double *rule_table_bytes; /* served by each rule */
    double *rule_list_reads;

    double cpu_seconds; /* of all workers together */
    double *gpu_seconds;
    double (*link_bytes)[2]; /* forward, then backward */
    double storage_reads;
    double network_bytes;   /* into the host */
    double one_sided_bytes; /* of those */
} cost;

/* A coverage, its usage and its cost together. Free it with coverage_free(&out->covered). */
typedef struct priced_plan {
    coverage covered;
    usage used;
    cost price;
} priced_plan;

perch_status price_plan(const plan *subject, const demand_source *reads, priced_plan *out,
                        perch_error *err);

#endif
