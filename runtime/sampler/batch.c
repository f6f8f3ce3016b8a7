#include "runtime/sampler/batch.h"

#include "base/checked.h"

enum { ARRAYS_PER_NODE_TYPE = 3, ARRAYS_PER_EDGE_TYPE = 3, LINK_ARRAYS = 4 };

perch_status batch_create(const scheme *sampling, buffer empty, perch_batch **out, perch_error *err)
{
    const size_t node_types = sampling->dataset->node_type_count;
    const size_t edge_types = sampling->dataset->edge_type_count;
    arena pool = {0};
    perch_batch *batch = arena_alloc(&pool, 1, sizeof *batch);
    batch_nodes *nodes = arena_alloc(&pool, node_types, sizeof *nodes);
    batch_edges *edges = arena_alloc(&pool, edge_types, sizeof *edges);
    buffer *tables = arena_alloc(&pool, sampling->data->carried_count, sizeof *tables);
    perch_batch_entry *entries =
        arena_alloc(&pool,
                    ARRAYS_PER_NODE_TYPE * node_types + ARRAYS_PER_EDGE_TYPE * edge_types +
                        LINK_ARRAYS + sampling->data->carried_count,
                    sizeof *entries);
    if (!batch || !nodes || !edges || !tables || !entries) {
        arena_free(&pool);
        return fail_memory(err, "a batch");
    }
    for (size_t i = 0; i < node_types; i++)
        nodes[i].ids = nodes[i].groups = empty;
    for (size_t i = 0; i < edge_types; i++)
        edges[i].index = edges[i].ids = empty;
    for (size_t i = 0; i < sampling->data->carried_count; i++)
        tables[i] = empty;
    *batch = (perch_batch){.pool = pool,
                           .sampling = sampling,
                           .nodes = nodes,
                           .edges = edges,
                           .tables = tables,
                           .link_arrays = empty,
                           .entries = entries,
                           .use_lock = PTHREAD_MUTEX_INITIALIZER};
    const perch_status status =
        empty.foreign ? event_open(&batch->last_use, gpu_of(&empty), false, err) : PERCH_OK;
    if (status == PERCH_OK)
        *out = batch;
    else
        batch_destroy(batch);
    return status;
}

void batch_destroy(perch_batch *batch)
{
    if (!batch)
        return;
    for (size_t i = 0; i < batch->sampling->dataset->node_type_count; i++) {
        buffer_free(&batch->nodes[i].ids);
        buffer_free(&batch->nodes[i].groups);
    }
    for (size_t i = 0; i < batch->sampling->dataset->edge_type_count; i++) {
        buffer_free(&batch->edges[i].index);
        buffer_free(&batch->edges[i].ids);
    }
    for (size_t i = 0; i < batch->sampling->data->carried_count; i++)
        buffer_free(&batch->tables[i]);
    buffer_free(&batch->link_arrays);
    event_close(&batch->last_use);
    arena_free(&batch->pool);
}

void batch_destroy_all(perch_batch *first)
{
    while (first) {
        perch_batch *next = first->next;
        batch_destroy(first);
        first = next;
    }
}

perch_status batch_hand_to(const perch_batch *batch, void *stream, perch_error *err)
{
    if (batch_gpu(batch))
        TRY_AT(queue_wait((gpu_queue){batch_gpu(batch), stream}, batch->last_use, err), err,
               "cannot hand a batch to the caller's stream on cuda:%d", batch_gpu(batch)->id.index);
    return PERCH_OK;
}

void batch_begin(perch_batch *batch, const batch_spec *spec)
{
    batch->key = spec->key;
    batch->hops = spec->fanout.hops;
    batch->links = spec->links;
}

/* One of a batch's buffers, and its twin in another batch. Either batch may be NULL. */
typedef struct array_pair {
    buffer *one;
    const buffer *other;
    uint64_t bytes;
    uint64_t slack;
} array_pair;

typedef perch_status (*pair_visitor)(array_pair pair, void *context, perch_error *err);

/* Every use of the buffers goes through this list, so that none can disagree about them. */
static perch_status each_array(const scheme *sampling, const batch_bounds *sizes, bool with_tables,
                               perch_batch *one, const perch_batch *other, pair_visitor visit,
                               void *context, perch_error *err)
{
#define VISIT(member, count, item_bytes, slack)                                                    \
    TRY(visit((array_pair){MEMBER_OF(one, member), MEMBER_OF(other, member),                       \
                           size_mul(count, item_bytes), slack},                                    \
              context, err))
    const uint64_t slack = WRITE_SLACK * sizeof(int64_t);
    for (size_t i = 0; i < sampling->dataset->node_type_count; i++) {
        VISIT(nodes[i].ids, sizes->nodes[i], sizeof(int64_t), slack);
        if (sampling->disjoint)
            VISIT(nodes[i].groups, sizes->nodes[i], sizeof(int64_t), 0);
    }
    for (size_t i = 0; i < sampling->dataset->edge_type_count; i++) {
        VISIT(edges[i].index, sizes->edges[i], 2 * sizeof(int64_t), slack);
        if (sampling->data->edge_ids)
            VISIT(edges[i].ids, sizes->edges[i], sizeof(int64_t), slack);
    }
    if (sizes->outline.links.present)
        VISIT(link_arrays, link_bytes(sizes->outline.links), 1, 0);
    for (size_t i = 0; with_tables && i < sampling->data->carried_count; i++)
        VISIT(tables[i], batch_table_rows(sizes, sampling->data->carried[i]),
              sampling->data->sources[sampling->data->carried[i].source].row_bytes, 0);
    return PERCH_OK;
#undef VISIT
}

static perch_status plan_array(array_pair pair, void *total, perch_error *err)
{
    return buffer_plan(pair.one, size_add(pair.bytes, pair.slack), "a batch", total, err);
}

uint64_t batch_bytes(const scheme *sampling, const batch_bounds *most, bool with_tables)
{
    uint64_t total = 0;
    each_array(sampling, most, with_tables, NULL, NULL, plan_array, &total, NULL);
    return total;
}

perch_status batch_reserve(perch_batch *batch, const batch_bounds *most, bool with_tables,
                           perch_error *err)
{
    return each_array(batch->sampling, most, with_tables, batch, NULL, plan_array, &(uint64_t){0},
                      err);
}

static perch_status shrink_array(array_pair pair, void *context, perch_error *err)
{
    (void)context, (void)err;
    buffer_shrink(pair.one);
    return PERCH_OK;
}

void batch_shrink(perch_batch *batch, const batch_bounds *most)
{
    each_array(batch->sampling, most, true, batch, NULL, shrink_array, NULL, NULL);
}

void batch_sizes(const perch_batch *batch, batch_bounds *out)
{
    out->outline.links = batch->links;
    for (size_t i = 0; i < batch->sampling->dataset->node_type_count; i++)
        out->nodes[i] = (uint64_t)batch->nodes[i].count;
    for (size_t i = 0; i < batch->sampling->dataset->edge_type_count; i++)
        out->edges[i] = (uint64_t)batch->edges[i].count;
}

typedef struct moving {
    array_mover move;
    void *context;
} moving;

static perch_status move_array(array_pair pair, void *context, perch_error *err)
{
    const moving *how = context;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a move has both batches */
    return how->move(how->context, pair.one->data, pair.other->data, pair.bytes, err);
}

perch_status batch_move_arrays(perch_batch *to, const perch_batch *from, const batch_bounds *sizes,
                               array_mover move, void *context, perch_error *err)
{
    return each_array(from->sampling, sizes, from->has_tables, to, from, move_array,
                      &(moving){move, context}, err);
}

void batch_copy_counts(perch_batch *to, const perch_batch *from)
{
    to->key = from->key;
    to->hops = from->hops;
    to->links = from->links;
    for (size_t i = 0; i < from->sampling->dataset->node_type_count; i++) {
        to->nodes[i].count = from->nodes[i].count;
        memcpy(to->nodes[i].per_hop, from->nodes[i].per_hop, sizeof to->nodes[i].per_hop);
    }
    for (size_t i = 0; i < from->sampling->dataset->edge_type_count; i++) {
        to->edges[i].count = from->edges[i].count;
        memcpy(to->edges[i].per_hop, from->edges[i].per_hop, sizeof to->edges[i].per_hop);
    }
}
