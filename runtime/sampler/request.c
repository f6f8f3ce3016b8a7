#include "runtime/sampler/request.h"

#include "base/checked.h"
#include "dataset/format/array.h"

#include <inttypes.h>
#include <stdlib.h>

perch_status check_ids(const int64_t *ids, int64_t count, int64_t limit, const char *what,
                       perch_error *err)
{
    if (count < 0 || (count > 0 && !ids))
        return fail(err, PERCH_EINVAL, "the %ss are NULL, or their count is negative", what);
    for (int64_t i = 0; i < count; i++)
        if ((uint64_t)ids[i] >= (uint64_t)limit)
            return fail(err, PERCH_ERANGE,
                        "%s %" PRId64 " (counting from 0) is %" PRId64
                        ", which is out of range: there are %" PRId64 " rows",
                        what, i, ids[i], limit);
    return PERCH_OK;
}

static perch_status read_fanout(const scheme *sampling, const perch_sample_request *request,
                                fanouts *out, perch_error *err)
{
    *out = sampling->fanout;
    if (!request->fanout)
        return request->hops || request->fanout_by_type
                   ? fail(err, PERCH_EINVAL, "hops or fanout_by_type is set, but fanout is NULL")
                   : PERCH_OK;
    if (request->hops < 0 || request->hops > MAX_HOPS)
        return fail(err, PERCH_EINVAL, "hops must be from 0 to %d, not %d", MAX_HOPS,
                    request->hops);
    *out = (fanouts){request->fanout, request->hops, request->fanout_by_type};
    for (size_t i = 0; i < (out->by_type ? sampling->dataset->edge_type_count : 1) * out->hops; i++)
        if (out->counts[i] < -1)
            return fail(err, PERCH_EINVAL,
                        "a fanout is a number of neighbours, or -1 for all, not %d",
                        out->counts[i]);
    return PERCH_OK;
}

static perch_status read_link_range(const scheme *sampling, const perch_sample_request *request,
                                    root_request *out, perch_error *err)
{
    const link_range range = {request->first_link, request->link_count, request->rivals};
    if (!out->split || !samples_links(sampling) || range.count <= 0)
        return fail(err, PERCH_EINVAL,
                    "first_link, link_count and rivals need a job with loader.links, a split, and "
                    "a link_count above 0");
    if (range.first < 0 || range.first > out->split->count - range.count)
        return fail(err, PERCH_ERANGE,
                    "'%s' has %" PRId64 " links, so not %" PRId64 " from link %" PRId64,
                    request->split, out->split->count, range.count, range.first);
    if (range.rivals < 0 || range.rivals > INT32_MAX / range.count)
        return fail(err, PERCH_EINVAL, "a batch has from 0 to 2^31 - 1 rivals in all");
    out->evaluated = range;
    return PERCH_OK;
}

static perch_status read_split(const scheme *sampling, const perch_sample_request *request,
                               root_split *split, root_request *out, perch_error *err)
{
    if (request->root_type || request->roots || request->root_count || request->destinations ||
        request->times)
        return fail(err, PERCH_EINVAL,
                    "a request for a split's batch cannot also give roots or times");
    TRY(scheme_split(sampling, request->split, split, err));
    if (!request->link_count &&
        (request->key.batch < 0 || request->key.batch >= split_batches(sampling, *split)))
        return fail(err, PERCH_ERANGE, "'%s' has %" PRId64 " batches, so no batch %" PRId64,
                    request->split, split_batches(sampling, *split), request->key.batch);
    out->split = split;
    out->of_links = samples_links(sampling);
    return PERCH_OK;
}

static perch_status check_times(const scheme *sampling, const perch_sample_request *request,
                                perch_error *err)
{
    if (!sampling->job->time.text)
        return fail(err, PERCH_EINVAL, "the request has times, but the job has no loader.time");
    TRY(check_caller_array(request->times, "times", err));
    if (request->times->shape[0] != request->root_count || array_width(request->times) != 1)
        return fail(err, PERCH_EINVAL, "times must have one number for each root");
    return PERCH_OK;
}

static perch_status read_roots(const scheme *sampling, const perch_sample_request *request,
                               root_request *out, perch_error *err)
{
    const perch_dataset *dataset = sampling->dataset;
    if (request->root_type)
        TRY(dataset_node_type(dataset, request->root_type, &out->type, err));
    TRY(check_ids(request->roots, request->root_count, dataset->nodes[out->type].count, "root",
                  err));
    if (request->times)
        TRY(check_times(sampling, request, err));
    out->ids = request->roots;
    out->count = request->root_count;
    out->times = request->times;
    out->destinations = request->destinations;
    out->of_links = request->destinations;
    if (!out->of_links)
        return PERCH_OK;
    if (!samples_links(sampling) || out->type != sampling->root_type)
        return fail(
            err, PERCH_EINVAL,
            "a request for links needs a job with loader.links, and roots of their sources' type");
    return check_ids(out->destinations, out->count,
                     dataset->nodes[dataset->edges[sampling->links.relation].to].count,
                     "destination", err);
}

perch_status request_read(const scheme *sampling, const perch_sample_request *request,
                          root_split *split, root_request *out, perch_error *err)
{
    *out = (root_request){.key = request->key, .type = sampling->root_type};
    TRY(read_fanout(sampling, request, &out->fanout, err));
    TRY(request->split ? read_split(sampling, request, split, out, err)
                       : read_roots(sampling, request, out, err));
    if (request->first_link || request->link_count || request->rivals)
        return read_link_range(sampling, request, out, err);
    return PERCH_OK;
}

/* Copies `from`, unless it is NULL, to `*room`, and moves that on. */
static const void *keep_bytes(int64_t **room, const void *from, size_t bytes)
{
    if (!from)
        return NULL;
    const void *copy = memcpy(*room, from, bytes);
    *room += divide_up(bytes, sizeof **room);
    return copy;
}

perch_status request_keep(const scheme *sampling, const perch_sample_request *request,
                          kept_request **out, perch_error *err)
{
    kept_request head = {.omit_tables = request->omit_tables};
    TRY(request_read(sampling, request, &head.split, &head.roots, err));
    const fanouts fanout = head.roots.fanout;
    const size_t counts = (fanout.by_type ? sampling->dataset->edge_type_count : 1) * fanout.hops;
    const size_t id_bytes = (size_t)head.roots.count * sizeof(int64_t);
    const size_t vectors = 1 + (request->destinations != NULL) + (request->times != NULL);
    kept_request *kept = malloc(sizeof head + vectors * id_bytes + counts * sizeof(int64_t));
    if (!kept)
        return fail_memory(err, "a request");
    *kept = head;
    int64_t *room = kept->arrays;
    root_request *roots = &kept->roots;
    roots->ids = keep_bytes(&room, roots->ids, id_bytes);
    roots->destinations = keep_bytes(&room, roots->destinations, id_bytes);
    roots->fanout.counts = keep_bytes(&room, fanout.counts, counts * sizeof *fanout.counts);
    roots->split = roots->split ? &kept->split : NULL;
    if (roots->times) {
        kept->times = *roots->times;
        kept->times.data = keep_bytes(&room, kept->times.data, array_bytes(&kept->times));
        roots->times = &kept->times;
    }
    *out = kept;
    return PERCH_OK;
}
