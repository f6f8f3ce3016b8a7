/* What one rank measured in `perch bench`, and the report on all of them. */
#ifndef PERCH_CLI_BENCH_MEASUREMENT_H
#define PERCH_CLI_BENCH_MEASUREMENT_H

#include "cli/common/loaders.h"
#include "trainer/run/trainer.h"

typedef struct measurement {
    const char *stage;
    int64_t batches;
    double startup_seconds;
    double seconds;
    int64_t nodes;
    int64_t edges;
    uint64_t bytes;
    int32_t gpus;
    const loader_set *readers; /* NULL: rows were read without a loader */
} measurement;

/* A collective. */
perch_status bench_report(const measurement *own, rank_group *peers, json_t **out,
                          perch_error *err);

void print_bench_report(const json_t *report);

typedef struct whole_request {
    int64_t passes; /* 0: the usual number */
    int64_t width;
    bool keep_order;
    double opened_at;
    const perch_observer *observer;
} whole_request;

perch_status bench_aggregation(const whole_request *asked, perch_job *job, json_t **report,
                               perch_error *err);
perch_status bench_whole_training(const whole_request *asked, trainer *learner, json_t **report,
                                  perch_error *err);

#endif
