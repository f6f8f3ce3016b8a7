#include "placement/cost.h"

#include "base/checked.h"
#include "placement/read_price.h"

#include <stdio.h>

const char *const origin_class_names[ORIGIN_CLASSES] = {"gpu", "peer", "host", "file", "remote"};

/* What a subgraph that was sampled elsewhere takes to deliver: two local ids and at most one global
 * id per edge. */
#define SUBGRAPH_BYTES_PER_EDGE 24.0

typedef struct tally {
    coverage *covered;
    const usage *used;
    const resources *usable;
    cost *out;
    read_kind *kinds; /* per source */
    size_t *order;    /* the replicas of the reader in hand */
    size_t order_count;
    route storage; /* from the files to that reader's node */
    route network; /* and from its NIC */
    size_t *nics;
} tally;

double origin_total(const double amounts[ORIGIN_CLASSES])
{
    double total = 0;
    for (int i = 0; i < ORIGIN_CLASSES; i++)
        total += amounts[i];
    return total;
}

json_t *shares_json(const double amounts[ORIGIN_CLASSES])
{
    const double total = origin_total(amounts);
    json_t *shares = json_object();
    for (int i = 0; i < ORIGIN_CLASSES; i++)
        json_put(&shares, origin_class_names[i], json_real(total > 0 ? amounts[i] / total : 0));
    return shares;
}

static void carry(cost *out, const route *path, double bytes)
{
    for (size_t i = 0; path && i < path->step_count; i++)
        out->link_bytes[path->steps[i].link][path->steps[i].backward] += bytes;
}

static void charge(tally *work, size_t reader, read_kind kind, price each, origin_class from,
                   double reads)
{
    cost *out = work->out;
    out->cpu_seconds += reads * each.cpu_seconds;
    if (reader < work->usable->gpu_count)
        out->gpu_seconds[reader] += reads * each.gpu_seconds;
    out->storage_reads += reads * each.storage_reads;
    out->network_bytes += reads * each.network_bytes;
    for (size_t leg = 0; leg < COUNT_OF(each.legs); leg++)
        carry(out, each.legs[leg].path, reads * each.legs[leg].bytes);
    if (kind.is_list)
        out->list_reads[from] += reads;
    else
        out->table_bytes[from] += reads * kind.bytes;
}

/* Each memory of a replica has an equal share of its rows. Returns the reads that it can serve. */
static double read_from_replica(tally *work, size_t reader, const replica *copy, read_kind kind,
                                double reads)
{
    const double each = reads / (double)copy->memory_count;
    double served = 0;
    for (size_t i = 0; i < copy->memory_count; i++) {
        const size_t index = copy->memories[i];
        if (!can_reach(work->usable, reader, index))
            continue;
        const origin_class from = index >= work->usable->gpu_count ? FROM_HOST
                                  : index == reader                ? FROM_GPU
                                                                   : FROM_PEER;
        charge(work, reader, kind, price_from_memory(work->usable, reader, index, kind), from,
               each);
        served += each;
    }
    return served;
}

/* Other hosts are taken to keep as much of their own in memory as this one does. */
static void read_from_network(tally *work, size_t reader, size_t source, double reads)
{
    const read_kind kind = work->kinds[source];
    const route *nic = work->usable->host->nic_count ? &work->network : NULL;
    const size_t own = whole_source(work->covered->subject->shared->work, source);
    const double direct = work->usable->reads_by_rdma && !kind.is_list
                              ? reads * share_in_memory(work->covered, own)
                              : 0;
    charge(work, reader, kind, price_from_network(work->usable, reader, nic, kind, true),
           FROM_REMOTE, direct);
    charge(work, reader, kind, price_from_network(work->usable, reader, nic, kind, false),
           FROM_REMOTE, reads - direct);
    work->out->one_sided_bytes += direct * kind.bytes;
}

static void read_from_home(tally *work, size_t reader, size_t source, double reads)
{
    const read_kind kind = work->kinds[source];
    const home_access home = work->used->homes[source];
    if (home == HOME_READ) {
        charge(work, reader, kind, price_from_storage(work->usable, reader, &work->storage, kind),
               FROM_FILE, reads);
        return;
    }
    /* Nothing says which node such pages are on. */
    const size_t nodes = work->usable->host->node_count;
    for (size_t node = 0; node < nodes; node++)
        charge(work, reader, kind, price_in_place(work->usable, reader, node, kind),
               home == HOME_IN_MEMORY ? FROM_HOST : FROM_FILE, reads / (double)nodes);
}

static void read_class(tally *work, size_t reader, const row_class *group, double reads)
{
    const read_kind kind = work->kinds[group->source];
    const double negligible = reads * 1e-12; /* what rounding leaves of a row class wholly served */
    for (size_t i = 0; i < work->order_count && reads > negligible; i++) {
        const replica *copy = &work->covered->replicas[work->order[i]];
        const int by_rule = replica_rule_for(copy, group);
        if (by_rule < 0 || (kind.is_list && !reaches_all_of(work->usable, reader, copy)))
            continue;
        const double served = read_from_replica(work, reader, copy, kind, reads);
        if (kind.is_list)
            work->out->rule_list_reads[by_rule] += served;
        else
            work->out->rule_table_bytes[by_rule] += served * kind.bytes;
        reads -= served;
    }
    const bool is_remote = work->covered->subject->shared->work->sources[group->source].is_remote;
    if (reads > negligible)
        (is_remote ? read_from_network : read_from_home)(work, reader, group->source, reads);
}

/* Has `reader` do the list reads, or else the table reads, of a share of all batches. */
static void read_share(tally *work, size_t reader, bool lists, double share)
{
    const resources *usable = work->usable;
    const size_t node = usable->memories[nearest_host_memory(usable, reader)].index;
    work->order_count = replicas_by_price(work->covered, reader, work->order);
    work->storage =
        machine_route(usable->host, usable->host->storage, usable->host->nodes[node].component);
    if (usable->host->nic_count && has_remote_rows(work->covered->subject->shared->work)) {
        resources_nics_for(usable, reader, reader, work->nics);
        work->network = machine_route(usable->host, usable->host->nics[work->nics[0]].component,
                                      usable->host->nodes[node].component);
    }
    for (size_t i = 0; i < work->covered->class_count; i++) {
        const row_class *group = &work->covered->classes[i];
        if (work->kinds[group->source].is_list == lists)
            read_class(work, reader, group, group->reads * share);
    }
}

static void feed_cpus(tally *work)
{
    const size_t workers = plan_worker_count(work->covered->subject);
    for (size_t node = 0; node < work->usable->host->node_count; node++) {
        size_t placed = 0;
        for (size_t i = 0; i < workers; i++)
            placed += work->usable->thread_nodes[i % work->usable->threads] == node;
        for (int lists = 0; placed && lists < 2; lists++)
            read_share(work, resources_host_memory(work->usable, node), lists,
                       (double)placed / (double)workers);
    }
}

static void feed_gpus(tally *work)
{
    const plan *subject = work->covered->subject;
    const sampling_place sample_on = work->used->sample_on;
    const double share = 1 / (double)MIN(plan_loader_count(subject), work->usable->gpu_count);
    for (size_t gpu = 0; gpu < work->usable->gpu_count; gpu++) {
        if (!plan_feeds_gpu(subject, gpu))
            continue;
        const size_t sampler = sample_on == SAMPLE_ON_EACH_GPU ? gpu
                               : sample_on == SAMPLE_ON_ONE_GPU
                                   ? subject->pipeline.sampler
                                   : nearest_host_memory(work->usable, gpu);
        read_share(work, sampler, true, share);
        read_share(work, gpu, false, share);
        if (sampler != gpu) {
            const route *path = resources_route(work->usable, sampler, gpu);
            const double bytes = share * work->out->edges * SUBGRAPH_BYTES_PER_EDGE;
            carry(work->out, path, bytes);
            work->out->gpu_seconds[gpu] += bytes / path->bandwidth;
        }
    }
}

static void consider(cost *out, double seconds, const char *what, const char *from, const char *to)
{
    /* The margin lets a link, which is considered first, keep a tie with the reader that it feeds.
     */
    if (seconds <= out->seconds * (1 + 1e-9))
        return;
    out->seconds = seconds;
    snprintf(out->bottleneck, sizeof out->bottleneck, "%s%s%s%s%s", what, from ? " from " : "",
             from ? from : "", to ? " to " : "", to ? to : "");
}

static void find_bottleneck(const plan *subject, cost *out)
{
    const resources *usable = subject->shared->usable;
    const machine *host = usable->host;
    snprintf(out->bottleneck, sizeof out->bottleneck, "nothing");
    for (size_t i = 0; i < host->link_count; i++) {
        const machine_link *wire = &host->links[i];
        for (int backward = 0; backward < 2; backward++)
            consider(out, out->link_bytes[i][backward] / wire->bandwidth.value,
                     link_kind_name(wire->kind), host->components[wire->ends[backward]].name,
                     host->components[wire->ends[!backward]].name);
    }
    const double storage_seconds = out->storage_reads / host->rates.storage_reads.value;
    const size_t cpus =
        MIN(MIN(plan_worker_count(subject), usable->threads), (size_t)host->cpu_count);
    consider(out, out->network_bytes / network_bandwidth(usable), "the network", NULL, NULL);
    consider(out, storage_seconds, "storage reads", NULL, NULL);
    consider(out, out->cpu_seconds / (double)cpus, "the CPUs", NULL, NULL);
    out->total_seconds = storage_seconds + out->cpu_seconds;
    for (size_t gpu = 0; gpu < usable->gpu_count; gpu++) {
        consider(out, out->gpu_seconds[gpu], usable->memories[gpu].name, NULL, NULL);
        out->total_seconds += out->gpu_seconds[gpu];
    }
}

static perch_status find_kinds(tally *work, const demand_source *reads, perch_error *err)
{
    const workload *job = work->covered->subject->shared->work;
    for (size_t i = 0; i < job->source_count; i++) {
        const row_source *source = &job->sources[i];
        work->kinds[i] = (read_kind){.bytes = (double)source->row_bytes};
        if (source->table)
            continue;
        demand asked;
        TRY(reads->get(reads->context, i, false, &asked, err));
        const double entries = asked.reads > 0 ? asked.entries / asked.reads : 0;
        work->kinds[i] = (read_kind){true, entries * (double)source->entry_bytes, entries,
                                     source->probes_per_list + entries * source->probes_per_entry};
        work->out->edges += asked.entries;
    }
    for (size_t i = 0; i < work->covered->class_count; i++) {
        const row_class *group = &work->covered->classes[i];
        work->kinds[group->source].is_divided =
            group->items < job->sources[group->source].items || job->sources[group->source].ids;
    }
    return PERCH_OK;
}

static perch_status cost_of(coverage *covered, const usage *used, const demand_source *reads,
                            cost *out, perch_error *err)
{
    const plan *subject = covered->subject;
    const resources *usable = subject->shared->usable;
    arena *pool = &covered->pool;
    *out = (cost){
        .rule_table_bytes = arena_alloc(pool, subject->rule_count, sizeof(double)),
        .rule_list_reads = arena_alloc(pool, subject->rule_count, sizeof(double)),
        .gpu_seconds = arena_alloc(pool, usable->gpu_count, sizeof(double)),
        .link_bytes = arena_alloc(pool, usable->host->link_count, sizeof *out->link_bytes),
    };
    tally work = {
        .covered = covered,
        .used = used,
        .usable = usable,
        .out = out,
        .kinds = arena_alloc(pool, subject->shared->work->source_count, sizeof(read_kind)),
        .order = arena_alloc(pool, covered->replica_count, sizeof(size_t)),
        .nics = arena_alloc(pool, usable->host->nic_count, sizeof(size_t)),
    };
    if (!out->rule_table_bytes || !out->rule_list_reads || !out->gpu_seconds || !out->link_bytes ||
        !work.kinds || !work.order || !work.nics)
        return fail_memory(err, "the cost model");
    TRY(find_kinds(&work, reads, err));
    if (usable->gpu_count)
        feed_gpus(&work);
    else
        feed_cpus(&work);
    find_bottleneck(subject, out);
    return PERCH_OK;
}

perch_status price_plan(const plan *subject, const demand_source *reads, priced_plan *out,
                        perch_error *err)
{
    TRY(coverage_find(&out->covered, subject, reads, err));
    TRY(usage_of(&out->covered, &out->used, err));
    return cost_of(&out->covered, &out->used, reads, &out->price, err);
}
