#include "placement/plan.h"

#include "base/checked.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_MADE = 100000, GPU_PREFETCH = 2, LONGEST_REASON = 1000 };

void planner_init(planner *out, const workload *work, const resources *usable, ledger *budget)
{
    *out = (planner){.work = work, .usable = usable, .known = {.work = work, .budget = budget}};
}

void planner_free(planner *shared)
{
    rankings_free(&shared->known);
    arena_free(&shared->pool);
}

bool plan_feeds_gpu(const plan *chosen, size_t gpu)
{
    return chosen->pipeline.sample_on != SAMPLE_ON_ONE_GPU || chosen->pipeline.sampler != gpu;
}

bool gpu_reads(const plan *chosen, sampling_place sample_on, size_t gpu, bool lists)
{
    if (lists && sample_on != SAMPLE_ON_EACH_GPU)
        return sample_on == SAMPLE_ON_ONE_GPU && gpu == chosen->pipeline.sampler;
    return plan_feeds_gpu(chosen, gpu);
}

size_t plan_loader_count(const plan *chosen)
{
    const size_t gpus = chosen->shared->usable->gpu_count;
    const size_t ranks = chosen->shared->usable->ranks;
    return gpus && ranks == 1 ? gpus - (chosen->pipeline.sample_on == SAMPLE_ON_ONE_GPU) : ranks;
}

/* While one batch waits for other hosts, a second keeps the CPU busy. */
static size_t useful_workers(const plan *chosen)
{
    const size_t threads = MAX(chosen->shared->usable->threads / plan_loader_count(chosen), 1);
    return has_remote_rows(chosen->shared->work) ? 2 * threads : threads;
}

size_t plan_workers_per_loader(const plan *chosen)
{
    return MIN(useful_workers(chosen), chosen->pipeline.prefetch);
}

size_t plan_worker_count(const plan *chosen)
{
    return plan_workers_per_loader(chosen) * plan_loader_count(chosen);
}

uint64_t plan_gpu_buffer_bytes(const plan *chosen, size_t gpu)
{
    const workload *work = chosen->shared->work;
    if (!plan_feeds_gpu(chosen, gpu))
        return size_mul(plan_worker_count(chosen), work->gpu_worker_bytes);
    const resources *usable = chosen->shared->usable;
    return size_mul(divide_up(usable->ranks, usable->gpu_count),
                    size_add(size_mul(chosen->pipeline.prefetch + 1, work->batch_bytes),
                             size_mul(plan_workers_per_loader(chosen), work->gpu_worker_bytes)));
}

uint64_t plan_host_buffer_bytes(const plan *chosen, bool gpus_need_help)
{
    const workload *work = chosen->shared->work;
    if (chosen->shared->usable->gpu_count && !gpus_need_help)
        return size_mul(plan_worker_count(chosen), work->spec_bytes);
    /* For GPUs the host holds no finished batches, but each worker may have to stage a whole one.
     */
    if (chosen->shared->usable->gpu_count)
        return size_mul(
            plan_worker_count(chosen),
            size_add(work->batch_bytes, size_add(work->worker_bytes, work->gpu_worker_bytes)));
    return size_add(
        size_mul((chosen->pipeline.prefetch + 1) * plan_loader_count(chosen), work->batch_bytes),
        size_mul(plan_worker_count(chosen), work->worker_bytes));
}

/* On the host, depth follows the threads, and must leave half of the budget to rows. On a GPU it is
 * small already, and gives way only if it cannot fit at all. */
static bool is_too_deep(const plan *subject)
{
    const resources *usable = subject->shared->usable;
    bool too_deep =
        plan_host_buffer_bytes(subject, true) > usable->host_budget / (usable->gpu_count ? 1 : 2);
    for (size_t gpu = 0; gpu < usable->gpu_count; gpu++)
        too_deep |= plan_gpu_buffer_bytes(subject, gpu) > usable->memories[gpu].capacity;
    return too_deep;
}

plan plan_empty(planner *shared, const char *policy)
{
    const bool gpus = shared->usable->gpu_count > 0;
    plan empty = {.shared = shared, .policy = policy};
    empty.pipeline = (pipeline){
        .sample_on = gpus ? SAMPLE_ON_EACH_GPU : SAMPLE_ON_CPU,
        .prefetch = gpus ? GPU_PREFETCH : MIN(useful_workers(&empty), MAX_PREFETCH),
        .place = policy,
    };
    while (empty.pipeline.prefetch > 1 && is_too_deep(&empty))
        empty.pipeline.prefetch--;
    return empty;
}

static int ascending(const void *a, const void *b)
{
    return (*(const size_t *)a > *(const size_t *)b) - (*(const size_t *)a < *(const size_t *)b);
}

perch_status check_memory_list(const resources *usable, size_t *memories, size_t count,
                               perch_error *err)
{
    if (count == 0)
        return fail(err, PERCH_EPOLICY, "the list of memories is empty%s",
                    usable->gpu_count ? "" : " (this job has no GPUs)");
    qsort(memories, count, sizeof *memories, ascending);
    for (size_t i = 1; i < count; i++) {
        const memory *before = &usable->memories[memories[i - 1]];
        const memory *after = &usable->memories[memories[i]];
        if (before == after)
            return fail(err, PERCH_EPOLICY, "%s is in the list twice", after->name);
        if (before->kind != after->kind)
            return fail(err, PERCH_EPOLICY,
                        "%s and %s are of different kinds; give each its own rule", before->name,
                        after->name);
    }
    return PERCH_OK;
}

static perch_status count_made(planner *shared, perch_error *err)
{
    if (++shared->made > MOST_MADE)
        return fail(err, PERCH_EPOLICY, "more than %d rules and reasons were tried", MOST_MADE);
    return PERCH_OK;
}

perch_status plan_add_rule(plan *subject, const rule *wanted, perch_error *err)
{
    arena *pool = &subject->shared->pool;
    if (subject->rule_count == MAX_RULES)
        return fail(err, PERCH_EPOLICY, "a plan has at most %d rules", MAX_RULES);
    TRY(count_made(subject->shared, err));
    rule *added = arena_alloc(pool, 1, sizeof *added);
    row_set *rows = arena_alloc(pool, 1, row_set_size(wanted->rows->count));
    size_t *memories = arena_alloc(pool, wanted->memory_count, sizeof *memories);
    const char *place = arena_text(pool, wanted->place);
    if (!added || !rows || !memories || !place)
        return fail_memory(err, "a rule");
    rows_copy(wanted->rows, rows);
    memcpy(memories, wanted->memories, wanted->memory_count * sizeof *memories);
    TRY(check_memory_list(subject->shared->usable, memories, wanted->memory_count, err));
    *added = (rule){subject->last_rule, wanted->verb, rows, memories, wanted->memory_count, place};
    subject->last_rule = added;
    subject->rule_count++;
    return PERCH_OK;
}

perch_status plan_add_reason(plan *subject, const char *text, perch_error *err)
{
    if (strlen(text) > LONGEST_REASON)
        return fail(err, PERCH_EPOLICY, "a reason has at most %d bytes", LONGEST_REASON);
    TRY(count_made(subject->shared, err));
    reason *added = arena_alloc(&subject->shared->pool, 1, sizeof *added);
    if (!added || !(added->text = arena_text(&subject->shared->pool, text)))
        return fail_memory(err, "a reason");
    added->previous = subject->last_reason;
    subject->last_reason = added;
    return PERCH_OK;
}

perch_status plan_set_pipeline(plan *subject, pipeline wanted, perch_error *err)
{
    const size_t gpus = subject->shared->usable->gpu_count;
    if (wanted.sample_on != SAMPLE_ON_CPU && gpus == 0)
        return fail(err, PERCH_EPOLICY, "cannot sample on a GPU: this job has none");
    if (wanted.sample_on == SAMPLE_ON_ONE_GPU && gpus == 1)
        return fail(err, PERCH_EPOLICY, "the only GPU has no others to sample for");
    if (wanted.sample_on == SAMPLE_ON_ONE_GPU && subject->shared->usable->ranks > 1)
        return fail(err, PERCH_EPOLICY, "one GPU cannot sample for those of other ranks");
    TRY(count_made(subject->shared, err));
    wanted.place = arena_text(&subject->shared->pool, wanted.place);
    if (!wanted.place)
        return fail_memory(err, "a pipeline");
    subject->pipeline = wanted;
    return PERCH_OK;
}
