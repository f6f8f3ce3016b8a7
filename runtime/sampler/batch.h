/* A batch's buffers, and the arrays that it shows of them. */
#ifndef PERCH_RUNTIME_SAMPLER_BATCH_H
#define PERCH_RUNTIME_SAMPLER_BATCH_H

#include "device/queue.h"
#include "runtime/sampler/bounds.h"

#include <perch/runtime.h>

#include <pthread.h>

typedef struct batch_nodes {
    buffer ids;
    buffer groups; /* of a disjoint batch */
    int64_t count;
    int64_t per_hop[MAX_HOPS + 1];
} batch_nodes;

typedef struct batch_edges {
    buffer index; /* the sources, and straight after them the destinations */
    buffer ids;
    int64_t count;
    int64_t per_hop[MAX_HOPS];
} batch_edges;

struct perch_batch {
    arena pool;
    const scheme *sampling;
    perch_key key;
    int32_t hops;
    batch_nodes *nodes; /* by node type */
    batch_edges *edges; /* by edge type */
    buffer *tables;     /* by batch table */
    link_shape links;
    buffer link_arrays;
    perch_batch_entry *entries;
    size_t entry_count;
    bool has_tables;

    /* On a GPU, whoever queues work on the buffers first waits for this, and then records it. */
    gpu_event last_use;
    pthread_mutex_t use_lock;

    /* For the pool that it belongs to. The last release calls `give_back`. */
    perch_runtime *runtime;
    atomic_int holders;
    void (*give_back)(perch_batch *batch);
    void *owner;
    perch_batch *next;
};

/* Ids past the end of an array that the sampler may write to, to spare itself branches. */
enum { WRITE_SLACK = PICK_SLACK };

/* Its buffers are like `empty`, and so on the host or on a GPU. */
perch_status batch_create(const scheme *sampling, buffer empty, perch_batch **out,
                          perch_error *err);
void batch_destroy(perch_batch *batch);

/* Destroys a chain linked by `next`. */
void batch_destroy_all(perch_batch *first);

/* NULL for a batch on the CPU. */
static inline const gpu *batch_gpu(const perch_batch *batch)
{
    return batch->last_use.device;
}

/* The ids of a table's rows, and their number. */
static inline const int64_t *batch_ids_for(const perch_batch *batch, batch_table table)
{
    return table.of_edges ? batch->edges[table.type].ids.data : batch->nodes[table.type].ids.data;
}

static inline int64_t batch_rows_for(const perch_batch *batch, batch_table table)
{
    return table.of_edges ? batch->edges[table.type].count : batch->nodes[table.type].count;
}

/* Has a stream of the batch's GPU, if it is on one, wait for it. */
perch_status batch_hand_to(const perch_batch *batch, void *stream, perch_error *err);

/* Gives a batch the spec's key, hops and shape of links. */
void batch_begin(perch_batch *batch, const batch_spec *spec);

uint64_t batch_bytes(const scheme *sampling, const batch_bounds *most, bool with_tables);
perch_status batch_reserve(perch_batch *batch, const batch_bounds *most, bool with_tables,
                           perch_error *err);

/* Gives back what the batch has grown by beyond `most`, if the budget has no room to keep it. */
void batch_shrink(perch_batch *batch, const batch_bounds *most);

/* The sizes of what the batch holds now, as bounds. */
void batch_sizes(const perch_batch *batch, batch_bounds *out);

/* Has `move` copy each array of `from`, at those sizes, to the same one of `to`. */
typedef perch_status (*array_mover)(void *context, void *to, const void *from, size_t bytes,
                                    perch_error *err);
perch_status batch_move_arrays(perch_batch *to, const perch_batch *from, const batch_bounds *sizes,
                               array_mover move, void *context, perch_error *err);

/* Copies the key and the counts. */
void batch_copy_counts(perch_batch *to, const perch_batch *from);

/* Points the entries at what has been sampled and gathered. */
void batch_publish(perch_batch *batch, bool with_tables);

#endif
