/* Bidirectional subgraphs. */
#ifndef PERCH_RUNTIME_SAMPLER_REVERSES_H
#define PERCH_RUNTIME_SAMPLER_REVERSES_H

#include "runtime/sampler/scratch.h"

/* Replaces a directional batch's edges with those and their reverses. */
perch_status add_reverses(sampler *self, perch_batch *batch, perch_error *err);
uint64_t reverses_bytes(uint64_t edges, uint64_t nodes);

#endif
