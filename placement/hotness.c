/* The probabilities follow SALIENT++ (Kaler et al., 2023), extended to directed and typed graphs
 * and to both rules of expansion. */
#include "placement/hotness.h"

#include "base/checked.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { ENTRIES_AT_A_TIME = 1 << 15, ENTRIES_AHEAD = 32 };

static int64_t nodes_before(const sampled_graph *graph, size_t type)
{
    int64_t total = 0;
    for (size_t i = 0; i < type; i++)
        total += graph->node_counts[i];
    return total;
}

static int64_t values_before(const sampled_graph *graph, size_t relation)
{
    int64_t total = nodes_before(graph, graph->node_type_count);
    for (size_t i = 0; i < relation; i++)
        total += graph->node_counts[graph->relations[i].to];
    return total;
}

static int64_t values_before_edges(const sampled_graph *graph, size_t relation)
{
    int64_t total = values_before(graph, graph->relation_count);
    for (size_t i = 0; i < relation; i++)
        total += graph->relations[i].table_rows;
    return total;
}

size_t estimate_bytes(const sampled_graph *graph)
{
    return (size_t)values_before_edges(graph, graph->relation_count) * sizeof(float);
}

float *estimate_edges(const estimate *reads, size_t relation)
{
    return (float *)reads->values.data + values_before_edges(reads->graph, relation);
}

float *estimate_rows(const estimate *reads, size_t node_type_index)
{
    return (float *)reads->values.data + nodes_before(reads->graph, node_type_index);
}

float *estimate_lists(const estimate *reads, size_t relation)
{
    return (float *)reads->values.data + values_before(reads->graph, relation);
}

/* A window onto one relation's entries that only moves forward. */
typedef struct entry_window {
    const sampled_graph *graph;
    size_t relation;
    void *ids; /* with ENTRIES_AHEAD to spare */
    int64_t first;
    int64_t end;
} entry_window;

static inline uint64_t id_in(const entry_window *window, bool narrow, int64_t at)
{
    return narrow ? ((const uint32_t *)window->ids)[at] : ((const uint64_t *)window->ids)[at];
}

/* Adds `weight` to the total of every source in v's list. */
static perch_status push_along(entry_window *window, int64_t v, float weight, float *totals,
                               perch_error *err)
{
    const sampled_graph *graph = window->graph;
    const relation_shape *shape = &graph->relations[window->relation];
    const uint64_t limit = (uint64_t)graph->node_counts[shape->from];
    const bool narrow = shape->id_bytes == sizeof(uint32_t);
    for (int64_t at = shape->offsets[v], end = shape->offsets[v + 1]; at < end;) {
        if (at >= window->end) {
            window->first = at;
            window->end =
                MIN(at + ENTRIES_AT_A_TIME, shape->offsets[graph->node_counts[shape->to]]);
            TRY(graph->read_sources(graph->context, window->relation, at, window->end - at,
                                    window->ids, err));
        }
        for (const int64_t stop = MIN(end, window->end); at < stop; at++) {
            const uint64_t source = id_in(window, narrow, at - window->first);
            if (source >= limit)
                return fail(err, PERCH_EFORMAT,
                            "the dataset is damaged: a list names node %" PRIu64 " of %" PRIu64,
                            source, limit);
            const uint64_t later = id_in(window, narrow, at - window->first + ENTRIES_AHEAD);
            __builtin_prefetch(totals + MIN(later, limit));
            totals[source] += weight;
        }
    }
    return PERCH_OK;
}

static perch_status open_window(entry_window *window, buffer *room, perch_error *err)
{
    TRY(buffer_reserve(room, (ENTRIES_AT_A_TIME + ENTRIES_AHEAD) * sizeof(uint64_t),
                       "estimating hotness", err));
    window->ids = room->data;
    return PERCH_OK;
}

perch_status estimate_by_degree(estimate *out, perch_error *err)
{
    buffer room CLEANUP(buffer_free) = {.budget = out->values.budget};
    const sampled_graph *graph = out->graph;
    for (size_t r = 0; r < graph->relation_count; r++) {
        const relation_shape *shape = &graph->relations[r];
        entry_window window = {.graph = graph, .relation = r};
        float *degrees = estimate_rows(out, shape->from);
        TRY(open_window(&window, &room, err));
        for (int64_t v = 0; v < graph->node_counts[shape->to]; v++)
            TRY(push_along(&window, v, 1, degrees, err));
    }
    /* Most of a batch's nodes come from its last hop, and their lists are not read. */
    for (size_t r = 0; r < graph->relation_count; r++) {
        const int32_t last_fanout = graph->hops ? graph->relations[r].fanout[graph->hops - 1] : 0;
        const float expanded = 1.0F / (float)(1 + (last_fanout < 0 ? 16 : (int64_t)last_fanout));
        const float *rows = estimate_rows(out, graph->relations[r].to);
        float *lists = estimate_lists(out, r);
        for (int64_t v = 0; v < graph->node_counts[graph->relations[r].to]; v++)
            lists[v] = rows[v] * expanded;
    }
    return PERCH_OK;
}

/* Each holds a value per node, by type, and so is laid out like the start of an estimate. */
typedef struct hop_state {
    estimate frontier; /* the chance that a node is expanded in this hop */
    estimate missed;   /* the logarithm of the chance that no edge of this hop reaches it */
    buffer window_room;
} hop_state;

static perch_status expand_relation(estimate *out, hop_state *state, size_t relation,
                                    int32_t fanout, perch_error *err)
{
    const float nearly_certain = 0.999999F; /* keeps the logarithm finite */
    const sampled_graph *graph = out->graph;
    const relation_shape *shape = &graph->relations[relation];
    const float *frontier = estimate_rows(&state->frontier, shape->to);
    float *missed = estimate_rows(&state->missed, shape->from);
    float *visits = estimate_lists(out, relation);
    entry_window window = {.graph = graph, .relation = relation};
    TRY(open_window(&window, &state->window_room, err));
    for (int64_t v = 0; v < graph->node_counts[shape->to]; v++) {
        const int64_t length = shape->offsets[v + 1] - shape->offsets[v];
        visits[v] += frontier[v];
        if (frontier[v] == 0 || length == 0)
            continue;
        const float drawn =
            fminf(nearly_certain, frontier[v] * shape->inclusion(length, fanout, graph->replace));
        TRY(push_along(&window, v, log1pf(-drawn), missed, err));
    }
    return PERCH_OK;
}

/* A batch's links are taken to be any of their type's edges. */
static perch_status start_from_links(estimate *out, hop_state *state, perch_error *err)
{
    const sampled_graph *graph = out->graph;
    const relation_shape *links = graph->links;
    const int64_t destinations = graph->node_counts[links->to];
    const float per_batch = (float)MIN(graph->batch_size, graph->root_count);
    const float each = per_batch / (float)MAX(links->offsets[destinations], 1);
    entry_window window = {.graph = graph, .relation = (size_t)(links - graph->relations)};
    TRY(open_window(&window, &state->window_room, err));
    for (int64_t v = 0; v < destinations; v++) {
        TRY(push_along(&window, v, each, estimate_rows(out, links->from), err));
        estimate_rows(out, links->to)[v] +=
            each * (float)(links->offsets[v + 1] - links->offsets[v]);
    }
    const size_t types[] = {links->from, links->to};
    for (size_t end = 0; end < COUNT_OF(types); end++)
        for (int64_t v = 0; v < graph->node_counts[types[end]]; v++)
            estimate_rows(out, types[end])[v] +=
                per_batch * (float)graph->negatives / (float)graph->node_counts[types[end]];
    float *expected = out->values.data;
    for (int64_t v = 0; v < nodes_before(graph, graph->node_type_count); v++)
        expected[v] = -expm1f(-expected[v]);
    return PERCH_OK;
}

static perch_status follow_hops(estimate *out, hop_state *state, perch_error *err)
{
    const sampled_graph *graph = out->graph;
    const int64_t nodes = nodes_before(graph, graph->node_type_count);
    TRY(buffer_reserve(&state->frontier.values, nodes * sizeof(float), "estimating hotness", err));
    TRY(buffer_reserve(&state->missed.values, nodes * sizeof(float), "estimating hotness", err));
    float *present = out->values.data;
    float *frontier = state->frontier.values.data;
    float *missed = state->missed.values.data;

    float *as_root = estimate_rows(out, graph->root_type);
    const float batches =
        (float)divide_up((uint64_t)graph->root_count, (uint64_t)graph->batch_size);
    for (int64_t i = 0; !graph->links && i < graph->root_count; i++)
        as_root[graph->roots ? graph->roots[i] : i] = 1 / batches;
    if (graph->links)
        TRY(start_from_links(out, state, err));
    memcpy(frontier, present, nodes * sizeof(float));

    for (int32_t hop = 0; hop < graph->hops; hop++) {
        for (size_t r = 0; r < graph->relation_count; r++)
            if (graph->relations[r].fanout[hop] != 0)
                TRY(expand_relation(out, state, r, graph->relations[r].fanout[hop], err));
        for (int64_t u = 0; u < nodes; u++) {
            const float first_seen = -expm1f(missed[u]) * (1 - present[u]);
            present[u] += first_seen;
            frontier[u] = graph->expand_all ? present[u] : first_seen;
            missed[u] = 0;
        }
    }
    return PERCH_OK;
}

perch_status estimate_by_probability(estimate *out, perch_error *err)
{
    const buffer empty = {.budget = out->values.budget};
    hop_state state = {{out->graph, empty}, {out->graph, empty}, empty};
    const perch_status status = follow_hops(out, &state, err);
    buffer_free(&state.frontier.values);
    buffer_free(&state.missed.values);
    buffer_free(&state.window_room);
    return status;
}

/* Half an octave each: a float's exponent and the first bit of its mantissa. */
enum { BANDS = 512 };

static size_t band_of(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return (bits >> 22) % BANDS;
}

typedef struct band {
    double predicted;
    double observed;
    double scatter; /* of the observations about the scaled predictions, as a sum of squares */
    double noise;   /* how much of that chance alone would explain */
} band;

static double scaled(const band *like, float predicted)
{
    return like->predicted > 0 ? predicted * like->observed / like->predicted : 0;
}

void blend_estimates(const float *predicted, float *observed, int64_t count, int64_t batches)
{
    band bands[BANDS] = {0};
    for (int64_t i = 0; i < count; i++) {
        bands[band_of(predicted[i])].predicted += predicted[i];
        bands[band_of(predicted[i])].observed += observed[i];
    }
    for (int64_t i = 0; i < count; i++) {
        band *like = &bands[band_of(predicted[i])];
        const double prior = scaled(like, predicted[i]);
        like->scatter += (observed[i] - prior) * (observed[i] - prior);
        like->noise += prior * MAX(0, 1 - prior) / (double)batches;
    }
    for (int64_t i = 0; i < count; i++) {
        const band *like = &bands[band_of(predicted[i])];
        const double prior = scaled(like, predicted[i]);
        const double trust = like->scatter > like->noise ? 1 - like->noise / like->scatter : 0;
        observed[i] = (float)(prior + trust * (observed[i] - prior));
    }
}
