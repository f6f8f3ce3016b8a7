/* Damaged folders, and wrapping the caller's arrays. */
#include "tests/support/graph.h"

#include "base/file.h"
#include "base/npy.h"
#include "dataset/format/dataset.h"
#include "tests/support/seal.h"

#include <fcntl.h>
#include <unistd.h>

static const char *fresh_dataset(void)
{
    static int count;
    const test_graph graph = graph_of(4, "1>0 2>0 3>2");
    return import_graph(&graph, text_of("set%d", count++));
}

static perch_status verify(const char *folder)
{
    char *text = NULL;
    const perch_status status = perch_verify(folder, NULL, &text, ERR);
    perch_free(text);
    return status;
}

static const char *with_byte(const char *folder, const char *file, uint64_t offset, char byte)
{
    const int fd = open(text_of("%s/%s", folder, file), O_WRONLY);
    assert_ok(file_write_at(fd, &byte, 1, offset, file, ERR));
    close(fd);
    return folder;
}

static const char *with_manifest(const char *old, const char *new)
{
    const char *folder = fresh_dataset();
    const char *path = text_of("%s/perch.yaml", folder);
    arena pool = {0};
    char *text;
    assert_ok(file_read_text(&pool, path, MIB, &text, ERR));
    const char *at = strstr(text, old);
    assert_non_null(at);
    write_text(path, text_of("%.*s%s%s", (int)(at - text), text, new, at + strlen(old)));
    arena_free(&pool);
    return seal_dataset(folder);
}

TEST(verify_finds_a_changed_byte_anywhere_in_an_array)
{
    assert_ok(verify(fresh_dataset()));
    assert_fails(verify(with_byte(fresh_dataset(), "node/tables/x.npy", NPY_HEADER_BYTES, 1)),
                 PERCH_EFORMAT, "x.npy", "checksum");
    assert_fails(verify(with_byte(fresh_dataset(), "edge/lists/ids.npy", 120, '!')), PERCH_EFORMAT,
                 "ids.npy", "checksum");
}

TEST(a_truncated_or_missing_file_is_refused_at_opening)
{
    const char *folder = fresh_dataset();
    assert_int_equal(truncate(text_of("%s/node/tables/x.npy", folder), NPY_HEADER_BYTES + 4), 0);
    assert_fails(try_open(text_of("dataset: %s", folder)), PERCH_EFORMAT, "x.npy", "truncated");
    assert_int_equal(unlink(text_of("%s/node/tables/x.npy", folder)), 0);
    assert_fails(try_open(text_of("dataset: %s", folder)), PERCH_EIO, "x.npy");
    assert_fails(try_open(text_of("dataset: %s-npy", folder)), PERCH_EFORMAT, "not a dataset",
                 "perch import");
}

TEST(a_wrong_manifest_is_refused_with_its_line)
{
    assert_fails(verify(with_manifest("version: 1", "version: 2\nnovelty: 1")), PERCH_EUNSUPPORTED,
                 "version 2");
    assert_fails(verify(with_manifest("parts: 1", "parts: 400")), PERCH_EINVAL, "parts", "256");
    assert_fails(verify(with_manifest("count: 4", "count: 5")), PERCH_EFORMAT, "perch.yaml:8",
                 "4 rows");
    assert_fails(verify(with_manifest("node/tables/x", "node/../../x")), PERCH_EINVAL,
                 "perch.yaml:8", "within");
    assert_fails(verify(with_manifest("dtype: f32", "dtype: i32")), PERCH_EFORMAT, "x.npy",
                 "dtype");
    assert_fails(try_open(text_of("dataset: %s", with_manifest("max_degree: 2", "max_degree: 1"))),
                 PERCH_EFORMAT, "max_degree");
}

static const char *with_hidden_byte(const char *file, uint64_t offset)
{
    return seal_dataset(with_byte(fresh_dataset(), file, offset, 99));
}

TEST(damaged_ids_are_errors_and_never_wild_reads)
{
    const uint64_t second = NPY_HEADER_BYTES + sizeof(int64_t);
    assert_fails(
        try_open(text_of("dataset: %s", with_hidden_byte("edge/lists/offsets.npy", second))),
        PERCH_EFORMAT, "offsets.npy");
    assert_fails(
        try_open(text_of("dataset: %s", with_hidden_byte("node/splits/train.npy", second))),
        PERCH_ERANGE, "train.npy");

    const char *folder = with_hidden_byte("edge/lists/sources.npy", NPY_HEADER_BYTES + 3);
    perch_runtime *runtime = open_job(text_of("dataset: %s", folder), NULL);
    perch_loader *loader;
    perch_batch *batch;
    assert_ok(perch_loader_open(runtime, NULL, &loader, ERR));
    for (int again = 0; again < 2; again++)
        assert_fails(perch_loader_next(loader, &batch, ERR), PERCH_EFORMAT, "sources.npy",
                     "damaged");
    perch_loader_close(loader);
    perch_close(runtime);
    assert_fails(try_open(text_of("{dataset: %s, policy_options: {cache: 1}}", folder)),
                 PERCH_EFORMAT, "damaged");
}

TEST(wrapped_arrays_are_checked_and_a_failure_adds_nothing)
{
    perch_dataset *dataset;
    assert_ok(perch_dataset_create(&dataset, ERR));
    assert_ok(perch_dataset_add_nodes(dataset, NULL, 3, ERR));
    const perch_array stray = matrix_of(PERCH_I64, IDS(0, 1, 1, 3), 2, 2);
    const perch_array offsets = ID_VECTOR(0, 2, 2, 3);
    const perch_array falling = ID_VECTOR(0, 2, 1, 3);
    const perch_array sources = vector_of(PERCH_I32, (int32_t[]){1, 2, 0}, 3);
    const perch_array negative = vector_of(PERCH_I32, (int32_t[]){1, -2, 0}, 3);
    assert_fails(perch_dataset_add_edges(dataset, NULL, &stray, false, ERR), PERCH_ERANGE,
                 "edge 1 ", "destination 3");
    assert_fails(perch_dataset_add_csc(dataset, NULL, &falling, &sources, ERR), PERCH_EFORMAT,
                 "node 1");
    assert_fails(perch_dataset_add_csc(dataset, NULL, &offsets, &negative, ERR), PERCH_ERANGE,
                 "entry 1 is -2");
    assert_fails(perch_dataset_add_table(dataset, NULL, "x", &offsets, ERR), PERCH_EINVAL, "4 rows",
                 "3 nodes");
    assert_fails(perch_dataset_add_table(dataset, NULL, "a/b", &sources, ERR), PERCH_EINVAL,
                 "cannot be a name");
    assert_fails(perch_dataset_add_table(dataset, "nod", "x", &sources, ERR), PERCH_EINVAL,
                 "did you mean 'node'?");
    assert_fails(perch_dataset_add_split(dataset, NULL, "train", &offsets, ERR), PERCH_ERANGE,
                 "entry 3 is 3");
    assert_ok(perch_dataset_add_csc(dataset, NULL, &offsets, &sources, ERR));

    perch_runtime *runtime = open_job("loader: {edge_ids: true}", dataset);
    assert_fails(
        perch_dataset_add_nodes((perch_dataset *)perch_runtime_dataset(runtime), "more", 1, ERR),
        PERCH_EINVAL, "runtime");
    perch_batch *batch = sample_roots(runtime, ID_VECTOR(2), (perch_key){0});
    assert_ids(perch_batch_array(batch, NULL, "n_id"), ID_VECTOR(2, 0, 1));
    assert_ids(perch_batch_array(batch, NULL, "e_id"), ID_VECTOR(2, 0, 1));
    perch_batch_release(batch, NULL);
    perch_close(runtime);
}

static perch_dataset *users_and_items(void)
{
    perch_dataset *dataset;
    assert_ok(perch_dataset_create(&dataset, ERR));
    assert_ok(perch_dataset_add_nodes(dataset, "user", 2, ERR));
    assert_ok(perch_dataset_add_nodes(dataset, "item", 3, ERR));
    return dataset;
}

TEST(undirected_edges_across_types_get_a_mirror_that_shares_their_ids)
{
    perch_dataset *dataset = users_and_items();
    const perch_array pairs = matrix_of(PERCH_I64, IDS(1, 0, 1, 2, 2, 0), 2, 3);
    const perch_relation buys = {"buys", "user", "item"};
    assert_ok(perch_dataset_add_edges(dataset, &buys, &pairs, true, ERR));
    size_t index;
    assert_ok(dataset_edge_type(dataset, "rev_buys", &index, ERR));
    const edge_type *mirror = &dataset->edges[index];
    assert_true(mirror->reverse_of == 0 && mirror->from == 1 && mirror->to == 0);
    assert_true(dataset->edges[0].reverse_of == NOT_A_REVERSE && !mirror->ascending.name);
    assert_memory_equal(mirror->sources.view.data, ((uint32_t[]){2, 2, 0}), 12);
    assert_memory_equal(mirror->ids.view.data, ((uint32_t[]){1, 0, 2}), 12);
    assert_fails(dataset_edge_type(dataset, "buy", &index, ERR), PERCH_EINVAL, "mean 'buys'?");

    assert_ok(perch_dataset_add_nodes(dataset, "rev_likes", 1, ERR));
    const perch_relation likes = {"likes", "user", "item"};
    assert_fails(perch_dataset_add_edges(dataset, &likes, &pairs, true, ERR), PERCH_EINVAL,
                 "already a type called 'rev_likes'");
    assert_int_equal(dataset->edge_type_count, 2);
    perch_dataset_close(dataset);
}

TEST(edge_types_have_tables_and_splits)
{
    perch_dataset *dataset = users_and_items();
    const perch_array pairs = matrix_of(PERCH_I64, IDS(1, 0, 1, 2, 2, 0), 2, 3);
    const perch_array times = ID_VECTOR(7, 8, 9);
    const perch_array train = vector_of(PERCH_U32, (uint32_t[]){2, 0}, 2);
    assert_ok(perch_dataset_add_edges(dataset, &(perch_relation){"buys", "user", "item"}, &pairs,
                                      true, ERR));
    assert_ok(perch_dataset_add_table(dataset, "buys", "time", &times, ERR));
    assert_ok(perch_dataset_add_split(dataset, "buys", "train", &train, ERR));
    assert_fails(perch_dataset_add_table(dataset, "buys", "w", &train, ERR), PERCH_EINVAL,
                 "3 edges");
    assert_fails(perch_dataset_add_split(dataset, "buys", "test", &times, ERR), PERCH_ERANGE,
                 "is 7");
    assert_fails(perch_dataset_add_table(dataset, "rev_buys", "w", &times, ERR), PERCH_EINVAL,
                 "shares the tables");

    perch_array found;
    assert_ok(perch_dataset_split(dataset, "buys", "train", &found, ERR));
    assert_ptr_equal(found.data, train.data);
    assert_ok(perch_dataset_table(dataset, "buys", "time", &found, ERR));
    assert_int_equal(found.shape[0], 3);
    size_t type;
    const stored_array *array;
    assert_ok(dataset_find(dataset, EDGE_TABLE, "time", &type, &array, ERR));
    assert_fails(dataset_find(dataset, NODE_TABLE, "time", &type, &array, ERR), PERCH_EINVAL,
                 "no table 'time'");
    assert_fails(dataset_find(dataset, EDGE_SPLIT, "buys/trian", &type, &array, ERR), PERCH_EINVAL,
                 "mean 'buys/train'?");
    char *text;
    assert_ok(perch_dataset_describe(dataset, &text, ERR));
    const json_t *report = parsed(text);
    assert_near(number_in(report, "splits.buys/train"), 2, 0);
    assert_string_equal(text_in(report, "edge_types.1.reverse_of"), "buys");
    perch_dataset_close(dataset);
}

TEST(an_edges_direction_is_kept_only_where_reverses_were_added)
{
    perch_dataset *dataset = users_and_items();
    const perch_array one_way = matrix_of(PERCH_I64, IDS(2, 1, 0, 0, 1, 1), 2, 3);
    const perch_array both_ways = matrix_of(PERCH_I64, IDS(0, 1, 1, 0), 2, 2);
    assert_ok(perch_dataset_add_edges(dataset, &(perch_relation){"a", "item", "item"}, &one_way,
                                      true, ERR));
    assert_ok(perch_dataset_add_edges(dataset, &(perch_relation){"b", "item", "item"}, &both_ways,
                                      true, ERR));
    assert_int_equal(*(const uint8_t *)dataset->edges[0].ascending.view.data, 6);
    assert_null(dataset->edges[1].ascending.name);
    perch_dataset_close(dataset);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(verify_finds_a_changed_byte_anywhere_in_an_array),
        cmocka_unit_test(a_truncated_or_missing_file_is_refused_at_opening),
        cmocka_unit_test(a_wrong_manifest_is_refused_with_its_line),
        cmocka_unit_test(damaged_ids_are_errors_and_never_wild_reads),
        cmocka_unit_test(wrapped_arrays_are_checked_and_a_failure_adds_nothing),
        cmocka_unit_test(undirected_edges_across_types_get_a_mirror_that_shares_their_ids),
        cmocka_unit_test(edge_types_have_tables_and_splits),
        cmocka_unit_test(an_edges_direction_is_kept_only_where_reverses_were_added),
    };
    return run_tests_in_scratch(tests);
}
