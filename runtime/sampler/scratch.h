/* One thread's scratch space for sampling. */
#ifndef PERCH_RUNTIME_SAMPLER_SCRATCH_H
#define PERCH_RUNTIME_SAMPLER_SCRATCH_H

#include "runtime/sampler/batch.h"
#include "runtime/sampler/kinds/kind.h"

typedef struct label_space {
    buffer direct;
    buffer hashed;
    label_table table;
    int64_t repeats; /* among the roots */
    bool keeps_form; /* it was reserved as one of the two, and the plan has no room for the other */
} label_space;

typedef struct remote_draws remote_draws;

typedef struct sampler {
    arena pool;
    const scheme *sampling;
    store_reader reader;
    spec_room specs;
    label_space *labels; /* by node type */
    buffer *drawn;       /* by edge type: how many edges each expansion gave */

    /* For one chunk. */
    buffer lists;
    buffer plain_ids;     /* of a disjoint batch's nodes */
    buffer chunk_scratch; /* these two are the kind of sampling's */
    buffer edge_scratch;

    buffer sorting[2];   /* for a bidirectional subgraph */
    remote_draws *ahead; /* NULL until lists are with other ranks */
} sampler;

/* Adds up the room that does not depend on a batch's size, and reserves it unless `self` is NULL.
 */
perch_status sampler_plan_chunk(sampler *self, const scheme *sampling, uint64_t *total,
                                perch_error *err);

/* A hash table of 2^bits cells is at most half full with `most` nodes. */
int label_hash_bits(uint64_t most);

/* The number of names that a type's nodes may go by in the spec's batch. */
int64_t label_limit(const scheme *sampling, const batch_spec *spec, size_t type);

/* Sizes a label table for at most `most` of `all` nodes, reserving it unless `space` is NULL. */
perch_status labels_plan(label_space *space, uint64_t most, int64_t all, uint64_t *total,
                         perch_error *err);

#endif
