#include "runtime/sampler/local_roots.h"

#include "base/checked.h"
#include "dataset/format/check.h"
#include "kernels/draw.h"
#include "runtime/store/files.h"

int64_t root_at(const scheme *sampling, int64_t position)
{
    const stored_array *ids = sampling->roots.ids;
    return ids ? id_at(ids->view.dtype, ids->view.data, position) : position;
}

/* NULL if the roots' type is not divided, which makes it one part. */
static const owner_map *owners_of_roots(const scheme *sampling)
{
    const size_t type = samples_links(sampling)
                            ? sampling->dataset->node_type_count + sampling->links.relation
                            : sampling->root_type;
    return sampling->data->divided && sampling->data->divided->owner_maps[type].owners
               ? &sampling->data->divided->owner_maps[type]
               : NULL;
}

static size_t part_of_root(const scheme *sampling, const owner_map *index, int64_t position)
{
    return index ? index->owners[root_at(sampling, position)] : 0;
}

/* The ranks from `first` that hold what it does. */
static int64_t sharers_from(size_t parts, int64_t first, int64_t ranks)
{
    int64_t end = first + 1;
    while (end < ranks &&
           parts_of_rank(parts, end, ranks).first == parts_of_rank(parts, first, ranks).first)
        end++;
    return end - first;
}

static void assign_ranks(root_share *out, size_t parts, const int64_t *counts, int64_t batch_size)
{
    for (int64_t first = 0, sharers; first < out->ranks; first += sharers) {
        const part_run held = parts_of_rank(parts, first, out->ranks);
        int64_t count = 0;
        for (size_t i = 0; i < held.count; i++)
            count += counts[held.first + i];
        sharers = sharers_from(parts, first, out->ranks);
        out->steps =
            MAX(out->steps, (int64_t)divide_up((uint64_t)count, (uint64_t)(sharers * batch_size)));
        if (out->rank >= first && out->rank < first + sharers) {
            out->first_part = held.first;
            out->turn = out->rank - first;
            out->sharers = sharers;
            out->count = count;
        }
    }
}

perch_status share_open(root_share *out, const scheme *sampling, int64_t rank, int64_t ranks,
                        perch_error *err)
{
    const owner_map *index = owners_of_roots(sampling);
    const size_t parts = index ? index->parts->count : 1;
    int64_t counts[MOST_PARTS] = {0};
    *out = (root_share){rank, ranks};
    TRY(files_confirm(sampling->data, err)); /* the roots index the owners */
    for (int64_t position = 0; position < sampling->roots.count; position++)
        counts[part_of_root(sampling, index, position)]++;
    assign_ranks(out, parts, counts, sampling->job->batch_size);

    TRY(buffer_reserve(&out->positions, (uint64_t)out->count * sizeof(int64_t), "a rank's roots",
                       err));
    const part_run held = parts_of_rank(parts, rank, ranks);
    int64_t *next = out->positions.data;
    for (int64_t position = 0; position < sampling->roots.count; position++)
        if (run_has(held, part_of_root(sampling, index, position)))
            *next++ = position;
    return PERCH_OK;
}

void share_close(root_share *share)
{
    buffer_free(&share->positions);
}

/* Where the batch `later` after this one, among the sharers', starts in their roots. */
static int64_t batch_start(const root_share *share, int64_t number, int64_t later)
{
    __extension__ const __int128 batch =
        number / share->ranks * share->sharers + share->turn + later;
    return (int64_t)(batch * share->count / (share->steps * share->sharers));
}

int64_t share_batch_size(const root_share *share, int64_t number)
{
    return batch_start(share, number, 1) - batch_start(share, number, 0);
}

int64_t share_position(const root_share *share, perch_key key, bool shuffle, int64_t index)
{
    int64_t at = batch_start(share, key.batch, 0) + index;
    if (shuffle)
        at = shuffled_index(mix(shuffle_stream(key.seed, key.epoch), share->first_part), at,
                            share->count);
    return ((const int64_t *)share->positions.data)[at];
}
