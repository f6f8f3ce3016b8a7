#include "placement/report.h"

#include "base/checked.h"

#include <string.h>

static json_t *content_json(const row_source *source, held_rows held)
{
    return json_pack("{ss sb sb sI so}", "source", source->name, "lists", !source->table, "remote",
                     source->is_remote, "rows",
                     (json_int_t)MIN(held.items * source->scale, source->rows), "bytes",
                     json_unsigned(held.bytes));
}

static held_rows held_in_memory(const coverage *covered, size_t index, size_t source)
{
    held_rows total = {0};
    for (size_t i = 0; i < covered->replica_count; i++) {
        const replica *copy = &covered->replicas[i];
        for (size_t k = 0; k < copy->memory_count; k++) {
            if (copy->memories[k] != index)
                continue;
            const held_rows held = coverage_held(covered, copy, source);
            total.items +=
                (int64_t)((held.items + copy->memory_count - 1 - k) / copy->memory_count);
            total.bytes += divide_up(held.bytes, copy->memory_count);
        }
    }
    return total;
}

static json_t *memory_json(const coverage *covered, const usage *used, size_t index)
{
    const planner *shared = covered->subject->shared;
    const memory *subject = &shared->usable->memories[index];
    const memory_usage filled = used->memories[index];
    json_t *contents = json_array();
    for (size_t source = 0; source < shared->work->source_count; source++) {
        const held_rows held = held_in_memory(covered, index, source);
        if (held.items)
            json_push(&contents, content_json(&shared->work->sources[source], held));
    }
    return json_pack("{ss ss ss so so so so so so}", "name", subject->name, "kind",
                     memory_kinds[subject->kind].name, "part",
                     shared->usable->host->components[subject->component].name, "capacity",
                     json_unsigned(subject->capacity), "used", json_unsigned(usage_total(filled)),
                     "rows", json_unsigned(filled.rows), "index", json_unsigned(filled.index),
                     "buffers", json_unsigned(filled.buffers), "contents", contents);
}

static held_rows unplaced(const coverage *covered, size_t source)
{
    held_rows left = {0};
    for (size_t i = 0; i < covered->class_count; i++) {
        const row_class *group = &covered->classes[i];
        const rule_mask none = {0};
        if (group->source == source && memcmp(&group->rules, &none, sizeof none) == 0) {
            left.items += group->items;
            left.bytes += group->bytes;
        }
    }
    return left;
}

/* The files, or the caller's arrays, as one more memory: what it "uses" is what no rule placed. */
static json_t *home_json(const coverage *covered, const usage *used)
{
    static const char *const accesses[] = {"unused", "in place", "mapped", "read"};
    const planner *shared = covered->subject->shared;
    json_t *contents = json_array();
    uint64_t capacity = 0;
    uint64_t left = 0;
    bool in_memory = false;
    for (size_t i = 0; i < shared->work->source_count; i++) {
        const row_source *source = &shared->work->sources[i];
        const held_rows held = unplaced(covered, i);
        if (source->is_remote)
            continue;
        capacity += source_bytes(source);
        left += held.bytes;
        in_memory |= source->in_memory;
        if (used->homes[i] == HOME_UNUSED)
            continue;
        json_t *content = content_json(source, held);
        json_put(&content, "access", json_string(accesses[used->homes[i]]));
        json_push(&contents, content);
    }
    const machine *host = shared->usable->host;
    const char *name = in_memory ? "caller" : "file";
    return json_pack("{ss ss ss so so so so}", "name", name, "kind", name, "part",
                     host->components[host->storage].name, "capacity", json_unsigned(capacity),
                     "used", json_unsigned(left), "mapped", json_unsigned(used->mapped), "contents",
                     contents);
}

/* The other hosts, likewise. */
static json_t *remote_json(const coverage *covered)
{
    const workload *work = covered->subject->shared->work;
    json_t *contents = json_array();
    uint64_t capacity = 0;
    uint64_t left = 0;
    for (size_t i = 0; i < work->source_count; i++) {
        const held_rows held = work->sources[i].is_remote ? unplaced(covered, i) : (held_rows){0};
        capacity += work->sources[i].is_remote ? source_bytes(&work->sources[i]) : 0;
        left += held.bytes;
        if (held.items)
            json_push(&contents, content_json(&work->sources[i], held));
    }
    return json_pack("{ss ss so so so}", "name", "remote", "kind", "remote", "capacity",
                     json_unsigned(capacity), "used", json_unsigned(left), "contents", contents);
}

static json_t *rule_json(const resources *usable, const rule *given)
{
    json_t *memories = json_array();
    for (size_t i = 0; i < given->memory_count; i++)
        json_push(&memories, json_string(usable->memories[given->memories[i]].name));
    json_t *contents = json_array();
    for (size_t i = 0; i < given->rows->count; i++) {
        const ranked_range range = given->rows->ranges[i];
        if (range.end > range.begin)
            json_push(&contents,
                      content_json(ranking_source(range.order),
                                   (held_rows){range.end - range.begin, range_bytes(range)}));
    }
    return json_pack("{so ss so so so}", "place", json_text(given->place), "verb",
                     given->verb == SHARD ? "shard" : "replicate", "memories", memories, "bytes",
                     json_unsigned(rows_bytes(given->rows)), "contents", contents);
}

static json_t *pipeline_json(const plan *subject, const usage *used)
{
    const pipeline *stages = &subject->pipeline;
    const char *sample_on = used->sample_on == SAMPLE_ON_CPU ? "cpu"
                            : used->sample_on == SAMPLE_ON_EACH_GPU
                                ? "gpu"
                                : subject->shared->usable->memories[stages->sampler].name;
    return json_pack(
        "{ss ss sI sI sI}", "device", subject->shared->usable->gpu_count ? "cuda" : "cpu",
        "sample_on", sample_on, "prefetch", (json_int_t)stages->prefetch, "loaders",
        (json_int_t)plan_loader_count(subject), "workers", (json_int_t)plan_worker_count(subject));
}

static void explain_requests(const coverage *covered, json_t **reasons)
{
    const planner *shared = covered->subject->shared;
    if (!has_remote_rows(shared->work))
        return;
    json_push(reasons,
              json_string(shared->usable->reads_by_rdma
                              ? "Other hosts read the rows that this one keeps in memory by "
                                "RDMA; draws from its lists are requested."
                              : "Without RDMA, other hosts' rows and draws are requested."));
    for (size_t i = 0; shared->usable->reads_by_rdma && i < shared->work->source_count; i++) {
        const row_source *source = &shared->work->sources[i];
        if (source->table && source->ids && !source->is_remote && share_in_memory(covered, i) < 1)
            json_push(
                reasons,
                json_sprintf("%s of this host's part of %s is not in its memory, so other hosts "
                             "must request that.",
                             bytes_text((uint64_t)((1 - share_in_memory(covered, i)) *
                                                   (double)source_bytes(source)))
                                 .text,
                             source->name));
    }
}

static json_t *reasons_json(const coverage *covered, const usage *used)
{
    const plan *subject = covered->subject;
    json_t *reasons = json_array();
    for (const reason *given = subject->last_reason; given; given = given->previous)
        if (json_array_insert_new(reasons, 0, json_text(given->text)) != 0) {
            json_decref(reasons);
            return NULL;
        }
    if (used->sample_on != subject->pipeline.sample_on)
        json_push(&reasons, json_string(why_on_the_cpu(subject->shared->work)));
    explain_requests(covered, &reasons);
    return reasons;
}

json_t *report_plan(const coverage *covered, const usage *used)
{
    const plan *subject = covered->subject;
    const resources *usable = subject->shared->usable;
    json_t *memories = json_array();
    for (size_t i = 0; i < usable->memory_count; i++)
        if (memory_kinds[usable->memories[i].kind].is_reported_if_empty || used->memories[i].rows)
            json_push(&memories, memory_json(covered, used, i));
    json_push(&memories, home_json(covered, used));
    if (has_remote_rows(subject->shared->work))
        json_push(&memories, remote_json(covered));
    json_t *rules = json_array();
    for (size_t i = 0; i < subject->rule_count; i++)
        json_push(&rules, rule_json(usable, covered->rules[i]));
    return json_pack("{so so so so so s{so sb}}", "policy", json_text(subject->policy), "memories",
                     memories, "rules", rules, "pipeline", pipeline_json(subject, used), "reasons",
                     reasons_json(covered, used), "budget", "host",
                     json_unsigned(usable->host_budget), "is_default",
                     usable->host_budget_is_default);
}

static json_t *rule_hits_json(const priced_plan *priced)
{
    const cost *price = &priced->price;
    const double table_bytes = origin_total(price->table_bytes);
    const double list_reads = origin_total(price->list_reads);
    json_t *hits = json_array();
    for (size_t i = 0; i < priced->covered.subject->rule_count; i++)
        json_push(&hits, json_pack("{sf sf}", "share",
                                   table_bytes > 0 ? price->rule_table_bytes[i] / table_bytes : 0,
                                   "list_share",
                                   list_reads > 0 ? price->rule_list_reads[i] / list_reads : 0));
    return hits;
}

static json_t *links_json(const machine *host, const cost *price)
{
    json_t *links = json_array();
    for (size_t i = 0; i < host->link_count; i++)
        for (int backward = 0; backward < 2; backward++) {
            const machine_link *wire = &host->links[i];
            const double bytes = price->link_bytes[i][backward];
            if (bytes > 0)
                json_push(&links, json_pack("{ss ss ss sf sf sf ss}", "from",
                                            host->components[wire->ends[backward]].name, "to",
                                            host->components[wire->ends[!backward]].name, "kind",
                                            link_kind_name(wire->kind), "bytes", bytes, "seconds",
                                            bytes / wire->bandwidth.value, "bandwidth",
                                            wire->bandwidth.value, "origin",
                                            origin_name(wire->bandwidth.origin)));
        }
    return links;
}

json_t *report_cost(const priced_plan *priced)
{
    const resources *usable = priced->covered.subject->shared->usable;
    const cost *price = &priced->price;
    json_t *gpus = json_array();
    for (size_t gpu = 0; gpu < usable->gpu_count; gpu++)
        json_push(&gpus, json_real(price->gpu_seconds[gpu]));
    return json_pack(
        "{sf so so ss sf sf so so sf so sf sf sf}", "seconds_per_batch", price->seconds, "share",
        shares_json(price->table_bytes), "list_share", shares_json(price->list_reads), "bottleneck",
        price->bottleneck, "feature_bytes_per_batch", origin_total(price->table_bytes),
        "edges_per_batch", price->edges, "rules", rule_hits_json(priced), "links",
        links_json(usable->host, price), "cpu_seconds", price->cpu_seconds, "gpu_seconds", gpus,
        "storage_reads", price->storage_reads, "network_bytes_per_batch", price->network_bytes,
        "one_sided_bytes_per_batch", price->one_sided_bytes);
}
