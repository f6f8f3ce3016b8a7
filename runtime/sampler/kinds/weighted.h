/* Sampling in proportion to weights, whose running totals are a column of the lists. */
#ifndef PERCH_RUNTIME_SAMPLER_KINDS_WEIGHTED_H
#define PERCH_RUNTIME_SAMPLER_KINDS_WEIGHTED_H

#include "runtime/sampler/kinds/kind.h"

/* For other kinds to share. Their `narrow` must call note_starts. */
perch_status pick_by_weight(const draw_tools *with, const frontier_chunk *work, int64_t *slots,
                            perch_error *err);
void weights_on_gpu(const scheme *sampling, void *edge_scratch, draw_edges_arguments *draw);

#endif
