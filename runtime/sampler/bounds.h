/* The most that a batch can hold. Buffers of these sizes never have to grow, and on the host their
 * untouched pages cost nothing. */
#ifndef PERCH_RUNTIME_SAMPLER_BOUNDS_H
#define PERCH_RUNTIME_SAMPLER_BOUNDS_H

#include "runtime/sampler/spec.h"

/* An induced subgraph's lists are read whole, so few at a time. */
enum { INDUCED_CHUNK_NODES = 256 };

typedef struct batch_bounds {
    batch_spec outline;
    uint64_t nodes[MAX_NODE_TYPES];
    uint64_t edges[MAX_SOURCES];      /* by edge type */
    uint64_t expansions[MAX_SOURCES]; /* how many lists are read */
} batch_bounds;

/* Where scheme_why_cpu has a reason, the true bounds are absurd, and these are generous estimates
 * instead. `strict` gives true bounds for any directional subgraph. */
void bounds_of(const scheme *sampling, const batch_spec *spec, bool strict, batch_bounds *out);

/* For all of the job's own batches. */
void bounds_of_job(const scheme *sampling, batch_bounds *out);

static inline uint64_t batch_table_rows(const batch_bounds *sizes, batch_table table)
{
    return table.of_edges ? sizes->edges[table.type] : sizes->nodes[table.type];
}

/* Of any one node type or table. */
uint64_t bounds_most_rows(const scheme *sampling, const batch_bounds *most);

#endif
