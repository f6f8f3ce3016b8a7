#include "runtime/session/devices.h"

#include "base/checked.h"
#include "base/fork.h"
#include "base/names.h"
#include "base/observer.h"
#include "kernels/cuda/launch.h"

#include <stdlib.h>
#include <string.h>

void job_gpus_close(job_gpus *gpus)
{
    for (size_t i = 0; i < gpus->open_count; i++)
        gpu_close(&gpus->open[i]);
    free(gpus->open);
    *gpus = (job_gpus){0};
}

perch_status survey_gpus(gpu_survey *found, perch_error *err)
{
    TRY(fork_guard_enter(&loading_libraries, err));
    const perch_status status = gpu_survey_take(found, err);
    fork_guard_leave(&loading_libraries);
    return status;
}

static perch_status check_ordinal(job_device device, const gpu_survey *found, perch_error *err)
{
    if ((size_t)device.ordinal >= found->count)
        return fail(err, PERCH_EINVAL, "there is no cuda:%d; the last GPU is cuda:%zu",
                    device.ordinal, found->count - 1);
    return PERCH_OK;
}

static perch_status survey_for(job_device device, gpu_survey *found, perch_error *err)
{
    TRY(gpu_check_build(err));
    TRY(survey_gpus(found, err));
    if (found->count == 0)
        return fail(err, PERCH_EUNSUPPORTED, "CUDA finds no GPU%s",
                    getenv("CUDA_VISIBLE_DEVICES") ? " that CUDA_VISIBLE_DEVICES allows" : "");
    if (device.kind != DEVICE_ONE_GPU)
        return PERCH_OK;
    TRY(check_ordinal(device, found, err));
    found->gpus[0] = found->gpus[device.ordinal];
    found->count = 1;
    return PERCH_OK;
}

/* `auto` does without a GPU that cannot be opened, as one that is full or exclusive cannot. */
static perch_status open_gpus(job_device device, const perch_observer *observer, gpu_survey *found,
                              job_gpus *gpus, perch_error *err)
{
    TRY(survey_for(device, found, err));
    gpus->open = calloc(found->count, sizeof(gpu));
    if (!gpus->open)
        return fail_memory(err, "the GPUs");
    gpus->are_used = true;
    for (size_t i = 0; i < found->count; i++) {
        gpu *next = memset(&gpus->open[gpus->open_count], 0, sizeof *next);
        found->gpus[gpus->open_count] = found->gpus[i];
        if (gpu_open(next, &found->gpus[gpus->open_count], &graph_kernels, err) == PERCH_OK) {
            gpus->open_count++;
            continue;
        }
        gpu_close(next);
        if (device.kind != DEVICE_AUTO || (gpus->open_count == 0 && i + 1 == found->count))
            return err->status;
        log_warning(observer, "going on without %s", err->message);
    }
    found->count = gpus->open_count;
    return PERCH_OK;
}

/* A rank's GPU, and the addresses of those that it may read: ordinals mean nothing to other ranks.
 */
typedef struct gpu_claim {
    gpu_facts facts;
    char readable[MOST_SURVEYED][sizeof((gpu_facts *)NULL)->pci];
    perch_error why_none;
} gpu_claim;

static perch_status claim_gpu(job_device device, const rank_map *all, gpu_claim *claim,
                              perch_error *err)
{
    gpu_survey found;
    TRY(survey_for((job_device){DEVICE_CUDA}, &found, err));
    const size_t in_turn = (size_t)local_rank_of(all, all->machines, all->rank).index % found.count;
    if (device.kind == DEVICE_ONE_GPU)
        TRY(check_ordinal(device, &found, err));
    claim->facts = found.gpus[device.kind == DEVICE_ONE_GPU ? (size_t)device.ordinal : in_turn];
    for (size_t i = 0; i < found.count; i++)
        if (claim->facts.peers >> found.gpus[i].ordinal & 1)
            memcpy(claim->readable[i], found.gpus[i].pci, sizeof claim->readable[i]);
    return PERCH_OK;
}

static size_t find_gpu(const gpu_survey *among, const char *pci)
{
    size_t at = 0;
    while (at < among->count && !same_text(among->gpus[at].pci, pci))
        at++;
    return at;
}

/* Numbers the GPUs of the host's ranks. One may read another only if all of its ranks may. */
static void join_claims(const rank_map *all, const byte_span *claims, gpu_survey *found,
                        job_gpus *gpus)
{
    found->count = 0;
    for (int32_t rank = 0; rank < all->ranks; rank++) {
        const gpu_claim *claim = claims[rank].data;
        const size_t at = find_gpu(found, claim->facts.pci);
        if (rank == all->rank) {
            gpus->own = at;
            gpus->keeps_own = at == found->count;
        }
        if (!shares_host_with(all, rank) || at < found->count || at == MOST_SURVEYED)
            continue;
        found->gpus[found->count++] = claim->facts;
        found->gpus[at].ordinal = (int)at;
        found->gpus[at].peers = UINT64_MAX;
    }
    for (int32_t rank = 0; rank < all->ranks; rank++) {
        const gpu_claim *claim = claims[rank].data;
        uint64_t readable = 0;
        for (size_t i = 0; i < MOST_SURVEYED; i++)
            if (find_gpu(found, claim->readable[i]) < found->count)
                readable |= UINT64_C(1) << find_gpu(found, claim->readable[i]);
        if (shares_host_with(all, rank))
            found->gpus[find_gpu(found, claim->facts.pci)].peers &= readable;
    }
}

/* A host's ranks share one plan, so either all of them have a GPU or none has. */
static perch_status check_claims(job_device device, const rank_map *all, const byte_span *claims,
                                 job_gpus *gpus, perch_error *err)
{
    gpus->are_used = true;
    for (int32_t rank = 0; rank < all->ranks; rank++) {
        const perch_error *refusal = &((const gpu_claim *)claims[rank].data)->why_none;
        if (!shares_host_with(all, rank) || refusal->status == PERCH_OK)
            continue;
        if (device.kind != DEVICE_AUTO && device.kind != DEVICE_CPU)
            return fail(err, refusal->status, "device is cuda, but rank %d can use no GPU: %s",
                        rank, refusal->message);
        gpus->are_used = false;
        if (device.kind == DEVICE_AUTO)
            gpus->why_none = *refusal;
    }
    return PERCH_OK;
}

/* Only an open GPU knows its free memory, so the claims go round again once each has its own. */
static perch_status agree_on_gpus(job_device device, cluster *peers, gpu_survey *found,
                                  job_gpus *gpus, perch_error *err)
{
    arena pool CLEANUP(arena_free) = {0};
    gpu_claim mine = {0};
    const byte_span *claims;
    if (device.kind == DEVICE_CPU)
        error_set(&mine.why_none, PERCH_EINVAL, "its device is cpu");
    else
        claim_gpu(device, &peers->all, &mine, &mine.why_none);
    for (int turn = 0; turn < 2; turn++) {
        TRY(cluster_gather(peers, (byte_span){&mine, sizeof mine}, &pool, &claims, err));
        TRY(check_claims(device, &peers->all, claims, gpus, err));
        if (!gpus->are_used)
            continue;
        join_claims(&peers->all, claims, found, gpus);
        if (gpus->open)
            continue;
        if (!(gpus->open = calloc(MAX(found->count, 1), sizeof(gpu))))
            return fail_memory(err, "the GPUs");
        gpus->open_count = found->count;
        gpu_open(&gpus->open[gpus->own], &mine.facts, &graph_kernels, &mine.why_none);
    }
    return PERCH_OK;
}

static perch_status discover_with(const gpu_survey *found, const perch_observer *observer,
                                  machine **host, perch_error *err)
{
    TRY(machine_discover(found, host, err));
    if ((*host)->peers_refused)
        log_warning(observer, "CUDA refuses peer access between some linked GPUs, so the plan "
                              "does not use those links");
    return PERCH_OK;
}

static perch_status choose_for_rank(job_device device, cluster *peers,
                                    const perch_observer *observer, machine **host, job_gpus *gpus,
                                    perch_error *err)
{
    gpu_survey found;
    TRY(agree_on_gpus(device, peers, &found, gpus, err));
    if (gpus->are_used)
        return discover_with(&found, observer, host, err);
    const perch_error why_none = gpus->why_none;
    job_gpus_close(gpus);
    gpus->why_none = why_none;
    return machine_discover(NULL, host, err);
}

static perch_status choose_this_host(job_device device, const perch_observer *observer,
                                     machine **host, job_gpus *gpus, perch_error *err)
{
    if (device.kind == DEVICE_CPU)
        return machine_discover(NULL, host, err);
    gpu_survey found;
    perch_error refusal;
    if (open_gpus(device, observer, &found, gpus, &refusal) == PERCH_OK)
        return discover_with(&found, observer, host, err);
    job_gpus_close(gpus);
    if (device.kind != DEVICE_AUTO)
        return fail(err, refusal.status, "device is cuda, but no GPU can be used: %s",
                    refusal.message);
    gpus->why_none = refusal;
    return machine_discover(NULL, host, err);
}

perch_status choose_machine(const char *file, job_device device, cluster *peers,
                            const perch_observer *observer, machine **host, job_gpus *gpus,
                            perch_error *err)
{
    if (!cluster_is_alone(peers))
        return choose_for_rank(device, peers, observer, host, gpus, err);
    if (!file)
        return choose_this_host(device, observer, host, gpus, err);
    TRY(machine_read(file, host, err));
    if (device.kind == DEVICE_ONE_GPU)
        return fail(err, PERCH_EINVAL,
                    "device is cuda:%d, but only this host's GPUs have such numbers; describe a "
                    "machine with one GPU instead",
                    device.ordinal);
    if (device.kind == DEVICE_CUDA && (*host)->gpu_count == 0)
        return fail(err, PERCH_EINVAL, "device is cuda, but %s has no GPU", (*host)->name);
    gpus->are_used = (*host)->gpu_count > 0 && device.kind != DEVICE_CPU;
    return PERCH_OK;
}

perch_status discover_as_offered(machine **host, perch_error *err)
{
    gpu_survey found;
    return machine_discover(survey_gpus(&found, NULL) == PERCH_OK ? &found : NULL, host, err);
}
