/* Sizes past 32 bits, from pages that are never written, and the memory that building lists takes.
 */
#include "tests/support/graph.h"
#include "tests/support/policies.h"

#include "base/file.h"
#include "base/mix.h"
#include "base/npy.h"
#include "base/pages.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/sysinfo.h>
#include <unistd.h>

static void require_memory(uint64_t bytes)
{
    struct sysinfo system;
    if (sysinfo(&system) != 0 || system.totalram * system.mem_unit < bytes)
        skip();
}

static void note_peak(void *peak, const char *task, int64_t done, int64_t total)
{
    if (done == total && strstr(task, "sorting"))
        *(uint64_t *)peak = peak_resident_bytes();
}

/* First, while the process's peak is still low. */
TEST(fifty_million_unsorted_edges_take_less_than_twice_their_list)
{
    enum { EDGES = 50000000, NODES = 1000000 };
    require_memory(4 * GIB);
    buffer list = {0};
    assert_ok(buffer_reserve(&list, sizeof(int64_t[2][EDGES]), "edges", ERR));
    for (size_t i = 0; i < 2 * (size_t)EDGES; i++)
        ((int64_t *)list.data)[i] = (int64_t)mix_below(mix(0, i), NODES);
    const perch_array index = matrix_of(PERCH_I64, list.data, 2, EDGES);
    perch_dataset *dataset;
    assert_ok(perch_dataset_create(&dataset, ERR));
    assert_ok(perch_dataset_add_nodes(dataset, NULL, NODES, ERR));
    uint64_t sorting_peak = 0;
    const perch_observer watcher = {sizeof watcher, &sorting_peak, .progress = note_peak};
    assert_ok(perch_dataset_observe(dataset, &watcher, ERR));
    assert_ok(perch_dataset_add_edges(dataset, NULL, &index, false, ERR));
    /* While sorting there is also a file in memory: the scratch, which the lists replace. */
    const uint64_t unmapped_at_most = 12 * (uint64_t)EDGES;
    assert_in_range(sorting_peak + unmapped_at_most, list.capacity, 2 * list.capacity);
    assert_in_range(peak_resident_bytes(), list.capacity, 2 * list.capacity);
    perch_dataset_close(dataset);
    buffer_free(&list);
}

static void assert_sums_of_ones(perch_runtime *runtime, const int64_t *offsets, int64_t nodes)
{
    float *ones = test_memory(nodes, sizeof *ones);
    float *sums = test_memory(nodes, sizeof *sums);
    for (int64_t v = 0; v < nodes; v++)
        ones[v] = 1;
    perch_graph *graph;
    const perch_aggregation how = {sizeof how, .rows = matrix_of(PERCH_F32, ones, nodes, 1)};
    assert_ok(perch_graph_open(runtime, NULL, &graph, ERR));
    assert_ok(perch_graph_forward(graph, &how, sums, NULL, ERR));
    perch_graph_close(graph);
    for (int64_t v = 0; v < nodes; v++) /* each is below 2^24, so a float holds it exactly */
        assert_int_equal((int64_t)sums[v], offsets[v + 1] - offsets[v]);
}

TEST(the_last_list_of_more_than_two_billion_edges_is_right)
{
    enum { NODES = 1000 };
    const int64_t edges = (INT64_C(1) << 31) + 8;
    buffer sources = {0};
    if (buffer_reserve(&sources, edges * sizeof(uint32_t), "edges", NULL) != PERCH_OK)
        skip();
    int64_t offsets[NODES + 1];
    for (int64_t v = 0; v < NODES; v++)
        offsets[v] = (edges - 3) * v / (NODES - 1);
    offsets[NODES] = edges;
    memcpy((uint32_t *)sources.data + edges - 3, (uint32_t[]){7, 8, 9}, 3 * sizeof(uint32_t));
    const perch_array starts = vector_of(PERCH_I64, offsets, NODES + 1);
    const perch_array entries = vector_of(PERCH_U32, sources.data, edges);
    perch_dataset *dataset;
    assert_ok(perch_dataset_create(&dataset, ERR));
    assert_ok(perch_dataset_add_nodes(dataset, NULL, NODES, ERR));
    assert_ok(perch_dataset_add_csc(dataset, NULL, &starts, &entries, ERR));

    perch_runtime *runtime =
        open_job("{policy: file, loader: {fanout: [5], edge_ids: true}}", dataset);
    perch_batch *batch = sample_roots(runtime, ID_VECTOR(NODES - 1), (perch_key){0});
    assert_ids(perch_batch_array(batch, NULL, "n_id"), ID_VECTOR(NODES - 1, 7, 8, 9));
    assert_ids(perch_batch_array(batch, NULL, "e_id"), ID_VECTOR(edges - 3, edges - 2, edges - 1));
    perch_batch_release(batch, NULL);
    require_memory(14 * GIB);
    assert_sums_of_ones(runtime, offsets, NODES);
    perch_close(runtime);
    buffer_free(&sources);
}

#define ROWS ((INT64_C(1) << 25) + 1)
enum { ROW_BYTES = 128 };
static const char MARKER[ROW_BYTES] = "the last row";

static void assert_marker(const char *settings)
{
    char row[2 * ROW_BYTES];
    perch_runtime *runtime = open_job(text_of("{dataset: sparse, %s}", settings), NULL);
    assert_ok(perch_gather(runtime, "x", IDS(ROWS - 1, 0), 2, row, sizeof row, ERR));
    assert_memory_equal(row, MARKER, ROW_BYTES);
    assert_int_equal(row[ROW_BYTES], 0);
    perch_close(runtime);
}

TEST(the_last_row_of_four_gibibytes_comes_from_every_tier)
{
    char header[NPY_HEADER_BYTES];
    const perch_array shape = matrix_of(PERCH_U8, NULL, ROWS, ROW_BYTES);
    npy_format_header(&shape, header);
    const int fd = open(write_bytes("sparse/x.npy", header, sizeof header), O_WRONLY);
    assert_ok(
        file_write_at(fd, MARKER, ROW_BYTES, sizeof header + (ROWS - 1) * ROW_BYTES, "x", ERR));
    close(fd);
    write_text("sparse/perch.yaml",
               text_of("{format: perch-dataset, version: 1, parts: 1, xxh3: 0, edges: [], nodes: "
                       "[{type: node, count: %" PRId64 ", tables: {x: {file: x.npy}}}]}",
                       ROWS));
    char *report;
    assert_ok(perch_accept("sparse", NULL, &report, ERR));
    perch_free(report);

    assert_marker("policy: file, budget: {host: 512MB}");
    assert_marker(text_of(
        "policy: %s", policy_of("plan:shard(select(2, data.rows:split('99%')), machine.host)")));
    require_memory(12 * GIB);
    assert_marker("policy: file");
    assert_marker("policy: host");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fifty_million_unsorted_edges_take_less_than_twice_their_list),
        cmocka_unit_test(the_last_list_of_more_than_two_billion_edges_is_right),
        cmocka_unit_test(the_last_row_of_four_gibibytes_comes_from_every_tier),
    };
    return run_tests_in_scratch(tests);
}
