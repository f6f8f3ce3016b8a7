/* From a batch's links to its roots, and the arrays that lead back. */
#include "runtime/sampler/spec.h"

#include "base/checked.h"
#include "base/names.h"
#include "dataset/format/check.h"
#include "kernels/draw.h"
#include "runtime/sampler/negatives.h"

#include <stdlib.h>

enum { LINKS_AT_A_TIME = 1024 };

typedef struct link_batch {
    const scheme *sampling;
    const root_request *request;
    link_shape shape;
    int64_t *sources; /* the links', and then the negatives'; `destinations` follows it */
    int64_t *destinations;
    int64_t *times;
    int64_t *input_ids;
    int64_t *indices;
    float *labels;
} link_batch;

/* Several are read together, since they may be with other ranks. */
static perch_status read_links(const link_batch *links, int64_t first, int64_t count,
                               perch_error *err)
{
    const scheme *sampling = links->sampling;
    const link_source *source = &sampling->links;
    int64_t ids[LINKS_AT_A_TIME];
    union {
        int64_t wide[2 * LINKS_AT_A_TIME];
        uint32_t narrow[2 * LINKS_AT_A_TIME];
    } read;
    for (int64_t i = 0; i < count; i++)
        TRY(split_member(sampling, links->request, first + i, source->ends.view.shape[0],
                         &links->input_ids[first + i], &ids[i], err));
    TRY(read_rows(&source->ends, (row_choice){ids, count}, &read, err));
    for (int64_t i = 0; i < count; i++) {
        links->sources[first + i] = id_at(source->ends.view.dtype, &read, 2 * i);
        links->destinations[first + i] = id_at(source->ends.view.dtype, &read, 2 * i + 1);
    }
    if (source->labels)
        TRY(read_rows(source->labels, (row_choice){ids, count}, &read, err));
    for (int64_t i = 0; source->labels && i < count; i++)
        links->labels[first + i] =
            (float)dtype_real_at(source->labels->view.dtype, &read, (size_t)i) +
            source->label_shift;
    if (!links_have_own_times(sampling))
        return PERCH_OK;
    return times_of_rows(&sampling->clock, sampling->relations[source->relation].time_table, ids, 0,
                         count, links->times + first, err);
}

/* For a link whose time has not been read with it. */
static perch_status find_time(const link_batch *links, int64_t index, perch_error *err)
{
    const scheme *sampling = links->sampling;
    const int64_t ends[] = {links->sources[index], links->destinations[index]};
    int64_t *time = &links->times[index];
    if (links->request->times)
        return requested_time(sampling, links->request, index, time, err);
    if (links_have_own_times(sampling))
        return fail(err, PERCH_EINVAL, "the job's links have times, so the request needs `times`");
    *time = sampling->job->time.text ? INT64_MIN : INT64_MAX;
    for (size_t end = 0; end < COUNT_OF(ends); end++) {
        int64_t of_end = INT64_MIN;
        if (sampling->links.end_times[end])
            TRY(time_of_row(&sampling->clock, sampling->links.end_times[end], ends[end], &of_end,
                            err));
        *time = MAX(*time, of_end);
    }
    return PERCH_OK;
}

static perch_status find_links(const link_batch *links, perch_error *err)
{
    const root_request *request = links->request;
    const int64_t count = links->shape.count;
    for (int64_t i = 0; i < links->shape.destinations; i++)
        links->labels[i] = (float)(i < count);
    for (int64_t first = 0; request->split && first < count; first += LINKS_AT_A_TIME)
        TRY(read_links(links, first, MIN(LINKS_AT_A_TIME, count - first), err));
    for (int64_t i = 0; !request->split && i < count; i++) {
        links->input_ids[i] = i;
        links->sources[i] = request->ids[i];
        links->destinations[i] = request->destinations[i];
    }
    for (int64_t i = 0; !(request->split && links_have_own_times(links->sampling)) && i < count;
         i++)
        TRY(find_time(links, i, err));
    return PERCH_OK;
}

/* A split that is held out must not be measured against the negatives that were trained on, nor the
 * test against those that chose the model. So each but `train` has a stream of its own. */
static uint64_t stream_of_negatives(const root_request *request)
{
    const perch_key key = request->key;
    const link_range range = request->evaluated;
    const stored_array *split = request->split ? request->split->ids : NULL;
    const uint64_t stream =
        range.rivals ? rival_stream(key.seed, key.epoch)
                     : negative_stream(key.seed, key.epoch, range.count ? -1 : key.batch);
    return split && !same_text(split->name, "train") ? split_stream(stream, split->name) : stream;
}

static perch_status add_negatives(const link_batch *links, int64_t first, int64_t count,
                                  perch_error *err)
{
    const link_range range = links->request->evaluated;
    const uint64_t stream = stream_of_negatives(links->request);
    wanted_negative wanted[NEGATIVES_AT_A_TIME];
    for (int64_t i = first; i < first + count; i++) {
        const int64_t link = i % links->shape.count;
        const uint64_t own = range.count ? mix(mix(stream, (uint64_t)(range.first + link)),
                                               (uint64_t)(i / range.count))
                                         : mix(stream, (uint64_t)i);
        wanted[i - first] = (wanted_negative){
            own, links->times[link], {links->sources[link], links->destinations[link]}};
    }
    TRY((range.rivals ? draw_rivals : draw_negatives)(links->sampling, wanted, count, err));
    for (int64_t i = first; i < first + count; i++) {
        if (i < links->shape.sources)
            links->sources[i] = wanted[i - first].ends[0];
        links->destinations[i] = wanted[i - first].ends[1];
    }
    return PERCH_OK;
}

static void exclude(const link_batch *links, pair_set set)
{
    const link_role role = links->sampling->relations[links->sampling->links.relation].role;
    memset(set.cells, 0, (set.mask + 1) * sizeof *set.cells);
    for (int64_t i = 0; i < links->shape.count; i++) {
        const uint64_t print = pair_print(role, links->sources[i], links->destinations[i]);
        *pair_cell(set, print) = print;
    }
}

/* Where an end's local id goes. A triplet's negatives are listed link by link. */
static int64_t index_place(const link_batch *links, int64_t end)
{
    const link_shape shape = links->shape;
    const int64_t negative = end - shape.sources - shape.count;
    if (!shape.triplets || negative < 0)
        return end;
    return end - negative + negative % shape.count * shape.per_link + negative / shape.count;
}

static void root_each_end(const link_batch *links, spec_room *room, const batch_spec *spec)
{
    const scheme *sampling = links->sampling;
    int64_t *roots = room->roots.data;
    disjoint_root *subgraphs = room->subgraphs.data;
    time_scale clock = sampling->clock;
    if (links->request->evaluated.count && links_have_own_times(sampling))
        clock.until = false; /* nothing else would hide the link */
    for (int64_t end = 0; end < spec_root_count(spec); end++) {
        const int64_t pair = end < links->shape.sources ? end : end - links->shape.sources;
        subgraphs[end] = (disjoint_root){.group = pair % links->shape.count};
        time_limits(&clock, links->times[subgraphs[end].group], &subgraphs[end]);
        roots[end] = links->sources[end] | end << sampling->id_bits;
        links->indices[index_place(links, end)] =
            end < spec->roots[0].count ? end : end - spec->roots[0].count;
    }
}

/* Roots the distinct nodes among `count` ends from `first`, and returns their number. */
static int64_t root_distinct_ends(const link_batch *links, int64_t first, int64_t count,
                                  int64_t *roots)
{
    int64_t distinct = 0;
    memcpy(roots, links->sources + first, (size_t)count * sizeof *roots);
    qsort(roots, (size_t)count, sizeof *roots, compare_int64);
    for (int64_t i = 0; i < count; i++)
        if (distinct == 0 || roots[i] != roots[distinct - 1])
            roots[distinct++] = roots[i];
    for (int64_t end = first; end < first + count; end++) {
        const int64_t *found =
            bsearch(&links->sources[end], roots, (size_t)distinct, sizeof *roots, compare_int64);
        links->indices[index_place(links, end)] = found - roots;
    }
    return distinct;
}

perch_status spec_links(spec_room *room, const scheme *sampling, const root_request *request,
                        batch_spec *out, perch_error *err)
{
    const link_shape shape = out->links;
    const int64_t ends = shape.sources + shape.destinations;
    link_batch links = {sampling, request, shape, .sources = room->ends.data,
                        .input_ids = room->link_arrays.data};
    links.destinations = links.sources + shape.sources;
    links.times = links.sources + ends;
    links.indices = links.input_ids + shape.count;
    links.labels = (float *)(links.indices + ends);
    out->link_arrays = room->link_arrays.data;
    TRY(find_links(&links, err));
    for (int64_t first = shape.count; first < shape.destinations; first += NEGATIVES_AT_A_TIME)
        TRY(add_negatives(&links, first, MIN(NEGATIVES_AT_A_TIME, shape.destinations - first),
                          err));
    if (excludes_links(sampling, request->evaluated)) {
        out->excluded.cells = room->excluded.data;
        exclude(&links, out->excluded);
    }
    if (sampling->disjoint) {
        root_each_end(&links, room, out);
        return PERCH_OK;
    }
    int64_t *roots = room->roots.data;
    const int64_t of_first_type = out->roots[0].type == out->roots[1].type ? ends : shape.sources;
    out->roots[0].count = root_distinct_ends(&links, 0, of_first_type, roots);
    out->roots[1].count = root_distinct_ends(&links, of_first_type, ends - of_first_type,
                                             roots + out->roots[0].count);
    return PERCH_OK;
}
