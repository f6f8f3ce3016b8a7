#include "runtime/store/traffic.h"

#include "placement/cost.h"

#include <stdlib.h>

static size_t remote_counter(const store *rows, size_t source, bool one_sided)
{
    return rows->cache_count + rows->data->count + 2 * source + one_sided;
}

/* Each source has two counts on each GPU: what that GPU read, and what its peers did. */
static size_t gpu_counter(const store *rows, size_t source, size_t owner, origin_class from)
{
    return remote_counter(rows, rows->data->count, false) + 2 * (source * rows->gpu_count + owner) +
           (from == FROM_PEER);
}

perch_status traffic_create(const store *rows, traffic **out, perch_error *err)
{
    const size_t counters = gpu_counter(rows, rows->data->count, 0, FROM_GPU);
    *out = calloc(1, sizeof **out + counters * sizeof(uint64_t));
    if (!*out)
        return fail_memory(err, "counters");
    (*out)->rows = rows;
    return PERCH_OK;
}

void traffic_add(traffic *counts, size_t source, const row_cache *held, uint64_t bytes)
{
    const store *rows = counts->rows;
    const size_t index = held ? (size_t)(held - rows->caches) : rows->cache_count + source;
    atomic_fetch_add_explicit(&counts->bytes[index], bytes, memory_order_relaxed);
}

void traffic_add_remote(traffic *counts, size_t source, size_t part_index, bool one_sided,
                        uint64_t bytes)
{
    if (part_is_on_host(&counts->rows->data->divided->parts, part_index))
        traffic_add(counts, source, NULL, bytes);
    else
        counts->bytes[remote_counter(counts->rows, source, one_sided)] += bytes;
}

void traffic_add_slices(traffic *counts, size_t reader, size_t source, const int64_t *reads,
                        uint64_t bytes_each)
{
    const source_view *view = store_view(counts->rows, reader, source);
    for (size_t tier = 0; tier < view->cache_count; tier++) {
        const row_cache *held = view->caches[tier];
        for (size_t i = 0; i < row_cache_slices(held); i++) {
            const uint64_t bytes = (uint64_t)*reads++ * bytes_each;
            const size_t owner = held->memories[i];
            if (held->kind == MEMORY_GPU)
                counts->bytes[gpu_counter(counts->rows, source, owner,
                                          owner == reader ? FROM_GPU : FROM_PEER)] += bytes;
            else
                traffic_add(counts, source, held, bytes);
        }
    }
}

static void add_to(json_t **by_memory, const char *name, uint64_t bytes)
{
    if (bytes)
        json_put(by_memory, name,
                 json_integer(json_integer_at(*by_memory, name) + (json_int_t)bytes));
}

static json_t *source_report(const traffic *counts, size_t source, double by_class[ORIGIN_CLASSES])
{
    const store *rows = counts->rows;
    json_t *by_memory = json_object();
    for (size_t owner = 0; owner < rows->gpu_count; owner++)
        for (origin_class from = FROM_GPU; from <= FROM_PEER; from++) {
            const uint64_t bytes = counts->bytes[gpu_counter(rows, source, owner, from)];
            by_class[from] += (double)bytes;
            add_to(&by_memory, rows->place->memories[owner].name, bytes);
        }
    for (size_t i = source; i < rows->cache_count; i += rows->data->count) {
        const row_cache *held = &rows->caches[i];
        const uint64_t bytes = atomic_load(&counts->bytes[i]);
        by_class[FROM_HOST] += (double)bytes;
        for (size_t k = 0; k < held->memory_count; k++)
            add_to(&by_memory, rows->place->memories[held->memories[k]].name,
                   (bytes + k) / held->memory_count);
    }
    const bool in_memory = rows->data->sources[source].in_memory;
    const uint64_t from_home = atomic_load(&counts->bytes[rows->cache_count + source]);
    by_class[in_memory ? FROM_HOST : FROM_FILE] += (double)from_home;
    add_to(&by_memory, in_memory ? "caller" : "file", from_home);
    for (int one_sided = 0; one_sided < 2; one_sided++) {
        const uint64_t bytes = counts->bytes[remote_counter(rows, source, one_sided)];
        by_class[FROM_REMOTE] += (double)bytes;
        add_to(&by_memory, one_sided ? "rdma" : "requested", bytes);
    }
    return by_memory;
}

json_t *traffic_report(const traffic *counts)
{
    const catalog *data = counts->rows->data;
    double of_tables[ORIGIN_CLASSES] = {0};
    double of_lists[ORIGIN_CLASSES] = {0};
    json_t *tables = json_object();
    json_t *lists = json_object();
    for (size_t i = 0; i < data->count; i++) {
        const bool table = data->sources[i].table;
        json_put(table ? &tables : &lists, data->sources[i].name,
                 source_report(counts, i, table ? of_tables : of_lists));
    }
    return json_pack("{s{so so} so}", "traffic", "tables", tables, "lists", lists, "share",
                     shares_json(of_tables));
}
