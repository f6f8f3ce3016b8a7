#include "runtime/planning/profile.h"

#include "base/checked.h"
#include "base/names.h"
#include "base/observer.h"
#include "dataset/format/dataset.h"
#include "kernels/draw.h"
#include "runtime/job/keys.h"

#include <math.h>

enum { MOST_ITEMS = 1 << 15, MOST_POINTS = 256 };

#define NOISE 0.01 /* by which a measured curve may fall below the diagonal */

/* Cumulative shares over the hottest rows. */
enum { OF_ROWS, OF_READS, OF_ENTRIES, CURVE_COLUMNS };

typedef struct curve {
    double points[MOST_POINTS + 2][CURVE_COLUMNS];
    size_t count;
} curve;

static perch_status read_share(const doc_node *node, double least, double *out, perch_error *err)
{
    amount share;
    if (doc_amount(node, &share, NULL) != PERCH_OK || share.value > 1 || share.value < least)
        return doc_refuse(node, "a share such as 0.25 or 25%, and no less than the one before it",
                          err);
    *out = share.value;
    return PERCH_OK;
}

/* The curve gets its two ends. Without a share of the entries, lists are all of the mean length. */
static perch_status read_curve(const doc_node *list, size_t most_columns, curve *out,
                               perch_error *err)
{
    *out = (curve){.count = 1};
    if (list->kind != DOC_LIST || list->count > MOST_POINTS)
        return doc_refuse(list, "a list of up to 256 points", err);
    for (size_t i = 0; i < list->count; i++, out->count++) {
        const doc_node *point = &list->items[i];
        double *shares = out->points[out->count];
        const double *before = out->points[out->count - 1];
        if (point->kind != DOC_LIST || point->count < 2 || point->count > most_columns)
            return doc_refuse(point, "made of points like [share of the rows, share of the reads]",
                              err);
        for (size_t column = 0; column < CURVE_COLUMNS; column++)
            TRY(read_share(&point->items[column < point->count ? column : OF_ROWS], before[column],
                           &shares[column], err));
        if (most_columns == OF_ENTRIES && shares[OF_READS] < shares[OF_ROWS] - NOISE)
            return fail(err, PERCH_EINVAL,
                        "%s: the hottest rows cannot get less than their share of the reads; are "
                        "the columns swapped?",
                        point->place);
    }
    for (size_t column = 0; column < CURVE_COLUMNS; column++)
        out->points[out->count][column] = 1;
    out->count++;
    return PERCH_OK;
}

static double curve_at(const curve *shape, size_t column, double rows)
{
    if (rows <= 0 || rows >= 1)
        return rows > 0;
    size_t after = 1;
    while (shape->points[after][OF_ROWS] < rows)
        after++;
    const double *low = shape->points[after - 1];
    const double *high = shape->points[after];
    return low[column] +
           (high[column] - low[column]) * (rows - low[OF_ROWS]) / (high[OF_ROWS] - low[OF_ROWS]);
}

/* Ranks are shuffled into ids, so that an unranked set is as blind as it would be with the data. */
static perch_status make_items(profile *described, const curve *shape, perch_error *err)
{
    row_source *source = &described->sources[described->count];
    demand *wanted = &described->demands[described->count];
    source->scale = (int64_t)divide_up((uint64_t)source->rows, MOST_ITEMS);
    source->items = (int64_t)divide_up((uint64_t)source->rows, (uint64_t)source->scale);
    const size_t items = (size_t)source->items;
    float *reads = arena_alloc(&described->pool, items, sizeof *reads);
    int64_t *offsets = arena_alloc(&described->pool, items + 1, sizeof *offsets);
    double *random = arena_alloc(&described->pool, items, sizeof *random);
    if (!reads || !offsets || !random)
        return fail_memory(err, "a profile");
    for (size_t item = 0; item < items; item++) {
        const double rank = (double)shuffled_index(0, (int64_t)item, source->items);
        const double from = rank / (double)items;
        const double to = (rank + 1) / (double)items;
        const double entries = (double)source->entries;
        reads[item] = (float)(wanted->reads *
                              (curve_at(shape, OF_READS, to) - curve_at(shape, OF_READS, from)));
        offsets[item + 1] = offsets[item] + llround(entries * curve_at(shape, OF_ENTRIES, to)) -
                            llround(entries * curve_at(shape, OF_ENTRIES, from));
        random[item] = mix_unit(mix(0, item));
    }
    source->offsets = source->table ? NULL : offsets;
    wanted->item_reads = reads;
    described->random[described->count++] = random;
    return PERCH_OK;
}

/* Counts may be written as 111059956 or as 1.1e8. */
static perch_status number_at(const doc_node *map, const char *key, double least, double most,
                              double *out, perch_error *err)
{
    const doc_node *node;
    TRY(doc_require(map, key, &node, err));
    return doc_real(node, least, most, out, err);
}

static perch_status bytes_at(const doc_node *map, const char *key, double least, double most,
                             double *out, perch_error *err)
{
    const doc_node *node;
    amount size;
    TRY(doc_require(map, key, &node, err));
    TRY(doc_amount(node, &size, err));
    if (size.is_share || size.value < least || size.value > most)
        return fail(err, PERCH_EINVAL, "%s: %s must be from %s to %s", node->place, key,
                    bytes_text((uint64_t)least).text, bytes_text((uint64_t)most).text);
    *out = size.value;
    return PERCH_OK;
}

static perch_status read_table(const doc_node *entry, row_source *source, perch_error *err)
{
    static const char *const keys[] = {"rows", "row_bytes", "reads", "curve", NULL};
    double row_bytes;
    TRY(doc_check_keys(entry, keys, err));
    TRY(bytes_at(entry, "row_bytes", 1, 1 << 22, &row_bytes, err));
    source->row_bytes = (uint64_t)row_bytes;
    return PERCH_OK;
}

static perch_status read_lists(const doc_node *entry, row_source *source, demand *wanted,
                               perch_error *err)
{
    static const char *const keys[] = {"rows",  "entries", "entry_bytes", "reads",
                                       "drawn", "curve",   NULL};
    double entries;
    double entry_bytes;
    TRY(doc_check_keys(entry, keys, err));
    TRY(number_at(entry, "entries", 0, (double)MOST_IDS, &entries, err));
    TRY(bytes_at(entry, "entry_bytes", 1, 64, &entry_bytes, err));
    source->row_bytes = sizeof(int64_t);
    source->entries = (int64_t)entries;
    source->entry_bytes = (uint64_t)entry_bytes;
    return number_at(entry, "drawn", 0, 1e12, &wanted->entries, err);
}

static perch_status read_source(profile *described, const doc_node *entry, bool table,
                                perch_error *err)
{
    if (described->count == MAX_SOURCES)
        return fail(err, PERCH_EUNSUPPORTED, "%s: more than %d tables and lists", entry->place,
                    MAX_SOURCES);
    row_source *source = &described->sources[described->count];
    demand *wanted = &described->demands[described->count];
    const char *slash = table ? strchr(entry->key, '/') : NULL;
    *source = (row_source){
        .name = entry->key, .type = table ? PLAIN_NODE_TYPE : entry->key, .of_edges = !table};
    if (table)
        source->table = slash ? slash + 1 : entry->key;
    if (slash && !(source->type = arena_printf(&described->pool, "%.*s", (int)(slash - entry->key),
                                               entry->key)))
        return fail_memory(err, "a profile");
    TRY(table ? read_table(entry, source, err) : read_lists(entry, source, wanted, err));

    double rows;
    const doc_node *points;
    curve shape;
    TRY(number_at(entry, "rows", 1, (double)MOST_IDS, &rows, err));
    TRY(number_at(entry, "reads", 0, 1e12, &wanted->reads, err));
    TRY(doc_require(entry, "curve", &points, err));
    TRY(read_curve(points, table ? OF_ENTRIES : CURVE_COLUMNS, &shape, err));
    source->rows = (int64_t)rows;
    return make_items(described, &shape, err);
}

static perch_status read_sources(profile *described, const doc_node *map, bool tables,
                                 perch_error *err)
{
    if (map)
        TRY(doc_expect(map, DOC_MAP, err));
    for (size_t i = 0; map && i < map->count; i++)
        TRY(read_source(described, &map->items[i], tables, err));
    return PERCH_OK;
}

/* The curves hold for one way of sampling, so a job may repeat that but not change it. */
static perch_status check_sampling(profile *described, const doc_node *root,
                                   const job_settings *job, perch_error *err)
{
    job_settings taken = default_settings;
    const doc_node *loader = doc_find(root, "loader");
    if (loader)
        TRY(assign_key(&(assignment){&described->pool, &taken, "."}, "loader", loader, err));
    taken.shuffle = job->shuffle; /* which no curve depends on */
    taken.roots.text = taken.roots.text ? taken.roots.text : "train";
    const char *key = first_contradiction(job, &taken, "loader");
    if (key)
        return fail(err, PERCH_EINVAL,
                    "the job's %s is not that of the profile %s, whose curves hold for no other",
                    key, described->path);
    return PERCH_OK;
}

/* Left out, buffers are taken to be twice a mean batch, which is about what the bounds come to. */
static perch_status read_buffers(const profile *described, const doc_node *root, workload *work,
                                 perch_error *err)
{
    enum { GPU_SCRATCH_PER_EDGE = 56 };
    double batch = 0;
    double worker = 0;
    double edges = 0;
    for (size_t i = 0; i < described->count; i++) {
        const row_source *source = &described->sources[i];
        const demand *wanted = &described->demands[i];
        batch += 2 * (source->table ? wanted->reads * (double)source->row_bytes
                                    : wanted->entries * 3 * sizeof(int64_t));
        worker = fmax(worker, fmin((double)source->rows * sizeof(uint32_t), 512 * wanted->reads));
        edges += wanted->entries;
    }
    if (doc_find(root, "batch_bytes"))
        TRY(bytes_at(root, "batch_bytes", 0, 1e18, &batch, err));
    if (doc_find(root, "worker_bytes"))
        TRY(bytes_at(root, "worker_bytes", 0, 1e18, &worker, err));
    double gpu_worker = worker + 2 * edges * GPU_SCRATCH_PER_EDGE;
    if (doc_find(root, "gpu_worker_bytes"))
        TRY(bytes_at(root, "gpu_worker_bytes", 0, 1e18, &gpu_worker, err));
    work->gpu_worker_bytes = (uint64_t)fmin(gpu_worker, 1e18);
    work->batch_bytes = (uint64_t)fmin(batch, 1e18);
    work->worker_bytes = (uint64_t)worker;
    return PERCH_OK;
}

static perch_status get_demand(void *context, size_t source, bool per_item, demand *out,
                               perch_error *err)
{
    (void)per_item, (void)err;
    *out = ((const profile *)context)->demands[source];
    return PERCH_OK;
}

static perch_status get_hotness(void *context, const char *name, size_t source, hotness *out,
                                perch_error *err)
{
    static const char *const names[] = {"random",      "degree", "presample",
                                        "probability", "blend",  NULL};
    profile *described = context;
    int kind;
    TRY_AT(choose_name(name, names, "hotness", &kind, err), err,
           "a profile has no tables to rank by");
    if (!out)
        return PERCH_OK;
    if (same_text(name, "degree") && !described->warned_of_degree) {
        log_warning(described->observer,
                    "a profile has one ranking, so 'degree' looks better than it would be");
        described->warned_of_degree = true;
    }
    *out = same_text(name, "random") ? (hotness){.values = described->random[source]}
                                     : (hotness){.reads = described->demands[source].item_reads};
    return PERCH_OK;
}

static perch_status read_heading(profile *described, const doc_node *root, perch_error *err)
{
    static const char *const keys[] = {
        "format",       "version",          "skew",  "loader", "batch_bytes",
        "worker_bytes", "gpu_worker_bytes", "lists", "tables", NULL};
    static const char *const skews[] = {"assumed", "measured", NULL};
    const doc_node *node;
    if (!declares_profile(root))
        return fail(err, PERCH_EFORMAT,
                    "%s is neither a dataset's folder nor a file with 'format: " PROFILE_FORMAT "'",
                    described->path);
    int64_t version;
    int measured;
    TRY(doc_require(root, "version", &node, err));
    TRY(doc_integer(node, 1, INT32_MAX, &version, err));
    if (version != PROFILE_VERSION)
        return fail(err, PERCH_EUNSUPPORTED, "%s: this perch reads profiles of version %d only",
                    node->place, PROFILE_VERSION);
    TRY(doc_check_keys(root, keys, err));
    TRY(doc_require(root, "skew", &node, err));
    TRY(doc_choice(node, skews, &measured, err));
    described->skew_is_measured = measured;
    return PERCH_OK;
}

perch_status profile_read(profile *out, const job_settings *job, const perch_observer *observer,
                          perch_error *err)
{
    *out = (profile){.path = job->dataset.text, .observer = observer};
    out->sources = arena_alloc(&out->pool, MAX_SOURCES, sizeof *out->sources);
    out->demands = arena_alloc(&out->pool, MAX_SOURCES, sizeof *out->demands);
    out->random = arena_alloc(&out->pool, MAX_SOURCES, sizeof *out->random);
    if (!out->sources || !out->demands || !out->random)
        return fail_memory(err, "a profile");
    doc_node root;
    TRY(document_read(&out->pool, out->path, &root, err));
    TRY(read_heading(out, &root, err));
    TRY(check_sampling(out, &root, job, err));
    TRY(read_sources(out, doc_find(&root, "lists"), false, err));
    TRY(read_sources(out, doc_find(&root, "tables"), true, err));
    if (out->count == 0)
        return fail(err, PERCH_EFORMAT, "%s has neither tables nor lists", out->path);
    out->work = (workload){.sources = out->sources,
                           .source_count = out->count,
                           .expected = {out, get_demand},
                           .hotness = get_hotness,
                           .hotness_context = out};
    return read_buffers(out, &root, &out->work, err);
}

void profile_free(profile *described)
{
    arena_free(&described->pool);
}
