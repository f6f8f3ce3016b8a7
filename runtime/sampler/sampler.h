/* The sampler makes batches on the CPU. */
#ifndef PERCH_RUNTIME_SAMPLER_SAMPLER_H
#define PERCH_RUNTIME_SAMPLER_SAMPLER_H

#include "runtime/sampler/scratch.h"

perch_status sampler_create(const scheme *sampling, const store *rows, traffic *counts,
                            ledger *budget, sampler **out, perch_error *err);
void sampler_destroy(sampler *self);

uint64_t sampler_bytes(const scheme *sampling, const batch_bounds *most);
perch_status sampler_reserve(sampler *self, const batch_bounds *most, perch_error *err);

/* Samples the subgraph. */
perch_status sampler_run(sampler *self, const batch_spec *spec, perch_batch *batch,
                         perch_error *err);

/* Adds the rows of the job's tables. */
perch_status sampler_gather(sampler *self, perch_batch *batch, perch_error *err);

/* The local ids [begin, end) of the nodes of one type that a hop expands. */
typedef struct id_range {
    int64_t begin;
    int64_t end;
} id_range;

id_range hop_frontier(const perch_batch *batch, size_t type, int32_t hop);

#endif
