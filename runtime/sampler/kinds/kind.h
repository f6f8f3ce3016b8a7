/* A kind of sampling says how entries are drawn from an edge type's lists. Buffer sizes, the CPU's
 * sampler, a rank that draws for a peer, the GPU's sampler and the estimates of hotness all ask the
 * edge type's kind, and know no rule themselves. kinds.c lists the kinds. */
#ifndef PERCH_RUNTIME_SAMPLER_KINDS_KIND_H
#define PERCH_RUNTIME_SAMPLER_KINDS_KIND_H

#include "kernels/cuda/arguments.h"
#include "runtime/scheme/scheme.h"
#include "runtime/store/reader.h"

/* A frontier is expanded in chunks, so that each pass over a chunk finds the last in the cache. */
enum { CHUNK_NODES = 4096 };

/* One chunk of one hop over one edge type. */
typedef struct frontier_chunk {
    size_t relation;
    pick_job picks; /* its nodes are as the batch names them */
    int64_t *drawn; /* per node */
    int64_t edge_count;
    const disjoint_root *roots; /* of a disjoint batch: by root, or in a peer's chunk by node */
    bool is_a_peers;
} frontier_chunk;

static inline const disjoint_root *chunk_root(const scheme *sampling, const frontier_chunk *work,
                                              int64_t index)
{
    return &work->roots[work->is_a_peers ? index : work->picks.nodes[index] >> sampling->id_bits];
}

/* What a thread draws with. */
typedef struct draw_tools {
    const scheme *sampling;
    store_reader *reader;
    list_span *lists; /* the chunk's `picks.lists` */
    void *chunk_scratch;
    buffer *edge_scratch;
} draw_tools;

typedef struct sampling_kind {
    /* Whether the job samples this edge type so. The first in the table that does is taken. */
    bool (*applies)(const scheme *sampling, const sampled_relation *edges);

    /* Its bounds. Writes the most entries that each list gives, by its length alone, and returns
     * their sum. A longer list never gives fewer. */
    int64_t (*count)(const pick_job *picks, int64_t *counts);
    size_t chunk_scratch_bytes;
    size_t edge_scratch_bytes; /* for each entry drawn */

    /* Its draw on the CPU, for this rank or a peer. `narrow`, which may be NULL, cuts each list
     * down to the entries that are allowed. They are then counted, and `pick` writes their slots.
     */
    perch_status (*narrow)(const draw_tools *with, const frontier_chunk *work, perch_error *err);
    perch_status (*pick)(const draw_tools *with, const frontier_chunk *work, int64_t *slots,
                         perch_error *err);
    bool reads_roots; /* so a peer is sent each node's root, and a GPU is given them */

    /* Its draw on a GPU: sets what the kernels of kernels/cuda/sample.cuh do beyond a uniform draw.
     * May be NULL. `edge_scratch` is NULL with replacement. */
    void (*on_gpu)(const scheme *sampling, void *edge_scratch, draw_edges_arguments *draw);

    /* The chance that one visit to a list draws a given entry. It steers only placement. */
    float (*inclusion)(int64_t length, int32_t fanout, bool replace);
} sampling_kind;

static inline int64_t most_drawn(const sampling_kind *kind, int64_t length, int64_t fanout,
                                 bool replace)
{
    const pick_job one = {
        .lists = &(list_span){0, length}, .count = 1, .fanout = fanout, .replace = replace};
    return kind->count(&one, &(int64_t){0});
}

/* Of uniform.c, for other kinds to share. */
int64_t count_by_fanout(const pick_job *picks, int64_t *counts);
perch_status pick_uniformly(const draw_tools *with, const frontier_chunk *work, int64_t *slots,
                            perch_error *err);
float uniform_inclusion(int64_t length, int32_t fanout, bool replace);

/* Of weighted.c, likewise. With these, a kind's `narrow` must call note_starts. */
perch_status pick_by_weight(const draw_tools *with, const frontier_chunk *work, int64_t *slots,
                            perch_error *err);
void weights_on_gpu(const scheme *sampling, void *edge_scratch, draw_edges_arguments *draw);

/* Gives each edge type of a resolved scheme its kind. */
void choose_kinds(scheme *sampling);

/* The most that any of the scheme's kinds needs. */
typedef struct kind_scratch {
    size_t for_a_chunk;
    size_t for_an_edge;
} kind_scratch;

kind_scratch scratch_of_kinds(const scheme *sampling);

#endif
