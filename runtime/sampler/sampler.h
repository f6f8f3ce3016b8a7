/* The sampler: one thread's scratch space, and the making of a batch with it. */
#ifndef PERCH_RUNTIME_SAMPLER_SAMPLER_H
#define PERCH_RUNTIME_SAMPLER_SAMPLER_H

#include "runtime/sampler/batch.h"
#include "runtime/store/reader.h"

/* A frontier is expanded in chunks, so that each pass over a chunk finds the last in the cache. */
enum { CHUNK_NODES = 4096 };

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
    const catalog *data;
    store_reader reader;
    spec_room specs;
    label_space *labels; /* by node type */
    buffer *drawn;       /* by edge type: how many edges each expansion gave */

    /* For one chunk. */
    buffer lists;
    buffer plain_ids; /* of a disjoint batch's nodes */
    buffer searches;  /* a search_room, for times and weights */
    buffer taken;     /* the weights drawn so far */

    buffer sorting[2];   /* for a bidirectional subgraph */
    remote_draws *ahead; /* NULL until lists are with other ranks */
} sampler;

perch_status sampler_create(const store *rows, traffic *counts, ledger *budget, sampler **out,
                            perch_error *err);
void sampler_destroy(sampler *self);

uint64_t sampler_bytes(const catalog *data, const batch_bounds *most);
perch_status sampler_reserve(sampler *self, const batch_bounds *most, perch_error *err);

/* As much of that as does not depend on a batch's size. */
perch_status sampler_plan_chunk(sampler *self, const catalog *data, uint64_t *total,
                                perch_error *err);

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

/* A hash table of 2^bits cells is at most half full with `most` nodes. */
int label_hash_bits(uint64_t most);

/* The number of names that a type's nodes may go by in the spec's batch. */
int64_t label_limit(const catalog *data, const batch_spec *spec, size_t type);

/* Sizes a label table for at most `most` of `all` nodes, reserving it unless `space` is NULL. */
perch_status labels_plan(label_space *space, uint64_t most, int64_t all, uint64_t *total,
                         perch_error *err);

/* Replaces a directional batch's edges with those and their reverses. */
perch_status add_reverses(sampler *self, perch_batch *batch, perch_error *err);
uint64_t reverses_bytes(uint64_t edges, uint64_t nodes);

#endif
