/* Label propagation: each node takes the commonest label among some of its neighbours, and nodes
 * are then grouped by label. Threads see one another's labels as they change.
 *
 * Hubs would soon give most nodes one label, which orders nothing. So, as in modularity, a label
 * loses the votes that its size alone would bring. */
#include "runtime/fullgraph/lists.h"

#include "base/checked.h"

#include <math.h>

enum {
    FEWEST_NODES = 4096, /* whose rows could outgrow a cache */
    PASSES = 3,
    VOTERS = 24,
    TALLY_BITS = 6,
    NODES_PER_TASK = 2048,
    NODES_AHEAD = 2,
};

/* Above 1, so that no label takes much over a quarter of the nodes. */
static const float RESOLUTION = 4;

typedef struct propagation {
    list_arrays lists;
    int64_t count;
    _Atomic uint32_t *labels;
    _Atomic uint32_t *sizes; /* by label */
    int64_t pass;
} propagation;

typedef struct voters {
    const uint32_t *nodes;
    int64_t count;
} voters;

/* Each pass asks another stretch of a long list. */
static voters voters_of(const propagation *vote, int64_t node)
{
    const int64_t start = vote->lists.offsets[node];
    const int64_t length = vote->lists.offsets[node + 1] - start;
    const int64_t count = MIN(length, VOTERS);
    return (voters){vote->lists.entries + start + (length - count) * vote->pass / (PASSES - 1),
                    count};
}

static uint32_t scrambled(uint32_t label)
{
    return label * UINT32_C(0x9e3779b1);
}

static uint32_t peek(const _Atomic uint32_t *value)
{
    return atomic_load_explicit(value, memory_order_relaxed);
}

/* Every node breaks ties the same way, so that neighbours soon agree. */
static uint32_t commonest_label(const propagation *vote, int64_t node)
{
    const voters asked = voters_of(vote, node);
    const float by_chance = RESOLUTION * (float)asked.count / (float)vote->count;
    uint32_t labels[1 << TALLY_BITS];
    uint8_t votes[1 << TALLY_BITS] = {0};
    uint32_t chosen = peek(&vote->labels[node]);
    float best = -INFINITY;
    for (int64_t i = 0; i < asked.count; i++) {
        if (asked.nodes[i] >= vote->count)
            continue;
        const uint32_t label = peek(&vote->labels[asked.nodes[i]]);
        uint32_t cell = scrambled(label) >> (32 - TALLY_BITS);
        while (votes[cell] && labels[cell] != label)
            cell = (cell + 1) % COUNT_OF(votes);
        labels[cell] = label;
        const float standing = (float)++votes[cell] - by_chance * (float)peek(&vote->sizes[label]) +
                               (float)scrambled(label) * 0x1p-36F;
        chosen = standing > best ? label : chosen;
        best = MAX(best, standing);
    }
    return chosen;
}

static perch_status relabel(void *context, size_t task, size_t worker, perch_error *err)
{
    (void)worker, (void)err;
    const propagation *vote = context;
    const int64_t end = MIN(((int64_t)task + 1) * NODES_PER_TASK, vote->count);
    for (int64_t node = (int64_t)task * NODES_PER_TASK; node < end; node++) {
        const voters later = voters_of(vote, MIN(node + NODES_AHEAD, end - 1));
        for (int64_t i = 0; i < later.count; i++)
            __builtin_prefetch(vote->labels + MIN(later.nodes[i], vote->count));
        const uint32_t old = peek(&vote->labels[node]);
        const uint32_t label = commonest_label(vote, node);
        if (label == old)
            continue;
        atomic_store_explicit(&vote->labels[node], label, memory_order_relaxed);
        atomic_fetch_sub_explicit(&vote->sizes[old], 1, memory_order_relaxed);
        atomic_fetch_add_explicit(&vote->sizes[label], 1, memory_order_relaxed);
    }
    return PERCH_OK;
}

/* Turns the sizes into where each label's next node goes. */
static void sort_by_label(const propagation *vote, uint32_t *order)
{
    uint32_t start = 0;
    for (int64_t label = 0; label < vote->count; label++)
        start += atomic_exchange_explicit(&vote->sizes[label], start, memory_order_relaxed);
    for (int64_t node = 0; node < vote->count; node++)
        order[vote->sizes[vote->labels[node]]++] = (uint32_t)node;
}

perch_status order_for_locality(list_set *lists, workers *pool, perch_error *err)
{
    if (lists->count < FEWEST_NODES)
        return PERCH_OK;
    buffer scratch CLEANUP(buffer_free) = {.budget = lists->offsets.host.budget};
    TRY(buffer_reserve(&scratch, (3 * (uint64_t)lists->count + 1) * sizeof(uint32_t),
                       "ordering the nodes", err));
    _Atomic uint32_t *shared = scratch.data;
    propagation vote = {arrays_of(lists), lists->count, shared, shared + lists->count};
    uint32_t *order = (uint32_t *)scratch.data + 2 * vote.count;
    for (int64_t node = 0; node < vote.count; node++) {
        atomic_init(&vote.labels[node], (uint32_t)node);
        atomic_init(&vote.sizes[node], 1);
    }
    for (; vote.pass < PASSES; vote.pass++)
        TRY(workers_run(pool, divide_up((uint64_t)vote.count, NODES_PER_TASK), relabel, &vote,
                        err));
    sort_by_label(&vote, order);
    return lists_reorder(lists, order, pool, err);
}
