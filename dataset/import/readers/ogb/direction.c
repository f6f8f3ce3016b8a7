/* Five of OGB's graphs store each edge once, and OGB's loader adds the reverses. Nothing in their
 * folders says so: the loader goes by a table of their names. The typed and binary ones need none,
 * nor does one that OGB's DatasetSaver wrote. */
#include "dataset/import/readers/ogb/ogb.h"

#include "base/checked.h"
#include "base/file.h"
#include "base/names.h"
#include "base/observer.h"
#include "dataset/import/source/choices.h"

/* Fewer edges than this may all run one way by chance. */
enum { EDGES_THAT_TELL = 20, EDGES_AT_A_TIME = 2048 };

typedef struct benchmark {
    const char *name;
    bool is_undirected;
    int64_t nodes;
    const char *marks[3]; /* what only its folder has, under any name */
} benchmark;

static const benchmark benchmarks[] = {
    {"ogbn-products", true, 2449029, {"split/sales_ranking"}},
    {"ogbn-proteins", true, 132534, {"split/species"}},
    {"ogbl-ppa", true, 576289, {"split/throughput"}},
    {"ogbl-ddi", true, 4267, {"split/target"}},
    {"ogbl-collab", true, 235868, {"split/time", "raw/edge_year.csv.gz", "raw/edge_weight.csv.gz"}},
    {"ogbn-arxiv", false, .marks = {"split/time/train.csv.gz", "raw/node_year.csv.gz"}},
    {"ogbl-citation2", false, .marks = {"split/time", "raw/node_year.csv.gz"}},
    {"ogbl-wikikg2", false, .marks = {"split/time", "raw/edge_reltype.csv.gz"}},
    {"ogbl-vessel", false, .marks = {"split/spatial"}},
};

static perch_status has_marks(const import_source *source, const char *folder,
                              const benchmark *known, bool *out, perch_error *err)
{
    *out = true;
    for (size_t i = 0; i < COUNT_OF(known->marks) && known->marks[i]; i++) {
        const char *path;
        TRY(source_join(source, folder, known->marks[i], &path, err));
        *out &= path_exists(path);
    }
    return PERCH_OK;
}

/* OGB keeps ogbn-products in the folder ogbn_products. */
static bool is_folder_of(const char *name, const benchmark *known)
{
    const size_t prefix = strcspn(known->name, "-");
    return strncmp(name, known->name, prefix) == 0 &&
           (name[prefix] == '_' || name[prefix] == '-') &&
           same_text(name + prefix + 1, known->name + prefix + 1);
}

static perch_status recognise(const import_source *source, const char *folder,
                              const benchmark **out, perch_error *err)
{
    const char *whole;
    TRY(path_resolve(source_pool(source), folder, &whole, err));
    *out = NULL;
    for (const benchmark *known = benchmarks; known < benchmarks + COUNT_OF(benchmarks); known++) {
        bool is_marked;
        TRY(has_marks(source, folder, known, &is_marked, err));
        if (is_folder_of(strrchr(whole, '/') + 1, known) || (is_marked && !*out))
            *out = known;
    }
    return PERCH_OK;
}

/* Whether the edges are one triangle of a matrix, which is how most store an undirected graph. */
static perch_status run_one_way(const found_type *edges, bool *out, perch_error *err)
{
    int64_t ends[EDGES_AT_A_TIME][2];
    int64_t up = 0;
    int64_t down = 0;
    for (int64_t first = 0; first < edges->count && !(up && down); first += EDGES_AT_A_TIME) {
        const int64_t count = MIN(EDGES_AT_A_TIME, edges->count - first);
        TRY(matrix_read_integers(&edges->pairs, first, count, ends[0], err));
        for (int64_t i = 0; i < count; i++) {
            up += ends[i][0] < ends[i][1];
            down += ends[i][0] > ends[i][1];
        }
    }
    *out = !(up && down) && up + down >= EDGES_THAT_TELL;
    return PERCH_OK;
}

static perch_status refuse_if_in_doubt(const found_type *edges, perch_error *err)
{
    const char *namesake = NULL;
    for (size_t i = 0; i < COUNT_OF(benchmarks); i++)
        if (benchmarks[i].nodes == edges->from->count)
            namesake = benchmarks[i].name;
    bool is_triangle;
    TRY(run_one_way(edges, &is_triangle, err));
    if (!namesake && !is_triangle)
        return PERCH_OK;
    error_set(err, PERCH_EFORMAT,
              "%s may be an undirected graph that stores each edge once, since %s%s, and OGB's "
              "layout does not say",
              edges->pairs.path,
              namesake ? "it has as many nodes as " : "its edges' ids all rise or all fall",
              namesake ? namesake : "");
    offer(err, NULL, SETTINGS({"--undirected"}), "to add the reverses");
    offer(err, NULL, SETTINGS({"--directed"}), "to take the edges as they are");
    return PERCH_EFORMAT;
}

perch_status ogb_settle_direction(import_source *source, const char *folder, found_type *edges,
                                  bool *is_published, perch_error *err)
{
    const benchmark *known;
    TRY(recognise(source, folder, &known, err));
    *is_published = known;
    const bool is_text = !strstr(edges->pairs.path, ".npz:");
    if (source->options.directed || !is_text)
        return PERCH_OK;
    if (!known)
        return edges->undirected ? PERCH_OK : refuse_if_in_doubt(edges, err);
    if (!known->is_undirected)
        return PERCH_OK;
    log_info(source->output.observer,
             "%s is taken for %s, so each edge gets a reverse, as in OGB's loader (--directed adds "
             "none)",
             folder, known->name);
    edges->undirected = source->options.reverse_all = true;
    return PERCH_OK;
}
