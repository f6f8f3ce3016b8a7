#include "runtime/sampler/bounds.h"

#include "base/checked.h"
#include "runtime/sampler/kinds/kind.h"

enum { INDUCED_PER_DRAWN = 4 };

/* The most there can be of something that the graph has `once`, and a node up to `each`. Every
 * subgraph of a disjoint batch may have it all; otherwise only a repeated root is there twice. */
static uint64_t most_of(const scheme *sampling, const batch_spec *spec, size_t type, int64_t once,
                        int64_t each)
{
    const uint64_t roots = (uint64_t)spec_root_count(spec);
    if (sampling->disjoint)
        return size_mul((uint64_t)once, roots);
    const bool repeats = spec->roots_may_repeat && type == spec->roots[0].type;
    return size_add((uint64_t)once, repeats ? size_mul(roots, (uint64_t)each) : 0);
}

static uint64_t all_edges(const scheme *sampling, const batch_spec *spec, size_t relation)
{
    const edge_type *lists = &sampling->relations[relation].lists;
    return most_of(sampling, spec, lists->to, lists->count, lists->max_degree);
}

static uint64_t add_hop(const scheme *sampling, int32_t hop, size_t relation, uint64_t frontier,
                        bool strict, batch_bounds *out)
{
    const sampled_relation *sampled = &sampling->relations[relation];
    const int32_t fanout = fanout_of(out->outline.fanout, relation, hop);
    const uint64_t all = all_edges(sampling, &out->outline, relation);
    const int64_t longest = fanout < 0 && sampling->disjoint && !strict ? sampled->usual_degree
                                                                        : sampled->lists.max_degree;
    uint64_t drawn = size_mul(
        frontier, (uint64_t)most_drawn(sampled->kind, longest, fanout, sampling->job->replace));
    if (!sampling->job->replace || fanout < 0)
        drawn = MIN(drawn, all);
    out->expansions[relation] = size_add(out->expansions[relation], frontier);
    out->edges[relation] = size_add(out->edges[relation], drawn);
    if (sampling->job->expand == EXPAND_NEW && !sampling->job->replace)
        out->edges[relation] = MIN(out->edges[relation], all);
    return drawn;
}

static void add_undrawn_edges(const scheme *sampling, batch_bounds *out)
{
    uint64_t drawn[MAX_SOURCES];
    memcpy(drawn, out->edges, sizeof drawn);
    for (size_t i = 0; i < sampling->dataset->edge_type_count; i++) {
        const sampled_relation *sampled = &sampling->relations[i];
        if (sampling->job->subgraph == BIDIRECTIONAL && sampled->mirror != NO_MIRROR)
            out->edges[i] = size_add(drawn[i], drawn[sampled->mirror]);
        if (sampling->job->subgraph != INDUCED)
            continue;
        const uint64_t estimate = size_add(size_mul(drawn[i], INDUCED_PER_DRAWN),
                                           INDUCED_CHUNK_NODES * (uint64_t)sampled->usual_degree);
        out->edges[i] = MAX(drawn[i], MIN(estimate, all_edges(sampling, &out->outline, i)));
        out->expansions[i] = MAX(out->expansions[i], out->nodes[sampled->lists.to]);
    }
}

void bounds_of(const scheme *sampling, const batch_spec *spec, bool strict, batch_bounds *out)
{
    const perch_dataset *dataset = sampling->dataset;
    uint64_t frontier[MAX_NODE_TYPES];
    *out = (batch_bounds){.outline = *spec};
    for (size_t i = 0; i < ROOT_SETS; i++)
        out->nodes[spec->roots[i].type] += (uint64_t)spec->roots[i].count;
    memcpy(frontier, out->nodes, sizeof frontier);

    for (int32_t hop = 0; hop < spec->fanout.hops; hop++) {
        uint64_t found[MAX_NODE_TYPES] = {0};
        for (size_t i = 0; i < dataset->edge_type_count; i++) {
            const edge_type *edges = &dataset->edges[i];
            found[edges->from] = size_add(
                found[edges->from], add_hop(sampling, hop, i, frontier[edges->to], strict, out));
        }
        for (size_t type = 0; type < dataset->node_type_count; type++) {
            const int64_t count = dataset->nodes[type].count;
            out->nodes[type] = MIN(size_add(out->nodes[type], found[type]),
                                   most_of(sampling, spec, type, count, 1));
            frontier[type] = sampling->job->expand == EXPAND_ALL
                                 ? out->nodes[type]
                                 : MIN(found[type], most_of(sampling, spec, type, count, 0));
        }
    }
    add_undrawn_edges(sampling, out);
}

void bounds_of_job(const scheme *sampling, batch_bounds *out)
{
    const root_request first = job_request(sampling, NULL, 0, 0);
    const batch_spec largest = spec_outline(sampling, &first);
    bounds_of(sampling, &largest, false, out);
}

uint64_t bounds_most_rows(const scheme *sampling, const batch_bounds *most)
{
    uint64_t rows = 0;
    for (size_t i = 0; i < sampling->dataset->node_type_count; i++)
        rows = MAX(rows, most->nodes[i]);
    for (size_t i = 0; i < sampling->data->carried_count; i++)
        rows = MAX(rows, batch_table_rows(most, sampling->data->carried[i]));
    return rows;
}
