/* Datasets in parts: writing them from given owners, opening them, and finding damage. */
#include "base/file.h"
#include "base/mix.h"
#include "dataset/format/manifest.h"
#include "dataset/partition/write.h"
#include "tests/partition/parts.h"
#include "tests/support/command.h"
#include "tests/support/kinds.h"

#include <fcntl.h>
#include <unistd.h>

static const uint8_t *const *random_owners(const perch_dataset *whole, size_t parts, uint64_t seed)
{
    uint8_t **owners = test_memory(whole->node_type_count, sizeof *owners);
    for (size_t type = 0; type < whole->node_type_count; type++) {
        owners[type] = test_memory(whole->nodes[type].count + 1, 1);
        for (int64_t v = 0; v < whole->nodes[type].count; v++)
            owners[type][v] = (uint8_t)(mix(seed + type, v) % parts);
    }
    return (const uint8_t *const *)owners;
}

/* Closes `whole`, and returns `folder`. */
static const char *divide(perch_dataset *whole, size_t parts, const char *folder)
{
    json_t *report;
    assert_ok(
        partition_write(whole, random_owners(whole, parts, 0), parts, folder, NULL, &report, ERR));
    assert_divided(whole, folder, report);
    json_decref(report);
    perch_dataset_close(whole);
    return folder;
}

static const char *divide_ring(const char *folder)
{
    test_graph ring = graph_of(6, "0>1 1>2 2>3 3>4 4>5 5>0");
    perch_dataset *whole = wrap_graph(&ring);
    const perch_array wide = matrix_of(PERCH_I64, ring.index, 6, 2);
    assert_ok(perch_dataset_add_table(whole, NULL, "wide", &wide, ERR));
    const uint8_t *owners = (const uint8_t[]){0, 0, 0, 1, 1, 1};
    assert_ok(partition_write(whole, &owners, 2, folder, NULL, NULL, ERR));
    perch_dataset_close(whole);
    return folder;
}

TEST(every_row_and_list_goes_to_its_part)
{
    divide(wrap_ratings(), 3, "typed");
    divide(open_dataset(import_follows("follows")), 4, "undirected");
    const test_graph large = random_graph(5, 30000, 100000, 40); /* fills every buffer */
    divide(wrap_graph(&large), 2, "large");
}

TEST(the_most_parts_may_be_mostly_empty)
{
    const test_graph graph = random_graph(1, 100, 300, 2);
    divide(wrap_graph(&graph), MOST_PARTS, "many");
}

TEST(wrapped_lists_without_ids_and_huge_rows_are_divided)
{
    enum { WIDTH = 3 << 20 };
    perch_dataset *whole;
    uint8_t *cells = test_memory(3, WIDTH);
    for (size_t i = 0; i < (size_t)3 * WIDTH; i++)
        cells[i] = (uint8_t)(i % 251);
    const perch_array offsets = ID_VECTOR(0, 2, 2, 3);
    const perch_array sources = vector_of(PERCH_I32, (const int32_t[]){1, 2, 0}, 3);
    const perch_array rows = matrix_of(PERCH_U8, cells, 3, WIDTH);
    assert_ok(perch_dataset_create(&whole, ERR));
    assert_ok(perch_dataset_add_nodes(whole, NULL, 3, ERR));
    assert_ok(perch_dataset_add_csc(whole, NULL, &offsets, &sources, ERR));
    assert_ok(perch_dataset_add_nodes(whole, "nobody", 0, ERR));
    assert_ok(perch_dataset_add_table(whole, "node", "x", &rows, ERR));
    assert_ok(perch_dataset_add_table(whole, "edge", "w", &sources, ERR));
    divide(whole, 2, "csc");
}

/* There are more ids than the least window holds, so this takes two passes. */
TEST(an_edge_is_owned_by_the_destination_that_the_user_gave_it)
{
    const test_graph graph = random_graph(2, 50000, 1000000, 1);
    const perch_array index = matrix_of(PERCH_I64, graph.index, 2, graph.edges);
    perch_dataset *whole;
    assert_ok(perch_dataset_create(&whole, ERR));
    assert_ok(perch_dataset_add_nodes(whole, NULL, graph.nodes, ERR));
    assert_ok(perch_dataset_add_edges(whole, NULL, &index, true, ERR));
    const uint8_t *const *owners = random_owners(whole, 5, 0);
    dataset_builder work;
    json_t *report;
    assert_ok(builder_begin(&work, "owned", NULL, ERR));
    assert_ok(partition_fill(&work, whole, owners, 5, partition_fill_bytes(whole), &report, ERR));
    assert_ok(builder_commit(&work, ERR));
    builder_end(&work);
    json_decref(report);
    perch_dataset_close(whole);

    perch_dataset *divided = open_dataset("owned");
    const uint8_t *parts = divided->edges[0].owners.view.data;
    for (int64_t id = 0; id < graph.edges; id++)
        assert_int_equal(parts[id], owners[0][graph.index[graph.edges + id]]);
    perch_dataset_close(divided);
}

TEST(a_host_needs_only_its_own_parts)
{
    const char *fingerprint =
        text_of("%s", text_in(perch_json(text_of("info %s", divide(wrap_ratings(), 3, "some"))),
                              "fingerprint"));
    assert_int_equal(run_shell("rm -r some/part-0 some/part-2").status, 0);
    const json_t *report = perch_json("verify some");
    assert_string_equal(text_in(report, "fingerprint"), fingerprint);
    assert_true(json_is_false(json_at(report, "parts.0.present")));
    assert_true(json_is_true(json_at(report, "parts.1.present")));
    assert_contains(run_shell("perch verify some").out, "absent", "0, 2");
    assert_contains(run_shell("perch info some").out, "3 parts", "absent");

    perch_dataset *dataset = open_dataset("some");
    perch_array table;
    assert_ok(perch_dataset_table(dataset, "user", "x", &table, ERR));
    assert_int_equal(table.shape[0], USERS);
    perch_dataset_close(dataset);

    assert_int_equal(unlink("some/part-1/user/tables/x.npy"), 0);
    assert_fails(try_verify("some"), PERCH_EIO, "part-1/user/tables/x.npy");
}

/* Sets a byte of an array's data. If the damage is to be `hidden`, mends the checksum. */
static void damage(perch_dataset *dataset, stored_array *array, int64_t at, uint8_t value,
                   bool hidden)
{
    const int fd = open(array->path, O_RDWR);
    assert_ok(file_write_at(fd, &value, 1, NPY_HEADER_BYTES + at, array->path, ERR));
    if (hidden)
        assert_ok(
            hash_file(&(hashed_file){fd, NPY_HEADER_BYTES + array_bytes(&array->view), array->path},
                      NULL, &array->checksum, ERR));
    close(fd);
    assert_ok(file_replace(text_of("%s/perch.yaml", dataset->path), manifest_write, dataset, ERR));
    perch_dataset_close(dataset);
}

TEST(verify_finds_parts_that_disagree)
{
    perch_dataset *ring = open_dataset(divide_ring("flipped"));
    damage(ring, &ring->nodes[0].tables.items[2].slices[1], 0, 9, false);
    assert_fails(try_verify("flipped"), PERCH_EFORMAT, "part-1/node/tables/wide.npy", "checksum");

    ring = open_dataset(divide_ring("moved"));
    damage(ring, &ring->nodes[0].owners, 0, 1, true);
    assert_fails(try_verify("moved"), PERCH_EFORMAT, "wide.npy", "3 rows", "owns 2");

    ring = open_dataset(divide_ring("nowhere"));
    damage(ring, &ring->nodes[0].owners, 0, 2, true);
    assert_fails(try_verify("nowhere"), PERCH_EFORMAT, "owners.npy", "part 2");

    ring = open_dataset(divide_ring("edge"));
    damage(ring, &ring->edges[0].owners, 0, 1, true);
    assert_fails(try_verify("edge"), PERCH_EFORMAT, "edge 0 is not in part 0");

    ring = open_dataset(divide_ring("halo"));
    damage(ring, &ring->nodes[0].halo.slices[0], 0, 4, true);
    assert_fails(try_verify("halo"), PERCH_EFORMAT, "part-0/node/parts/halo.npy");

    ring = open_dataset(divide_ring("wild"));
    damage(ring, &ring->edges[0].sources.slices[1], 0, 6, true);
    assert_fails(try_verify("wild"), PERCH_ERANGE, "part-1/edge/lists/sources.npy", "is 6");
}

TEST(the_fingerprint_covers_every_piece)
{
    perch_dataset *ring = open_dataset(divide_ring("print"));
    const uint64_t before = dataset_fingerprint(ring);
    ring->nodes[0].tables.items[2].slices[1].checksum++;
    assert_int_not_equal(dataset_fingerprint(ring), before);
    perch_dataset_close(ring);
}

static perch_status verify_edited(const char *edit)
{
    assert_int_equal(run_shell(text_of("sed '%s' good.yaml > edited/perch.yaml", edit)).status, 0);
    return try_verify("edited");
}

TEST(a_manifest_that_breaks_the_rules_is_refused)
{
    assert_int_equal(run_shell(text_of("cp %s/perch.yaml good.yaml", divide_ring("edited"))).status,
                     0);
    assert_fails(verify_edited("s/parts: 2/parts: 3/"), PERCH_EINVAL, "an entry for each part");
    assert_fails(verify_edited("s/parts: 2/parts: 1/"), PERCH_EFORMAT,
                 "only in a dataset of several");
    assert_fails(verify_edited("s/rows: .3, 3/rows: [3, 4/"), PERCH_EFORMAT, "its slices have 7");
    assert_fails(verify_edited("/halo/d"), PERCH_EINVAL, "halo");
    assert_fails(verify_edited("/offsets/s/xxh3/rows: [3, 4], xxh3/"), PERCH_EFORMAT,
                 "must be whole");
    assert_fails(verify_edited("s|\"node/tables/wide|\"../wide|"), PERCH_EINVAL, "within");
}

TEST(what_cannot_be_written_leaves_nothing)
{
    perch_dataset *whole = wrap_ratings();
    const uint8_t *const *owners = random_owners(whole, 3, 0);
    assert_fails(partition_write(whole, owners, 2, "no", NULL, NULL, ERR), PERCH_ERANGE,
                 "in part 2");
    assert_fails(partition_write(whole, owners, 257, "no", NULL, NULL, ERR), PERCH_EINVAL,
                 "2 to 256");
    const perch_array rows = matrix_of(PERCH_U8, test_memory(USERS, 2), USERS, 2);
    for (int i = 0; i < 2000; i++)
        assert_ok(perch_dataset_add_table(whole, "user", text_of("t%d", i), &rows, ERR));
    assert_fails(partition_write(whole, owners, 256, "no", NULL, NULL, ERR), PERCH_EUNSUPPORTED,
                 "a manifest cannot describe", "the most is");
    assert_false(path_exists("no") || path_exists(".no.partial"));
    perch_dataset_close(whole);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_row_and_list_goes_to_its_part),
        cmocka_unit_test(the_most_parts_may_be_mostly_empty),
        cmocka_unit_test(wrapped_lists_without_ids_and_huge_rows_are_divided),
        cmocka_unit_test(an_edge_is_owned_by_the_destination_that_the_user_gave_it),
        cmocka_unit_test(a_host_needs_only_its_own_parts),
        cmocka_unit_test(verify_finds_parts_that_disagree),
        cmocka_unit_test(the_fingerprint_covers_every_piece),
        cmocka_unit_test(a_manifest_that_breaks_the_rules_is_refused),
        cmocka_unit_test(what_cannot_be_written_leaves_nothing),
    };
    return run_tests_in_scratch(tests);
}
