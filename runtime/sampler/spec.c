#include "runtime/sampler/spec.h"

#include "base/checked.h"
#include "kernels/draw.h"

#include <inttypes.h>
#include <math.h>

/* Most probes then end at their first cell. */
enum { CELLS_PER_LINK = 8 };

root_request job_request(const scheme *sampling, const root_share *share, int64_t epoch,
                         int64_t number)
{
    return (root_request){.key = {sampling->job->seed, epoch, number},
                          .fanout = sampling->fanout,
                          .of_links = samples_links(sampling),
                          .type = sampling->root_type,
                          .split = &sampling->roots,
                          .share = share && share->ranks ? share : NULL};
}

static void outline_links(const scheme *sampling, link_range evaluated, int64_t count,
                          batch_spec *spec)
{
    const edge_type *links = &sampling->dataset->edges[sampling->links.relation];
    const double each =
        evaluated.rivals ? (double)evaluated.rivals : MAX(sampling->job->negatives, 0);
    const bool triplets = evaluated.rivals || sampling->job->negative_mode == NEGATIVES_TRIPLET;
    const int64_t all = count + (int64_t)ceil((double)count * each);
    const int64_t sources = triplets ? count : all;
    spec->links = (link_shape){true, count, sources, all, triplets, (int64_t)each};
    spec->roots[0] =
        (root_set){links->from, NULL, links->from == links->to ? sources + all : sources};
    spec->roots[1] = (root_set){links->to, NULL, links->from == links->to ? 0 : all};
    for (size_t i = 0; !sampling->disjoint && i < ROOT_SETS; i++)
        spec->roots[i].count =
            MIN(spec->roots[i].count, sampling->dataset->nodes[spec->roots[i].type].count);
    if (excludes_links(sampling, evaluated))
        spec->excluded.mask = pair_set_cells((uint64_t)count, CELLS_PER_LINK) - 1;
}

static int64_t requested_count(const scheme *sampling, const root_request *request)
{
    const int64_t size = sampling->job->batch_size;
    if (request->evaluated.count)
        return request->evaluated.count;
    if (request->share)
        return share_batch_size(request->share, request->key.batch);
    return request->split ? MIN(size, request->split->count - request->key.batch * size)
                          : request->count;
}

batch_spec spec_outline(const scheme *sampling, const root_request *request)
{
    const root_split *split = request->split;
    const int64_t count = requested_count(sampling, request);
    batch_spec spec = {.key = request->key, .fanout = request->fanout};
    if (request->of_links) {
        outline_links(sampling, request->evaluated, count, &spec);
    } else {
        spec.roots[0] = spec.roots[1] = (root_set){request->type};
        spec.roots[0].count = count;
        spec.roots_may_repeat = !sampling->disjoint && (!split || split->may_repeat);
    }
    return spec;
}

spec_room spec_room_for(ledger *budget)
{
    const buffer empty = {.budget = budget};
    return (spec_room){empty, empty, empty, empty, empty};
}

void spec_room_free(spec_room *room)
{
    buffer_free(&room->ends);
    buffer_free(&room->roots);
    buffer_free(&room->subgraphs);
    buffer_free(&room->excluded);
    buffer_free(&room->link_arrays);
}

perch_status spec_room_plan(spec_room *room, const scheme *sampling, const batch_spec *outline,
                            uint64_t *total, perch_error *err)
{
    const char *what = "a batch's roots";
    const link_shape links = outline->links;
    const uint64_t roots =
        (uint64_t)(links.present ? links.sources + links.destinations : spec_root_count(outline));
    TRY(buffer_plan(MEMBER_OF(room, roots), size_mul(roots, sizeof(int64_t)), what, total, err));
    if (sampling->disjoint)
        TRY(buffer_plan(MEMBER_OF(room, subgraphs), size_mul(roots, sizeof(disjoint_root)), what,
                        total, err));
    if (!links.present)
        return PERCH_OK;
    TRY(buffer_plan(MEMBER_OF(room, ends), size_mul(roots + links.count, sizeof(int64_t)), what,
                    total, err));
    TRY(buffer_plan(MEMBER_OF(room, excluded), (outline->excluded.mask + 1) * sizeof(uint64_t),
                    what, total, err));
    return buffer_plan(MEMBER_OF(room, link_arrays), link_bytes(links), what, total, err);
}

static int64_t position_in_epoch(const scheme *sampling, const root_request *request, int64_t index)
{
    const perch_key key = request->key;
    const int64_t position = key.batch * sampling->job->batch_size + index;
    return sampling->job->shuffle ? shuffled_index(shuffle_stream(key.seed, key.epoch), position,
                                                   request->split->count)
                                  : position;
}

perch_status split_member(const scheme *sampling, const root_request *request, int64_t index,
                          int64_t limit, int64_t *position, int64_t *id, perch_error *err)
{
    const root_split *split = request->split;
    if (request->evaluated.count)
        *position = request->evaluated.first + index;
    else if (request->share)
        *position = share_position(request->share, request->key, sampling->job->shuffle, index);
    else
        *position = position_in_epoch(sampling, request, index);
    *id = *position;
    if (!split->ids)
        return PERCH_OK;
    /* A split of edges is too large to let become resident. */
    const size_t bytes = array_row_bytes(split->ids);
    if (request->of_links) {
        *id = 0;
        TRY(array_read(split->ids, (uint64_t)*position * bytes, bytes, id, err));
    } else {
        *id = ((const int64_t *)split->ids->view.data)[*position];
    }
    if ((uint64_t)*id >= (uint64_t)limit)
        return fail(err, PERCH_ERANGE,
                    "%s: entry %" PRId64 " is %" PRId64 ", which is out of range", split->ids->path,
                    *position, *id);
    return PERCH_OK;
}

perch_status requested_time(const scheme *sampling, const root_request *request, int64_t index,
                            int64_t *key, perch_error *err)
{
    const perch_array *times = request->times;
    if (!time_key(&sampling->clock, times->dtype, times->data, index, key))
        return refuse_time("the request's times", times->dtype, times->data, index, index, err);
    return PERCH_OK;
}

static perch_status limit_by_time(const scheme *sampling, const root_request *request,
                                  int64_t index, int64_t node, disjoint_root *out, perch_error *err)
{
    int64_t key = sampling->root_time;
    if (request->times) {
        TRY(requested_time(sampling, request, index, &key, err));
    } else if (!sampling->has_root_time) {
        const stored_array *table;
        TRY(scheme_root_times(sampling, request->type, &table, err));
        TRY(time_of_row(&sampling->clock, table, node, &key, err));
    }
    time_limits(&sampling->clock, key, out);
    return PERCH_OK;
}

static perch_status spec_nodes(spec_room *room, const scheme *sampling, const root_request *request,
                               batch_spec *out, perch_error *err)
{
    int64_t *roots = room->roots.data;
    disjoint_root *subgraphs = room->subgraphs.data;
    for (int64_t i = 0; i < out->roots[0].count; i++) {
        if (request->split)
            TRY(split_member(sampling, request, i, sampling->dataset->nodes[request->type].count,
                             &(int64_t){0}, &roots[i], err));
        else
            roots[i] = request->ids[i];
        if (!sampling->disjoint)
            continue;
        subgraphs[i] = (disjoint_root){.group = i};
        if (sampling->job->time.text)
            TRY(limit_by_time(sampling, request, i, roots[i], &subgraphs[i], err));
        roots[i] |= i << sampling->id_bits;
    }
    return PERCH_OK;
}

perch_status spec_make(spec_room *room, const scheme *sampling, const root_request *request,
                       batch_spec *out, perch_error *err)
{
    *out = spec_outline(sampling, request);
    if (sampling->disjoint && spec_root_count(out) >= INT64_C(1) << (62 - sampling->id_bits))
        return fail(err, PERCH_EUNSUPPORTED,
                    "a disjoint batch of this graph has fewer than 2^%d roots",
                    62 - sampling->id_bits);
    TRY(spec_room_plan(room, sampling, out, &(uint64_t){0}, err));
    TRY(request->of_links ? spec_links(room, sampling, request, out, err)
                          : spec_nodes(room, sampling, request, out, err));
    out->roots[0].ids = room->roots.data;
    out->roots[1].ids = out->roots[0].ids + out->roots[0].count;
    out->subgraphs = sampling->disjoint ? room->subgraphs.data : NULL;
    return PERCH_OK;
}
