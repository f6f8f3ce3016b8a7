/* A two-level counting sort. The first pass puts edges into buckets of neighbouring destinations,
 * spilling to a scratch file; the second sorts one bucket at a time, within the cache. Both passes
 * are stable, so every list comes out in ascending edge id, and the time per edge grows far less
 * with the graph than that of one scattering pass would. */
#include "dataset/format/lists.h"

#include "base/checked.h"
#include "base/file.h"
#include "base/observer.h"
#include "base/pages.h"

#include <fcntl.h>
#include <inttypes.h>

enum {
    EDGES_AT_A_TIME = 1 << 15,
    ENTRIES_PER_BUCKET = 1 << 17,
    FEW_BUCKETS = 2048, /* whose ends all stay in the cache while edges are added */
    PLACE_BITS = 15,
    IS_REVERSE = 1 << PLACE_BITS,
    SPILL_UNIT = 1024, /* entries: a whole number of pages */
    ENTRIES_AHEAD = 8, /* over a cache line */
};

typedef struct entry {
    uint32_t source_low;
    uint32_t id_low;
    uint8_t source_high;
    uint8_t id_high;
    uint16_t place; /* the destination within its bucket, and IS_REVERSE */
} entry;

typedef struct bucket {
    int64_t last_spill; /* a spill's number, if any were made */
    int64_t spilled;    /* entries */
    int64_t held;
} bucket;

typedef struct sorter {
    dataset_builder *output;
    const list_request *request;
    edge_type *edges;
    int64_t source_count;
    int64_t destination_count;
    int scratch_fd;
    array_writer offsets_out;
    array_writer sources_out;
    array_writer ids_out;

    int bucket_bits;
    int64_t bucket_count;
    int64_t spill_entries;
    int64_t spill_count;
    buffer buckets;
    buffer held;          /* spill_entries per bucket */
    buffer earlier_spill; /* per spill, the one before it in its bucket */
    buffer pairs;

    /* For the bucket in hand. */
    buffer unsorted;
    buffer sorted;
    buffer ends;
    buffer sources;
    buffer ids;
    buffer has_edge; /* a bit per source, for the list in hand */
} sorter;

static int64_t source_of(entry edge)
{
    return (int64_t)edge.source_high << 32 | edge.source_low;
}

static entry *held_by(const sorter *work, int64_t index)
{
    return (entry *)work->held.data + index * work->spill_entries;
}

static perch_status prepare(sorter *work, perch_error *err)
{
    const list_request *request = work->request;
    const int64_t entries = request->edges.layout.rows * (request->undirected ? 2 : 1);
    const int64_t wanted = MIN(entries / ENTRIES_PER_BUCKET + 1, FEW_BUCKETS);
    while (work->bucket_bits < PLACE_BITS && work->destination_count >> work->bucket_bits > wanted)
        work->bucket_bits++;
    work->bucket_count = (work->destination_count >> work->bucket_bits) + 1;
    work->spill_entries = (int64_t)SPILL_UNIT * (work->bucket_count - 1 > FEW_BUCKETS ? 1 : 4);

    const char *what = "sorting edges";
    const uint64_t buckets = (uint64_t)work->bucket_count;
    TRY(buffer_reserve(&work->buckets, buckets * sizeof(bucket), what, err));
    TRY(buffer_reserve(&work->held, buckets * work->spill_entries * sizeof(entry), what, err));
    TRY(buffer_reserve(&work->earlier_spill, entries / work->spill_entries * sizeof(int64_t), what,
                       err));
    TRY(buffer_reserve(&work->pairs, sizeof(int64_t[EDGES_AT_A_TIME][2]), what, err));
    TRY(buffer_reserve(&work->ends, sizeof(int64_t) << work->bucket_bits, what, err));
    return buffer_reserve(&work->has_edge, request->undirected ? work->source_count / 8 + 1 : 0,
                          what, err);
}

static perch_status spill(sorter *work, int64_t index, perch_error *err)
{
    bucket *full = (bucket *)work->buckets.data + index;
    const size_t bytes = (size_t)work->spill_entries * sizeof(entry);
    TRY(file_write_at(work->scratch_fd, held_by(work, index), bytes,
                      (uint64_t)work->spill_count * bytes, "a scratch file", err));
    ((int64_t *)work->earlier_spill.data)[work->spill_count] = full->last_spill;
    *full = (bucket){work->spill_count++, full->spilled + full->held, 0};
    return PERCH_OK;
}

static inline perch_status add_to_bucket(sorter *work, int64_t source, int64_t destination,
                                         int64_t id, int flag, perch_error *err)
{
    const int64_t index = destination >> work->bucket_bits;
    const int64_t place = destination - (index << work->bucket_bits);
    bucket *target = (bucket *)work->buckets.data + index;
    entry *held = held_by(work, index);
    __builtin_prefetch(&held[MIN(target->held + ENTRIES_AHEAD, work->spill_entries)], 1);
    held[target->held++] = (entry){(uint32_t)source, (uint32_t)id, (uint8_t)(source >> 32),
                                   (uint8_t)(id >> 32), (uint16_t)(place | flag)};
    return target->held == work->spill_entries ? spill(work, index, err) : PERCH_OK;
}

static perch_status refuse_edge(const sorter *work, int64_t id, const int64_t ends[2],
                                perch_error *err)
{
    const bool source = ends[0] < 0 || ends[0] >= work->source_count;
    return fail(err, PERCH_ERANGE,
                "%s: edge %" PRId64 " (counting from 0) has %s %" PRId64
                ", which is out of range: there are %" PRId64 " nodes %s",
                work->request->edges.path, id, source ? "source" : "destination", ends[!source],
                source ? work->source_count : work->destination_count,
                work->request->count_origins[!source]);
}

static perch_status bucket_edges(sorter *work, perch_error *err)
{
    const list_request *request = work->request;
    const int64_t total = listed_id_count(work->edges);
    const bool is_mirror = work->edges->reverse_of != NOT_A_REVERSE;
    for (int64_t first = 0; first < total; first += EDGES_AT_A_TIME) {
        const int64_t count = MIN(EDGES_AT_A_TIME, total - first);
        const int64_t *pair = work->pairs.data;
        TRY(matrix_read_integers(&request->edges, first, count, work->pairs.data, err));
        for (int64_t id = first; id < first + count; id++, pair += 2) {
            const int64_t ends[2] = {pair[is_mirror], pair[!is_mirror]};
            if ((uint64_t)ends[0] >= (uint64_t)work->source_count ||
                (uint64_t)ends[1] >= (uint64_t)work->destination_count)
                return refuse_edge(work, id, ends, err);
            TRY(add_to_bucket(work, ends[0], ends[1], id, 0, err));
            if (request->undirected && ends[0] != ends[1])
                TRY(add_to_bucket(work, ends[1], ends[0], id, IS_REVERSE, err));
        }
        TRY(report_progress(work->output->observer, "reading edges", first + count, total, err));
    }
    return PERCH_OK;
}

/* A bucket's spills lie all over the scratch file. Once that outgrows memory, reading them one at a
 * time would take most of an import, so the disk fetches them while another bucket is sorted. */
static void ask_for_spills(const sorter *work, int64_t index)
{
    const bucket *wanted = (bucket *)work->buckets.data + index;
    const off_t bytes = work->spill_entries * (off_t)sizeof(entry);
    int64_t number = wanted->last_spill;
    for (int64_t left = wanted->spilled; left > 0; left -= work->spill_entries) {
        posix_fadvise(work->scratch_fd, number * bytes, bytes, POSIX_FADV_WILLNEED);
        number = ((int64_t *)work->earlier_spill.data)[number];
    }
}

static perch_status load_bucket(sorter *work, int64_t index, int64_t *count, perch_error *err)
{
    const bucket *loaded = (bucket *)work->buckets.data + index;
    const char *what = "sorting a stretch of edges";
    *count = loaded->spilled + loaded->held;
    TRY(buffer_reserve(&work->unsorted, (uint64_t)*count * sizeof(entry), what, err));
    TRY(buffer_reserve(&work->sorted, (uint64_t)*count * sizeof(entry), what, err));
    TRY(buffer_reserve(&work->sources, (uint64_t)*count * sizeof(int64_t), what, err));
    TRY(buffer_reserve(&work->ids, (uint64_t)*count * sizeof(int64_t), what, err));

    entry *entries = work->unsorted.data;
    memcpy(entries + loaded->spilled, held_by(work, index), (size_t)loaded->held * sizeof(entry));
    const size_t bytes = (size_t)work->spill_entries * sizeof(entry);
    int64_t number = loaded->last_spill;
    for (int64_t end = loaded->spilled; end > 0; end -= work->spill_entries) {
        const int fd = work->scratch_fd;
        TRY(file_read_at(fd, entries + end - work->spill_entries, bytes, (uint64_t)number * bytes,
                         "a scratch file", err));
        /* A scratch file in memory shrinks as the lists grow. On a disk it is not worth the time.
         */
        if (work->request->edges.data)
            fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, number * (off_t)bytes,
                      (off_t)bytes);
        number = ((int64_t *)work->earlier_spill.data)[number];
    }
    return PERCH_OK;
}

/* Leaves the end of each node's list in `ends`. */
static void sort_bucket(sorter *work, int64_t count, int64_t nodes)
{
    const entry *unsorted = work->unsorted.data;
    entry *sorted = work->sorted.data;
    int64_t *next = memset(work->ends.data, 0, (size_t)nodes * sizeof *next);
    for (int64_t i = 0; i < count; i++)
        next[unsorted[i].place % IS_REVERSE]++;
    for (int64_t v = 0, start = 0; v < nodes; v++) {
        const int64_t length = next[v];
        next[v] = start;
        start += length;
    }
    for (int64_t i = 0; i < count; i++)
        sorted[next[unsorted[i].place % IS_REVERSE]++] = unsorted[i];
}

/* Unpacks one list after `kept` earlier entries, leaving out each reverse whose source already has
 * an edge of its own to this node. Returns the new number of entries. */
static int64_t unpack_list(sorter *work, const entry *list, int64_t length, int64_t kept)
{
    uint8_t *has_edge = work->has_edge.data;
    const int64_t marked = work->request->undirected && !work->request->reverse_all ? length : 0;
    for (int64_t i = 0; i < marked; i++)
        if (list[i].place < IS_REVERSE)
            has_edge[source_of(list[i]) / 8] |= (uint8_t)(1U << source_of(list[i]) % 8);
    for (int64_t i = 0; i < length; i++) {
        const int64_t source = source_of(list[i]);
        if (list[i].place >= IS_REVERSE && has_edge[source / 8] >> source % 8 & 1)
            continue;
        ((int64_t *)work->sources.data)[kept] = source;
        ((int64_t *)work->ids.data)[kept++] = (int64_t)list[i].id_high << 32 | list[i].id_low;
    }
    for (int64_t i = 0; i < marked; i++)
        has_edge[source_of(list[i]) / 8] = 0;
    return kept;
}

static perch_status write_bucket(sorter *work, int64_t index, perch_error *err)
{
    const int64_t first_node = index << work->bucket_bits;
    const int64_t nodes =
        MIN(INT64_C(1) << work->bucket_bits, work->destination_count - first_node);
    int64_t count;
    TRY(load_bucket(work, index, &count, err));
    sort_bucket(work, count, nodes);

    int64_t *ends = work->ends.data;
    int64_t kept = 0;
    for (int64_t v = 0, start = 0; v < nodes; v++) {
        const int64_t before = kept;
        kept = unpack_list(work, (entry *)work->sorted.data + start, ends[v] - start, kept);
        work->edges->max_degree = MAX(work->edges->max_degree, kept - before);
        start = ends[v];
        ends[v] = work->edges->count + kept;
    }
    work->edges->count += kept;
    TRY(writer_append(&work->offsets_out, ends, nodes, err));
    TRY(writer_append_ids(&work->sources_out, work->sources.data, kept, err));
    return writer_append_ids(&work->ids_out, work->ids.data, kept, err);
}

static perch_status start_files(sorter *work, perch_error *err)
{
    dataset_builder *output = work->output;
    const edge_type *edges = work->edges;
    TRY(builder_scratch(output, &work->scratch_fd, err));
    TRY(builder_start_array(output, edges->name, "lists", "offsets", shape_of_ids(INT64_MAX),
                            &work->offsets_out, err));
    TRY(builder_start_array(output, edges->name, "lists", "sources",
                            shape_of_ids(work->source_count), &work->sources_out, err));
    return builder_start_array(output, edges->name, "lists", "ids", shape_of_ids(edges->id_count),
                               &work->ids_out, err);
}

static perch_status sort_edges(sorter *work, perch_error *err)
{
    if (work->edges->id_count > MOST_IDS / 2)
        return fail(err, PERCH_EUNSUPPORTED, "%s: more than 2^39 edges", work->request->edges.path);
    TRY(start_files(work, err));
    TRY(prepare(work, err));
    TRY(bucket_edges(work, err));
    TRY(writer_append(&work->offsets_out, &(int64_t){0}, 1, err));
    for (int64_t i = 0; i < work->bucket_count; i++) {
        if (i + 1 < work->bucket_count)
            ask_for_spills(work, i + 1);
        TRY(write_bucket(work, i, err));
        TRY(report_progress(work->output->observer, "sorting edges", i + 1, work->bucket_count,
                            err));
    }
    return PERCH_OK;
}

perch_status lists_build(dataset_builder *output, const list_request *request, edge_type *edges,
                         perch_error *err)
{
    const node_type *nodes = output->dataset->nodes;
    sorter work = {output, request, edges, nodes[edges->from].count, nodes[edges->to].count};
    edges->id_count = request->edges.layout.rows;
    edges->withheld_count = request->withheld_count;
    const perch_status status = sort_edges(&work, err);
    buffer *const buffers[] = {&work.buckets,  &work.held,    &work.earlier_spill, &work.pairs,
                               &work.unsorted, &work.sorted,  &work.ends,          &work.sources,
                               &work.ids,      &work.has_edge};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
    TRY(status);
    builder_release(output, work.scratch_fd);
    TRY(builder_finish_array(output, &work.offsets_out, &edges->offsets, err));
    TRY(builder_finish_array(output, &work.sources_out, &edges->sources, err));
    return builder_finish_array(output, &work.ids_out, &edges->ids, err);
}
