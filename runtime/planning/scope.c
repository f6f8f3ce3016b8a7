#include "runtime/planning/scope.h"

#include "base/mix.h"

static perch_status add_share(host_scope *scope, const scheme *sampling, int32_t rank,
                              int32_t ranks, perch_error *err)
{
    root_share *shares =
        arena_grow(&scope->pool, scope->shares, scope->share_count, sizeof *shares);
    if (!shares)
        return fail_memory(err, "a rank's roots");
    scope->shares = shares;
    root_share *added = &shares[scope->share_count++];
    TRY(share_open(added, sampling, rank, ranks, err));
    if (scope->share_count > 1 && added[-1].first_part == added->first_part)
        return PERCH_OK;
    const int64_t before = scope->root_count;
    scope->root_count += added->count;
    if (samples_links(sampling))
        return PERCH_OK;
    TRY(buffer_reserve(&scope->roots, (uint64_t)scope->root_count * sizeof(int64_t),
                       "a host's roots", err));
    for (int64_t i = 0; i < added->count; i++)
        ((int64_t *)scope->roots.data)[before + i] =
            root_at(sampling, ((const int64_t *)added->positions.data)[i]);
    return PERCH_OK;
}

perch_status scope_open(host_scope *out, const scheme *sampling, const int32_t *hosts,
                        int32_t ranks, int32_t which, perch_error *err)
{
    const size_t parts = sampling->data->divided ? sampling->data->divided->parts.count : 1;
    *out = (host_scope){0};
    for (int32_t rank = 0; rank < ranks; rank++) {
        if (hosts[rank] != which)
            continue;
        const part_run held = parts_of_rank(parts, rank, ranks);
        memset(out->on_host + held.first, true, held.count);
        if (roots_are_local(sampling, ranks))
            TRY(add_share(out, sampling, rank, ranks, err));
    }
    for (size_t i = 0; i < parts; i++)
        out->has_remote_parts |= !out->on_host[i];
    return PERCH_OK;
}

void scope_close(host_scope *scope)
{
    for (size_t i = 0; i < scope->share_count; i++)
        share_close(&scope->shares[i]);
    buffer_free(&scope->roots);
    arena_free(&scope->pool);
    *scope = (host_scope){0};
}

int64_t scope_batches(const host_scope *scope, const scheme *sampling)
{
    return scope->share_count ? scope->shares[0].steps * (int64_t)scope->share_count
                              : scheme_batches_per_epoch(sampling);
}

root_request scope_request(const host_scope *scope, const scheme *sampling, int64_t epoch,
                           int64_t index)
{
    if (scope->share_count == 0)
        return job_request(sampling, NULL, epoch, index);
    const root_share *share = &scope->shares[(size_t)index % scope->share_count];
    return job_request(sampling, share, epoch,
                       share->rank + index / (int64_t)scope->share_count * share->ranks);
}

uint64_t scope_print(const host_scope *scope)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < scope->share_count; i++)
        hash = mix(mix(hash, (uint64_t)scope->shares[i].rank), (uint64_t)scope->shares[i].ranks);
    return hash;
}
