#include "runtime/store/traffic.h"

#include "placement/cost.h"

#include <stdlib.h>

/* After a source's count for each memory come these, and then what peers read of each GPU. */
enum { AT_HOME, REQUESTED, BY_RDMA, BY_PEERS };

static size_t counters_per_source(const resources *place)
{
    return place->memory_count + BY_PEERS + place->gpu_count;
}

static size_t memory_counter(const traffic *counts, size_t source, size_t memory_index)
{
    return source * counters_per_source(counts->place) + memory_index;
}

static size_t other_counter(const traffic *counts, size_t source, size_t other)
{
    return memory_counter(counts, source, counts->place->memory_count + other);
}

perch_status traffic_create(const catalog *data, const resources *place, traffic **out,
                            perch_error *err)
{
    *out = calloc(1, sizeof **out + data->count * counters_per_source(place) * sizeof(uint64_t));
    if (!*out)
        return fail_memory(err, "counters");
    (*out)->data = data;
    (*out)->place = place;
    return PERCH_OK;
}

void traffic_add(traffic *counts, size_t source, const row_cache *held, uint64_t bytes)
{
    if (!held)
        counts->bytes[other_counter(counts, source, AT_HOME)] += bytes;
    for (size_t i = 0; held && i < held->memory_count; i++)
        counts->bytes[memory_counter(counts, source, held->memories[i])] +=
            (bytes + i) / held->memory_count;
}

void traffic_add_remote(traffic *counts, size_t source, size_t part_index, bool one_sided,
                        uint64_t bytes)
{
    if (part_is_on_host(&counts->data->divided->parts, part_index))
        traffic_add(counts, source, NULL, bytes);
    else
        counts->bytes[other_counter(counts, source, one_sided ? BY_RDMA : REQUESTED)] += bytes;
}

void traffic_add_slices(traffic *counts, const store *rows, size_t reader, size_t source,
                        const int64_t *reads, uint64_t bytes_each)
{
    const source_view *view = store_view(rows, reader, source);
    for (size_t tier = 0; tier < view->cache_count; tier++) {
        const row_cache *held = view->caches[tier];
        for (size_t i = 0; i < row_cache_slices(held); i++) {
            const uint64_t bytes = (uint64_t)*reads++ * bytes_each;
            const size_t owner = held->memories[i];
            if (held->kind == MEMORY_GPU && owner != reader)
                counts->bytes[other_counter(counts, source, BY_PEERS + owner)] += bytes;
            else if (held->kind == MEMORY_GPU)
                counts->bytes[memory_counter(counts, source, owner)] += bytes;
            else
                traffic_add(counts, source, held, bytes);
        }
    }
}

/* One source's bytes by the name of their memory, and all sources' by its class. */
typedef struct traffic_totals {
    json_t *by_memory;
    double by_class[ORIGIN_CLASSES];
} traffic_totals;

static void add_to(traffic_totals *totals, const char *name, origin_class from, uint64_t bytes)
{
    totals->by_class[from] += (double)bytes;
    if (bytes)
        json_put(&totals->by_memory, name,
                 json_integer(json_integer_at(totals->by_memory, name) + (json_int_t)bytes));
}

static json_t *source_report(const traffic *counts, size_t source, traffic_totals *totals)
{
    const resources *place = counts->place;
    const _Atomic uint64_t *others = &counts->bytes[other_counter(counts, source, 0)];
    totals->by_memory = json_object();
    for (size_t i = 0; i < place->memory_count; i++)
        add_to(totals, place->memories[i].name, i < place->gpu_count ? FROM_GPU : FROM_HOST,
               counts->bytes[memory_counter(counts, source, i)]);
    for (size_t i = 0; i < place->gpu_count; i++)
        add_to(totals, place->memories[i].name, FROM_PEER, others[BY_PEERS + i]);
    if (counts->data->sources[source].in_memory)
        add_to(totals, "caller", FROM_HOST, others[AT_HOME]);
    else
        add_to(totals, "file", FROM_FILE, others[AT_HOME]);
    add_to(totals, "requested", FROM_REMOTE, others[REQUESTED]);
    add_to(totals, "rdma", FROM_REMOTE, others[BY_RDMA]);
    return totals->by_memory;
}

json_t *traffic_report(const traffic *counts)
{
    const catalog *data = counts->data;
    traffic_totals of_tables = {0};
    traffic_totals of_lists = {0};
    json_t *tables = json_object();
    json_t *lists = json_object();
    for (size_t i = 0; i < data->count; i++) {
        const bool table = data->sources[i].table;
        json_put(table ? &tables : &lists, data->sources[i].name,
                 source_report(counts, i, table ? &of_tables : &of_lists));
    }
    return json_pack("{s{so so} so}", "traffic", "tables", tables, "lists", lists, "share",
                     shares_json(of_tables.by_class));
}
