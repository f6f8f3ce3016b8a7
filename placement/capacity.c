#include "placement/capacity.h"

#include "base/checked.h"
#include "placement/memory_usage.h"

/* The usage lives in the coverage, which the caller frees whatever the result. */
static perch_status find_usage(const plan *subject, coverage *covered, usage *used,
                               perch_error *err)
{
    TRY(coverage_find(covered, subject, NULL, err));
    return usage_of(covered, used, err);
}

static perch_status refuse_memory(const plan *subject, const usage *used, size_t index,
                                  perch_error *err)
{
    const resources *usable = subject->shared->usable;
    const memory *full = &usable->memories[index];
    const bool gpu = full->kind == MEMORY_GPU;
    const size_t buffered = gpu ? index : resources_host_memory(usable, full->index);
    return fail(err, PERCH_EBUDGET,
                "%s: the plan is over budget: %s would hold %s (%s of it batch buffers, and %s "
                "indexes), but its "
                "capacity under %s is %s%s",
                subject->last_rule ? subject->last_rule->place : subject->pipeline.place,
                full->name, bytes_text(usage_against(usable, used, index)).text,
                bytes_text(used->memories[buffered].buffers).text,
                bytes_text(used->memories[buffered].index).text, gpu ? "budget.gpu" : "budget.host",
                bytes_text(full->capacity).text,
                subject->last_rule ? "" : "; a smaller loader.batch_size or fanout needs less");
}

static perch_status check_capacity(const plan *subject, perch_error *err)
{
    coverage covered CLEANUP(coverage_free) = {0};
    usage used;
    TRY(find_usage(subject, &covered, &used, err));
    const resources *usable = subject->shared->usable;
    /* The last rule's own memories come first, so that a pinned one is called by its name. */
    const size_t own = subject->last_rule ? subject->last_rule->memory_count : 0;
    for (size_t i = 0; i < own + usable->memory_count; i++) {
        const size_t index = i < own ? subject->last_rule->memories[i] : i - own;
        if (usage_against(usable, &used, index) > usable->memories[index].capacity)
            return refuse_memory(subject, &used, index, err);
    }
    if (used.mapped && usage_on_host(usable, &used) > usable->host_budget)
        return fail(err, PERCH_EBUDGET,
                    "%s: the plan is over budget: with %s of files mapped, host memory would hold "
                    "%s, but budget.host is %s",
                    subject->pipeline.place, bytes_text(used.mapped).text,
                    bytes_text(usage_on_host(usable, &used)).text,
                    bytes_text(usable->host_budget).text);
    return PERCH_OK;
}

perch_status plan_check(const plan *subject, perch_error *err)
{
    const perch_status status = check_capacity(subject, err);
    if (status != PERCH_EBUDGET)
        return status;
    /* Takes rules off the end for as long as the rest is still at fault. */
    plan shorter = *subject;
    shorter.pipeline.files = FILES_AUTO;
    for (perch_error earlier; shorter.last_rule;) {
        shorter.last_rule = shorter.last_rule->previous;
        shorter.rule_count--;
        if (check_capacity(&shorter, &earlier) != PERCH_EBUDGET)
            break;
        error_forward(err, &earlier);
    }
    return status;
}

perch_status plan_free_bytes(const plan *subject, const size_t *memories, size_t count,
                             uint64_t *out, perch_error *err)
{
    coverage covered CLEANUP(coverage_free) = {0};
    usage used;
    TRY(find_usage(subject, &covered, &used, err));
    const resources *usable = subject->shared->usable;
    *out = UINT64_MAX;
    for (size_t i = 0; i < count; i++)
        *out = MIN(*out, size_sub(usable->memories[memories[i]].capacity,
                                  usage_against(usable, &used, memories[i])));
    return PERCH_OK;
}

typedef struct prefix_trial {
    plan longer;
    rule added;
    uint64_t cache; /* UINT64_MAX: the trial is of capacity instead */
} prefix_trial;

static perch_status prefix_fits(const row_set *prefix, void *context, bool *passes,
                                perch_error *err)
{
    prefix_trial *trial = context;
    trial->added.rows = prefix;
    coverage covered CLEANUP(coverage_free) = {0};
    usage used;
    TRY(find_usage(&trial->longer, &covered, &used, err));
    const resources *usable = trial->longer.shared->usable;
    *passes = true;
    for (size_t i = 0; i < trial->added.memory_count; i++) {
        const size_t index = trial->added.memories[i];
        *passes &= trial->cache == UINT64_MAX
                       ? usage_against(usable, &used, index) <= usable->memories[index].capacity
                       : used.memories[index].table_rows <= trial->cache;
    }
    return PERCH_OK;
}

perch_status plan_fitting(const plan *subject, const rule *wanted, uint64_t cache, row_set *out,
                          perch_error *err)
{
    if (subject->rule_count == MAX_RULES)
        return fail(err, PERCH_EPOLICY, "a plan has at most %d rules", MAX_RULES);
    prefix_trial trial = {.longer = *subject, .added = *wanted, .cache = cache};
    trial.added.previous = subject->last_rule;
    trial.longer.last_rule = &trial.added;
    trial.longer.rule_count++;

    const row_set *rows = wanted->rows;
    arena pool CLEANUP(arena_free) = {0};
    row_set *cached = arena_alloc(&pool, 1, row_set_size(rows->count));
    if (!cached)
        return fail_memory(err, "a set of rows");
    rows_copy(rows, cached);
    if (cache != UINT64_MAX)
        TRY(rows_longest(rows, prefix_fits, &trial, cached, err));
    for (size_t i = 0; i < rows->count; i++)
        if (!ranking_source(rows->ranges[i].order)->table)
            cached->ranges[i] = rows->ranges[i];
    trial.cache = UINT64_MAX;
    return rows_longest(cached, prefix_fits, &trial, out, err);
}
