/* DGL's partition folders. DGL wrote those in dgl/, and dgl/make_folders.py says what they hold. */
#include "tests/support/import.h"

#include "base/file.h"
#include "base/names.h"
#include "dataset/import/readers/dgl/container.h"

#include <stdlib.h>
#include <unistd.h>

#define FOLDER(name) PERCH_SOURCE_DIR "/tests/runtime/dgl/" name

static arena pool;

static matrix bytes_as_file(const void *bytes, int64_t count)
{
    const perch_array array = vector_of(PERCH_U8, bytes, count);
    return matrix_of_array(&array, "file");
}

/* With a terminator. */
static char *content_of(const char *path, size_t *size)
{
    int fd = -1;
    uint64_t bytes = 0;
    assert_ok(file_open(path, &fd, &bytes, ERR));
    char *content = test_memory(bytes + 1, 1);
    assert_ok(file_read_at(fd, content, bytes, 0, path, ERR));
    close(fd);
    *size = bytes;
    return content;
}

static void append_values(stored_array array, double **end)
{
    assert_ok(array_open(&array, ERR));
    for (size_t i = 0; i < (size_t)(array.view.shape[0] * array_width(&array.view)); i++)
        *(*end)++ = dtype_real_at(array.view.dtype, array.view.data, i);
    array_unmap(&array);
}

/* DGL's ids run part by part, so a divided array is its pieces end to end. */
static const double *values_of(const stored_array *array)
{
    double *values =
        test_memory((size_t)(array->view.shape[0] * array_width(&array->view)) + 1, sizeof *values);
    double *end = values;
    for (size_t part = 0; part < (array->slices ? imported()->part_count : 1); part++)
        append_values(array->slices ? array->slices[part] : *array, &end);
    return values;
}

static double item(const json_t *list, double index)
{
    assert_true(index < (double)json_array_size(list));
    return json_number_value(json_array_get(list, (size_t)index));
}

static void assert_values(const stored_array *array, const json_t *expected)
{
    assert_non_null(array);
    assert_int_equal(array->view.shape[0] * array_width(&array->view), json_array_size(expected));
    const double *values = values_of(array);
    for (size_t i = 0; i < json_array_size(expected); i++)
        assert_near(values[i], item(expected, (double)i), 0);
}

static void assert_tables_and_splits(const array_owner *owner, const json_t *expected)
{
    const json_t *tables = json_at(expected, "tables");
    const json_t *splits = json_at(expected, "splits");
    assert_int_equal(owner->tables->count, json_object_size(tables));
    assert_int_equal(owner->splits->count, json_object_size(splits));
    for (size_t i = 0; i < owner->tables->count; i++) {
        const stored_array *table = &owner->tables->items[i];
        assert_string_equal(dtype_names[table->view.dtype],
                            text_in(json_at(tables, table->name), "dtype"));
        assert_values(table, json_at(json_at(tables, table->name), "values"));
    }
    for (size_t i = 0; i < owner->splits->count; i++)
        assert_values(&owner->splits->items[i], json_at(splits, owner->splits->items[i].name));
}

/* Verifying has shown that a list's ids ascend, so matching ends leave no edge out. */
static void assert_lists(const edge_type *edges, const json_t *expected)
{
    assert_int_equal(edges->count, json_array_size(json_at(expected, "sources")));
    const double *offsets = values_of(&edges->offsets);
    const double *sources = values_of(&edges->sources);
    const double *ids = edges->ids.name ? values_of(&edges->ids) : NULL;
    for (int64_t node = 0; node < imported()->nodes[edges->to].count; node++)
        for (size_t i = (size_t)offsets[node]; i < (size_t)offsets[node + 1]; i++) {
            const double id = ids ? ids[i] : (double)i;
            assert_near(sources[i], item(json_at(expected, "sources"), id), 0);
            assert_near((double)node, item(json_at(expected, "destinations"), id), 0);
        }
}

static const json_t *expected_of(const char *folder)
{
    return parsed(strdup(content_of(text_of("%s.expected.json", folder), &(size_t){0})));
}

static void assert_imports_as_expected(const char *folder)
{
    assert_ok(IMPORT(.source = folder));
    const perch_dataset *dataset = imported();
    const json_t *expected = expected_of(folder);
    assert_int_equal(dataset->part_count, number_in(expected, "parts"));
    assert_int_equal(dataset_owner_count(dataset), json_object_size(json_at(expected, "types")));
    for (size_t i = 0; i < dataset_owner_count(dataset); i++) {
        const array_owner owner = dataset_owner_at(dataset, i);
        const json_t *type = json_at(json_at(expected, "types"), owner.name);
        assert_int_equal(owner.rows, json_array_size(json_at(type, "owners")));
        if (dataset->part_count > 1)
            assert_values(owner.is_edges ? &dataset->edges[owner.index].owners
                                         : &dataset->nodes[owner.index].owners,
                          json_at(type, "owners"));
        if (owner.is_edges)
            assert_lists(&dataset->edges[owner.index], type);
        assert_tables_and_splits(&owner, type);
    }
    assert_false(path_exists(text_of("%s/..whole.partial", imported_path())));
}

TEST(a_plain_graph_in_coo_keeps_its_parts_and_ids)
{
    assert_imports_as_expected(FOLDER("plain"));
}

TEST(a_typed_graph_in_csc_keeps_them_per_type)
{
    assert_imports_as_expected(FOLDER("typed"));
    assert_int_equal(imported_array(NODE_TABLE, "item/x")->view.shape[1], 4);
    assert_int_equal(imported_array(NODE_TABLE, "user/y")->view.ndim, 1);
}

TEST(one_part_makes_a_whole_dataset)
{
    assert_imports_as_expected(FOLDER("single"));
}

TEST(features_that_cannot_take_their_usual_names_keep_their_own)
{
    assert_imports_as_expected(FOLDER("awkward"));
    assert_contains(recorded(), "_N/features is kept as the table 'features'",
                    "_N/train_mask is kept as a table: it has 2 columns");
}

TEST(options_apply_or_are_refused)
{
    assert_ok(IMPORT(.source = FOLDER("typed"), .undirected = true, .split = "none"));
    assert_values(&imported()->nodes[1].owners,
                  json_at(expected_of(FOLDER("typed")), "types.user.owners"));
    assert_int_equal(json_object_size(json_at(imported_report(), "splits")), 0);
    assert_ok(dataset_edge_type(imported(), "rev_buys", &(size_t){0}, ERR));
    assert_ok(IMPORT(.source = FOLDER("plain"), .split = "60/20/20", .seed = 3));
    assert_int_equal(imported_array(NODE_SPLIT, "train")->view.shape[0], 9);

    assert_fails(IMPORT(.source = FOLDER("plain"), .nodes = 15), PERCH_EINVAL,
                 "--nodes does not apply", "a DGL partition folder");
    assert_fails(IMPORT(.source = FOLDER("plain"), .split = "time"), PERCH_EINVAL, "--split");
    assert_fails(IMPORT(.source = FOLDER("plain"), .weight = "3"), PERCH_EINVAL, "--weight");
    assert_fails(IMPORT(.source = FOLDER("plain"), .seed = 1), PERCH_EINVAL, "--seed");
}

static void copy_file(const char *from, const char *to)
{
    size_t size;
    const char *content = content_of(from, &size);
    write_bytes(to, content, size);
}

/* The helpers below change the last copy, and return its path. */
static const char *copy;

static const char *in_copy(const char *name)
{
    return text_of("%s/%s", copy, name);
}

static void copy_folder(const char *folder)
{
    static const char *const files[] = {"graph", "node_feat", "edge_feat"};
    static int copies;
    copy = text_of("copy%d", ++copies);
    copy_file(text_of("%s/graph.json", folder), in_copy("graph.json"));
    for (int part = 0; path_exists(text_of("%s/part%d", folder, part)); part++)
        for (size_t i = 0; i < COUNT_OF(files); i++) {
            const char *name = text_of("part%d/%s.dgl", part, files[i]);
            copy_file(text_of("%s/%s", folder, name), in_copy(name));
        }
}

static const char *replace_in(const char *name, const char *old, const char *new)
{
    size_t size;
    const char *content = content_of(in_copy(name), &size);
    const char *found = memmem(content, size, old, strlen(old));
    assert_non_null(found);
    const size_t before = (size_t)(found - content);
    const char *rest = found + strlen(old);
    const size_t after = (size_t)(content + size - rest);
    char *changed = test_memory(size + strlen(new), 1);
    memcpy(stpcpy(mempcpy(changed, content, before), new), rest, after);
    write_bytes(in_copy(name), changed, before + strlen(new) + after);
    return copy;
}

/* Writes the JSON file again without its white space, and with `line_end` after each comma. */
static void reflow_book(const char *start, const char *line_end)
{
    const char *text = start;
    for (const char *c = content_of(in_copy("graph.json"), &(size_t){0}); *c; c++)
        if (*c > ' ')
            text = text_of("%s%c%s", text, *c, *c == ',' ? line_end : "");
    write_text(in_copy("graph.json"), text);
}

static const char *plain_with(const char *old, const char *new)
{
    copy_folder(FOLDER("plain"));
    reflow_book("", "");
    return replace_in("graph.json", old, new);
}

TEST(the_folder_and_its_json_file_are_read_alike)
{
    const char *usual = FINGERPRINT(.source = FOLDER("plain"));
    assert_string_equal(FINGERPRINT(.source = FOLDER("plain/graph.json")), usual);
    copy_folder(FOLDER("plain"));
    reflow_book("\xef\xbb\xbf", "\r\n\t");
    write_text(in_copy("notes.json"), "{\"num_parts\": 3}");
    write_npy(in_copy("orig_nids.npy"), ID_VECTOR(2, 1, 0));
    assert_string_equal(FINGERPRINT(.source = copy), usual);
    assert_string_equal(FINGERPRINT(.source = plain_with("random", "\\ud83d\\udc26")), usual);
    const char *both = "\"part_graph_graphbolt\":\"part0/fused.pt\",\"part_graph\"";
    assert_string_equal(FINGERPRINT(.source = plain_with("\"part_graph\"", both)), usual);

    copy_file(in_copy("graph.json"), in_copy("other.json"));
    assert_fails(IMPORT(.source = copy), PERCH_EINVAL, "graph.json and", "other.json both");
    assert_string_equal(FINGERPRINT(.source = in_copy("other.json")), usual);
}

TEST(a_wrong_json_file_is_refused)
{
    static const struct {
        const char *old;
        const char *new;
        perch_status status;
        const char *message;
    } cases[] = {
        {"\"part_graph\"", "\"part_graph_graphbolt\"", PERCH_EUNSUPPORTED, "use_graphbolt=False"},
        {"part1/graph", "../part1/graph", PERCH_EFORMAT, "may leave the folder"},
        {"part1/graph", "part1/../../graph", PERCH_EFORMAT, "may leave the folder"},
        {"part1/graph", "/part1/graph", PERCH_EFORMAT, "may leave the folder"},
        {"part2/edge_feat", "part3/edge_feat", PERCH_EIO, "needs every part's files"},
        {"\"node_feats\"", "\"feats\"", PERCH_EFORMAT, "part-0 has no node_feats"},
        {"\"part-2\"", "\"part-3\"", PERCH_EINVAL, "part-2"},
        {"\"num_parts\":3", "\"num_parts\":2", PERCH_EFORMAT, "3 ranges, but num_parts is 2"},
        {"\"num_parts\":3", "\"num_parts\":257", PERCH_EINVAL, "256"},
        {"\"num_nodes\":15", "\"num_nodes\":16", PERCH_EFORMAT, "the ranges hold 15"},
        {"\"_N\":[[0,", "\"_N\":[[1,", PERCH_EFORMAT, "starts at 1"},
        {"\"_N\":[[0,", "\"_N\":[[0,0,", PERCH_EINVAL, "[start, end] pairs"},
        {"{\"_N\":0}", "{\"_N\":0,\"user\":0}", PERCH_EFORMAT, "has the same number as '_N'"},
        {"{\"_N\":0}", "{\"_N\":0,\"user\":1}", PERCH_EFORMAT, "the ranges of each type"},
        {"\"_N:_E:_N\":0", "\"_E\":0", PERCH_EUNSUPPORTED, "is not FROM:RELATION:TO"},
        {"\"_N:_E:_N\":0", "\"_N:_E:user\":0", PERCH_EINVAL, "unknown node type 'user'"},
        {"\"node_map\"", "\"nodes\"", PERCH_EFORMAT, "no JSON file with their node_map"},
        {"dgl\"}}", "dgl\"", PERCH_EFORMAT, "graph.json:1: not valid JSON"},
        {"part1/graph", "part2/graph", PERCH_EFORMAT, "part2/graph.dgl"},
        {"part0/graph", "part0/node_feat", PERCH_EFORMAT, "not written by DGL's save_graphs"},
        {"part0/node_feat", "part0/graph", PERCH_EFORMAT, "not written by DGL's save_tensors"},
        {"part0/node_feat", "part0/edge_feat", PERCH_EFORMAT, "one of the graph's node types"},
        {"part0/edge_feat", "part1/edge_feat", PERCH_EFORMAT, "rows, but part 0 owns"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails(IMPORT(.source = plain_with(cases[i].old, cases[i].new)), cases[i].status,
                     cases[i].message);
    assert_fails(IMPORT(.source = write_text("list.json", "[1]")), PERCH_EFORMAT, "no node_map");
    assert_fails(IMPORT(.source = FOLDER("plain/part0/graph.dgl")), PERCH_EINVAL,
                 "whole partition");
}

TEST(parts_must_have_the_same_features)
{
    copy_folder(FOLDER("plain"));
    assert_fails(IMPORT(.source = replace_in("part1/node_feat.dgl", "_N/label", "_N/class")),
                 PERCH_EFORMAT, "part1/node_feat.dgl:_N/class is missing from the parts before");
    copy_folder(FOLDER("plain"));
    copy_file(FOLDER("awkward/part0/edge_feat.dgl"), in_copy("part2/edge_feat.dgl"));
    assert_fails(IMPORT(.source = copy), PERCH_EFORMAT,
                 "part2/edge_feat.dgl lacks _N:_E:_N/weight");
    copy_folder(FOLDER("plain"));
    replace_in("part1/node_feat.dgl", "_N/label", "_N/class");
    replace_in("part1/node_feat.dgl", "\x02\x20\x01", "\x01\x20\x01"); /* float to unsigned */
    assert_fails(IMPORT(.source = replace_in("part1/node_feat.dgl", "_N/class", "_N/label")),
                 PERCH_EFORMAT, "has rows of 3 u32", "has rows of 3 f32");
}

/* Copies `folder`, and sets an entry of one of the arrays of its first graph. */
static const char *with_entry(const char *folder, const char *array, int64_t index, int64_t value)
{
    copy_folder(folder);
    size_t size;
    char *content = content_of(in_copy("part0/graph.dgl"), &size);
    const matrix file = bytes_as_file(content, (int64_t)size);
    dgl_graph graph;
    assert_ok(dgl_parse_graph(&pool, &file, &graph, ERR));
    const matrix *values = same_text(array, "major")    ? &graph.major
                           : same_text(array, "minor")  ? &graph.minor
                           : same_text(array, "places") ? &graph.places
                           : same_text(array, "nodes")  ? arrays_table(&graph.node_data, "_ID")
                                                        : arrays_table(&graph.edge_data, array);
    const size_t bytes = matrix_row_bytes(values);
    index += index < 0 ? values->layout.rows : 0;
    memcpy(content + values->layout.data_offset + (size_t)index * bytes, &value, bytes);
    arena_free(&pool);
    write_bytes(in_copy("part0/graph.dgl"), content, size);
    return copy;
}

TEST(wrong_ids_in_a_part_are_refused)
{
    static const struct {
        const char *folder;
        const char *array;
        int64_t index;
        int64_t value;
        const char *message;
    } cases[] = {
        {FOLDER("plain"), "major", 0, 99, "a node that the part lacks"},
        {FOLDER("plain"), "minor", 0, -1, "a node that the part lacks"},
        {FOLDER("plain"), "minor", 0, 8, "its destination is in part"},
        {FOLDER("plain"), "nodes", 0, 15, "has the node 15"},
        {FOLDER("plain"), "nodes", 0, 14, "of the nodes that"},
        {FOLDER("plain"), "_ID", 1, 0, "owns the edge 0, which is not the next"},
        {FOLDER("typed"), "inner_edge", -1, 1, "which is not the next"},
        {FOLDER("single"), "inner_edge", -1, 0, "lacks the edge 35"},
        {FOLDER("single"), "major", 0, 17, "its source is of the type user"},
        {FOLDER("typed"), "major", 0, 1, "do not rise from 0"},
        {FOLDER("typed"), "major", 1, -1, "do not rise from 0"},
        {FOLDER("typed"), "places", 0, 999, "repeated or out of range"},
        {FOLDER("awkward"), "places", -1, 0, "repeated or out of range"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails(IMPORT(.source = with_entry(cases[i].folder, cases[i].array, cases[i].index,
                                                 cases[i].value)),
                     PERCH_EFORMAT, "part0/graph.dgl", cases[i].message);
    copy_folder(FOLDER("plain"));
    assert_fails(IMPORT(.source = replace_in("part0/graph.dgl", "inner_edge", "outer_edge")),
                 PERCH_EFORMAT, "lacks one inner_edge for each edge");
}

static void assert_within(const matrix *values, const matrix *file)
{
    const uint64_t bytes = size_mul((uint64_t)values->layout.rows, matrix_row_bytes(values));
    assert_true(size_add(values->layout.data_offset, bytes) <= (uint64_t)file->layout.rows);
}

/* Parses a copy that has no byte to spare, so that a sanitizer sees any read beyond it. */
static perch_status parse(const char *content, size_t size, bool is_graph)
{
    char *exact = memcpy(malloc(MAX(size, 1)), content, size);
    const matrix file = bytes_as_file(exact, (int64_t)size);
    dgl_graph graph = {0};
    const perch_status status = is_graph ? dgl_parse_graph(&pool, &file, &graph, ERR)
                                         : dgl_parse_tensors(&pool, &file, &graph.node_data, ERR);
    if (status == PERCH_OK) {
        assert_within(&graph.major, &file);
        assert_within(&graph.minor, &file);
        assert_within(&graph.places, &file);
        for (size_t i = 0; i < graph.node_data.count; i++)
            assert_within(&graph.node_data.items[i].values, &file);
        for (size_t i = 0; i < graph.edge_data.count; i++)
            assert_within(&graph.edge_data.items[i].values, &file);
    }
    arena_free(&pool);
    free(exact);
    return status;
}

TEST(no_cut_or_changed_byte_leads_outside_a_file)
{
    for (int is_graph = 0; is_graph < 2; is_graph++) {
        size_t size;
        char *content = content_of(is_graph ? FOLDER("awkward/part0/graph.dgl")
                                            : FOLDER("typed/part0/node_feat.dgl"),
                                   &size);
        assert_ok(parse(content, size, is_graph));
        assert_fails(parse(content, size + 1, is_graph), PERCH_EFORMAT, "goes on after its end");
        for (size_t at = 0; at < size; at++) {
            assert_fails(parse(content, at, is_graph), PERCH_EFORMAT, "truncated");
            const char kept = content[at];
            for (int change = 1; change < 256; change = 4 * change + 3) {
                content[at] = (char)(kept ^ change);
                assert_int_not_equal(parse(content, size, is_graph), PERCH_ENOMEM);
            }
            content[at] = kept;
        }
    }
}

TEST(older_graph_files_are_read_or_named)
{
    const char *usual = FINGERPRINT(.source = FOLDER("typed"));
    copy_folder(FOLDER("typed"));
    size_t size;
    char *content = content_of(in_copy("part1/graph.dgl"), &size);
    const uint64_t edges_in_csc[] = {UINT64_C(0xDD2E60F0F6B4A127), UINT64_C(1) << 32 | DGL_CSC};
    char *edges = memmem(content, size, edges_in_csc, sizeof edges_in_csc);
    assert_non_null(edges);
    memcpy(edges + sizeof(uint64_t), &(uint64_t){3}, sizeof(uint64_t));
    write_bytes(in_copy("part1/graph.dgl"), content, size);
    assert_string_equal(FINGERPRINT(.source = copy), usual);

    content[sizeof(uint64_t)] = 1;
    assert_fails(parse(content, size, true), PERCH_EUNSUPPORTED, "version 1 of DGL's format");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plain_graph_in_coo_keeps_its_parts_and_ids),
        cmocka_unit_test(a_typed_graph_in_csc_keeps_them_per_type),
        cmocka_unit_test(one_part_makes_a_whole_dataset),
        cmocka_unit_test(features_that_cannot_take_their_usual_names_keep_their_own),
        cmocka_unit_test(options_apply_or_are_refused),
        cmocka_unit_test(the_folder_and_its_json_file_are_read_alike),
        cmocka_unit_test(a_wrong_json_file_is_refused),
        cmocka_unit_test(parts_must_have_the_same_features),
        cmocka_unit_test(wrong_ids_in_a_part_are_refused),
        cmocka_unit_test(no_cut_or_changed_byte_leads_outside_a_file),
        cmocka_unit_test(older_graph_files_are_read_or_named),
    };
    return run_tests_in_scratch(tests);
}
