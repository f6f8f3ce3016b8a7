#include "placement/memory_usage.h"

#include "base/bitset.h"
#include "base/checked.h"
#include "placement/read_price.h"

/* A bit per row, and a running count per word of bits. */
static uint64_t directory_bytes(const row_source *source)
{
    return 2 * sizeof(uint64_t) * bitset_words(source->rows);
}

/* What keeping some of a source takes in each of its memories, beyond the rows. */
static uint64_t replica_index_bytes(const resources *usable, const replica *copy,
                                    const row_source *source, held_rows held)
{
    if (held.items == 0)
        return 0;
    /* A replica has up to four arrays, each of whole pages. */
    const uint64_t bytes =
        (source->table ? 2 : 5) * buffer_footprint(1) +
        (held.items < source->items || source->ids ? directory_bytes(source) : 0);
    /* Each GPU has the whole directory, a whole number of rows, and blocks that ranks can share. */
    const uint64_t arrays = source->table ? 1 : MOST_LIST_ARRAYS;
    if (usable->memories[copy->memories[0]].kind == MEMORY_GPU)
        return bytes + arrays * usable->gpu_block_bytes +
               (copy->memory_count > 1 ? source->row_bytes : 0);
    return divide_up(bytes, copy->memory_count);
}

static void count_replicas(const coverage *covered, usage *out)
{
    const planner *shared = covered->subject->shared;
    const workload *work = shared->work;
    for (const replica *copy = covered->replicas; copy < covered->replicas + covered->replica_count;
         copy++)
        for (size_t source = 0; source < work->source_count; source++) {
            const held_rows held = coverage_held(covered, copy, source);
            const uint64_t bytes = divide_up(held.bytes, copy->memory_count);
            const uint64_t index =
                replica_index_bytes(shared->usable, copy, &work->sources[source], held);
            for (size_t i = 0; i < copy->memory_count; i++) {
                memory_usage *used = &out->memories[copy->memories[i]];
                used->rows += bytes;
                used->table_rows += work->sources[source].table ? bytes : 0;
                used->index += index;
            }
        }
}

/* Where there are whole copies of a row class. */
typedef struct whole_copies {
    bool on_host;
    bool on_host_for_gpus; /* in a memory that they read in place */
    uint64_t cliques;      /* a bit for each that has one to itself */
} whole_copies;

static whole_copies whole_copies_of(const coverage *covered, const row_class *group)
{
    const resources *usable = covered->subject->shared->usable;
    whole_copies found = {0};
    for (size_t i = 0; i < covered->replica_count; i++) {
        const replica *copy = &covered->replicas[i];
        if (replica_rule_for(copy, group) < 0)
            continue;
        const size_t first = copy->memories[0];
        const memory_kind kind = usable->memories[first].kind;
        found.on_host |= kind != MEMORY_GPU;
        found.on_host_for_gpus |= kind != MEMORY_GPU && memory_kinds[kind].gpus_read_in_place;
        if (first < usable->gpu_count && reaches_all_of(usable, first, copy))
            found.cliques |= UINT64_C(1) << usable->host->gpus[first].clique;
    }
    return found;
}

/* The cliques of the GPUs that read lists, or else tables. */
static uint64_t reading_cliques(const plan *subject, bool lists)
{
    const resources *usable = subject->shared->usable;
    uint64_t cliques = 0;
    for (size_t gpu = 0; gpu < usable->gpu_count; gpu++)
        if (gpu_reads(subject, subject->pipeline.sample_on, gpu, lists))
            cliques |= UINT64_C(1) << usable->host->gpus[gpu].clique;
    return cliques;
}

static bool gpus_read_in_place(const coverage *covered, const row_class *group, whole_copies held)
{
    const bool lists = !covered->subject->shared->work->sources[group->source].table;
    const uint64_t readers = reading_cliques(covered->subject, lists);
    return readers && (held.on_host_for_gpus || (held.cliques & readers) == readers);
}

double share_in_memory(const coverage *covered, size_t source)
{
    const row_source *rows = &covered->subject->shared->work->sources[source];
    uint64_t bytes = 0;
    for (size_t i = 0; i < covered->class_count; i++) {
        const row_class *group = &covered->classes[i];
        const whole_copies held =
            group->source == source ? whole_copies_of(covered, group) : (whole_copies){0};
        bytes += held.on_host ? group->bytes : 0;
    }
    return rows->in_memory || source_bytes(rows) == 0 ? 1
                                                      : (double)bytes / (double)source_bytes(rows);
}

const char *why_on_the_cpu(const workload *work)
{
    return work->why_cpu ? work->why_cpu
                         : "Sampling runs on the CPU, because some lists are in neither GPU nor "
                           "pinned memory.";
}

static sampling_place find_sampling_place(const coverage *covered)
{
    const workload *work = covered->subject->shared->work;
    if (work->why_cpu)
        return SAMPLE_ON_CPU;
    for (size_t i = 0; i < covered->class_count; i++) {
        const row_class *group = &covered->classes[i];
        if (!work->sources[group->source].table &&
            !gpus_read_in_place(covered, group, whole_copies_of(covered, group)))
            return SAMPLE_ON_CPU;
    }
    return covered->subject->pipeline.sample_on;
}

static void find_homes(const coverage *covered, usage *out)
{
    const workload *work = covered->subject->shared->work;
    for (size_t i = 0; i < covered->class_count; i++) {
        const row_class *group = &covered->classes[i];
        const row_source *source = &work->sources[group->source];
        const whole_copies held = whole_copies_of(covered, group);
        const bool for_gpus = source->table || out->sample_on != SAMPLE_ON_CPU;
        const bool in_place = for_gpus && gpus_read_in_place(covered, group, held);
        out->gpus_need_help |= !in_place;
        if (!held.on_host && !in_place)
            out->homes[group->source] = source->is_remote   ? HOME_REMOTE
                                        : source->in_memory ? HOME_IN_MEMORY
                                                            : HOME_READ;
    }
}

/* On each GPU: the lists of every source's tiers and slices, and the directories of pinned rows. */
static uint64_t gpu_index_bytes(const workload *work)
{
    enum { PAGES_PER_VIEW = 4 };
    uint64_t bytes = 0;
    for (size_t source = 0; source < work->source_count; source++)
        if (!work->sources[source].is_remote)
            bytes += PAGES_PER_VIEW * buffer_footprint(1) +
                     PINNED_DIRECTORIES_PER_GPU *
                         buffer_footprint(directory_bytes(&work->sources[source]));
    return bytes;
}

/* Memory that no rule places lands wherever its thread runs, so it is counted on every node in
 * proportion to the node's capacity. */
static uint64_t node_share(const resources *usable, size_t node, uint64_t bytes)
{
    if (usable->host->node_count == 1 || usable->host_budget == 0)
        return node == 0 ? bytes : 0;
    const double share = (double)usable->memories[resources_host_memory(usable, node)].capacity /
                         (double)usable->host_budget;
    return (uint64_t)(share * (double)MIN(bytes, INT64_MAX)) + (share > 0);
}

static void count_overheads(const plan *subject, usage *out)
{
    const resources *usable = subject->shared->usable;
    const workload *work = subject->shared->work;
    uint64_t indexes = usable->ranks * work->owner_map_bytes;
    for (size_t source = 0; source < work->source_count; source++)
        if (!work->sources[source].table && out->homes[source] == HOME_READ)
            indexes += (uint64_t)work->sources[source].rows * sizeof(int64_t);
    for (size_t gpu = 0; gpu < usable->gpu_count; gpu++) {
        out->memories[gpu].index += gpu_index_bytes(work);
        out->memories[gpu].buffers = MIN(plan_gpu_buffer_bytes(subject, gpu), INT64_MAX);
    }
    for (size_t node = 0; node < usable->host->node_count; node++) {
        memory_usage *used = &out->memories[resources_host_memory(usable, node)];
        used->index += indexes ? node_share(usable, node, indexes) : 0;
        used->buffers = node_share(
            usable, node, MIN(plan_host_buffer_bytes(subject, out->gpus_need_help), INT64_MAX));
    }
}

uint64_t usage_on_host(const resources *usable, const usage *used)
{
    uint64_t total = used->mapped;
    for (size_t i = usable->gpu_count; i < usable->memory_count; i++)
        total += usage_total(used->memories[i]);
    return total;
}

/* Lists come before tables among the sources, and gain the most from a mapping. */
static void choose_mappings(const plan *subject, usage *out)
{
    const resources *usable = subject->shared->usable;
    const workload *work = subject->shared->work;
    const file_access wanted = subject->pipeline.files;
    for (size_t i = 0; i < work->source_count && wanted != FILES_READ; i++) {
        const row_source *source = &work->sources[i];
        const uint64_t bytes =
            source->table ? source_bytes(source) : (uint64_t)source->entries * source->entry_bytes;
        if (out->homes[i] == HOME_READ &&
            (wanted == FILES_MAP || usage_on_host(usable, out) + bytes <= usable->host_budget)) {
            out->homes[i] = HOME_MAPPED;
            out->mapped += bytes;
        }
    }
}

perch_status usage_of(coverage *covered, usage *out, perch_error *err)
{
    const planner *shared = covered->subject->shared;
    *out = (usage){
        .memories = arena_alloc(&covered->pool, shared->usable->memory_count, sizeof(memory_usage)),
        .homes = arena_alloc(&covered->pool, shared->work->source_count, sizeof(home_access)),
    };
    if (!out->memories || !out->homes)
        return fail_memory(err, "a plan");
    count_replicas(covered, out);
    out->sample_on = find_sampling_place(covered);
    out->gpus_need_help = out->sample_on == SAMPLE_ON_CPU;
    find_homes(covered, out);
    count_overheads(covered->subject, out);
    choose_mappings(covered->subject, out);
    return PERCH_OK;
}

uint64_t usage_against(const resources *usable, const usage *used, size_t memory_index)
{
    const memory *asked = &usable->memories[memory_index];
    if (asked->kind == MEMORY_GPU)
        return usage_total(used->memories[memory_index]);
    uint64_t total = 0;
    for (memory_kind kind = MEMORY_HOST; kind < MEMORY_KINDS; kind++)
        total += usage_total(used->memories[resources_node_memory(usable, kind, asked->index)]);
    return total;
}
