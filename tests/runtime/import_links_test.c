/* Link benchmarks in the layouts of OGB and GraphBolt: which edges their graphs have, which links
 * stay out of them, and what the links' labels mean. */
#include "tests/support/import.h"

#include <math.h>

#define PAIRS(...) matrix_of(PERCH_I64, IDS(__VA_ARGS__), COUNT_OF(IDS(__VA_ARGS__)) / 2, 2)
#define REALS(...)                                                                                 \
    vector_of(PERCH_F32, (const float[]){__VA_ARGS__}, COUNT_OF(((const float[]){__VA_ARGS__})))

static const char *write_ogb(const char *folder, int nodes, const char *edges, const char *mark)
{
    write_gzip(text_of("%s/raw/edge.csv.gz", folder), edges);
    write_gzip(text_of("%s/raw/num-node-list.csv.gz", folder), text_of("%d\n", nodes));
    write_gzip(text_of("%s/split/%s/train.csv.gz", folder, mark), "0\n");
    return folder;
}

#define PATH_ONE_WAY "|0:0 2:1||"
#define PATH_BOTH_WAYS "1:0|0:0 2:1|1:1|"

TEST(ogb_graphs_get_the_reverses_that_its_loader_adds)
{
    static const char *const schemes[] = {"sales_ranking", "species", "throughput", "target"};
    for (size_t i = 0; i < COUNT_OF(schemes); i++) {
        const char *folder = write_ogb(text_of("renamed%zu", i), 3, "0,1\n2,1\n", schemes[i]);
        const char *usual = FINGERPRINT(.source = folder);
        assert_string_equal(lists_as_text(NULL), PATH_BOTH_WAYS);
        assert_string_equal(FINGERPRINT(.source = folder, .undirected = true), usual);
        assert_ok(IMPORT(.source = folder, .split = "none"));
        assert_string_equal(lists_as_text(NULL), PATH_BOTH_WAYS);
    }
    assert_ok(IMPORT(.source = "renamed0", .directed = true));
    assert_string_equal(lists_as_text(NULL), PATH_ONE_WAY);
    assert_ok(IMPORT(.source = write_ogb("ogbn_products/.", 3, "0,1\n2,1\n", "mine")));
    assert_string_equal(lists_as_text(NULL), PATH_BOTH_WAYS);
    assert_ok(IMPORT(.source = write_ogb("ogbn_arxiv", 3, "0,1\n2,1\n", "time")));
    assert_string_equal(lists_as_text(NULL), PATH_ONE_WAY);
    assert_fails(IMPORT(.source = "renamed0", .directed = true, .undirected = true), PERCH_EINVAL,
                 "contradicts");
}

TEST(an_unknown_ogb_graph_that_may_be_undirected_is_refused)
{
    const char *rising = "";
    for (int i = 0; i < 30; i++)
        rising = text_of("%s%d,%d\n", rising, i, i + 1);
    assert_fails(IMPORT(.source = write_ogb("chain", 31, rising, "public")), PERCH_EFORMAT,
                 "chain/raw/edge.csv.gz", "--undirected", "--directed");
    assert_ok(IMPORT(.source = "chain", .undirected = true));
    assert_int_equal(imported()->edges[0].count, 60);
    assert_ok(IMPORT(.source = "chain", .directed = true));
    assert_int_equal(imported()->edges[0].count, 30);
    assert_ok(IMPORT(.source = write_ogb("ring", 31, text_of("%s30,0\n", rising), "public")));
    assert_int_equal(imported()->edges[0].count, 31);
    assert_fails(IMPORT(.source = write_ogb("drugs", 4267, "0,1\n", "mine")), PERCH_EFORMAT,
                 "ogbl-ddi", "--undirected");
}

static void write_dated_links(const char *split, perch_array pairs, perch_array years)
{
    write_npy("members/edge.npy", pairs);
    write_npy("members/year.npy", years);
    zip_files(text_of("papers/split/time/%s.npz", split), "members",
              (const char *[]){"edge.npy", "year.npy", NULL});
}

/* As ogbl-collab. 0 and 1 write together again in `valid`, and so do 2 and 1, whose earlier paper
 * is no training link. */
static const char *import_collaborations(void)
{
    write_gzip("papers/raw/edge.csv.gz", "0,1\n1,0\n2,1\n3,4\n");
    write_gzip("papers/raw/edge_year.csv.gz", "2001\n2002\n2003\n2004\n");
    write_gzip("papers/raw/edge_weight.csv.gz", "1.5\n1\n1\n1\n");
    write_gzip("papers/raw/num-node-list.csv.gz", "5\n");
    write_dated_links("train", PAIRS(0, 1, 1, 0, 4, 3), ID_VECTOR(2001, 2002, 2004));
    write_dated_links("valid", PAIRS(2, 1, 0, 1), ID_VECTOR(2018, 2018));
    write_dated_links("test", PAIRS(4, 0, 2, 3), ID_VECTOR(2019, 2019));
    assert_ok(IMPORT(.source = "papers"));
    return text_of("%s", imported_path());
}

TEST(links_that_a_graph_lacks_get_ids_and_rows_but_no_entries)
{
    import_collaborations();
    assert_string_equal(lists_as_text(NULL), "1:0 1:1|0:0 0:1 2:2|1:2|4:3|3:3|");
    assert_string_equal(values_as_text(EDGE_SPLIT, "train"), "0 1 3");
    assert_string_equal(values_as_text(EDGE_SPLIT, "valid"), "4 5");
    assert_string_equal(values_as_text(EDGE_SPLIT, "test"), "6 7");
    assert_string_equal(values_as_text(EDGE_TABLE, "edge_year"),
                        "2001 2002 2003 2004 2018 2018 2019 2019");
    assert_true(
        isnan(dtype_real_at(PERCH_F64, imported_array(EDGE_TABLE, "edge_weight")->view.data, 4)));
    assert_near(number_in(imported_report(), "edges"), 8, 0);
    assert_near(number_in(imported_report(), "edge_types.0.withheld"), 4, 0);
    assert_near(number_in(imported_report(), "edge_types.0.added_reverses"), 4, 0);
}

static perch_batch *first_batch(const char *dataset, const char *loader)
{
    perch_runtime *runtime = open_job(
        text_of("dataset: %s\nloader: {fanout: [-1], shuffle: false, edge_ids: true, %s}\n",
                dataset, loader),
        NULL);
    perch_loader *batches;
    perch_batch *batch;
    assert_ok(perch_loader_open(runtime, NULL, &batches, ERR));
    assert_ok(perch_loader_next(batches, &batch, ERR));
    perch_loader_close(batches);
    perch_close(runtime);
    return batch;
}

/* "source>destination" for each column of edge_index or edge_label_index. */
static const char *pairs_as_text(const perch_batch *batch, const char *name)
{
    const int64_t count = perch_batch_array(batch, NULL, name)->shape[1];
    const int64_t *nodes = ids_of(batch, "n_id");
    const int64_t *local = ids_of(batch, name);
    const char *text = "";
    for (int64_t i = 0; i < count; i++)
        text = text_of("%s%s%d>%d", text, i ? " " : "", (int)nodes[local[i]],
                       (int)nodes[local[count + i]]);
    return text;
}

static const char *in_parts(const char *dataset)
{
    const char *output = text_of("%s-parts", dataset);
    char *text;
    assert_ok(perch_partition(
        &(perch_partition_options){sizeof(perch_partition_options), dataset, output, 2, "stream"},
        NULL, &text, ERR));
    perch_free(text);
    assert_ok(perch_verify(output, NULL, &text, ERR));
    assert_near(number_in(parsed(text), "edge_types.0.withheld"), 4, 0);
    return output;
}

TEST(withheld_links_are_roots_but_are_never_sampled)
{
    const char *whole = import_collaborations();
    const char *const datasets[] = {whole, in_parts(whole)};
    for (size_t i = 0; i < COUNT_OF(datasets); i++) {
        perch_batch *batch = first_batch(datasets[i], "roots: all");
        assert_string_equal(pairs_as_text(batch, "edge_index"), "1>0 1>0 0>1 0>1 2>1 1>2 4>3 3>4");
        perch_batch_release(batch, NULL);

        batch = first_batch(datasets[i], "links: test, link_labels: edge_year");
        assert_string_equal(pairs_as_text(batch, "edge_label_index"), "4>0 2>3");
        assert_near(((const float *)perch_batch_array(batch, NULL, "edge_label")->data)[1], 2019,
                    0);
        perch_batch_release(batch, NULL);

        batch = first_batch(datasets[i], "links: valid, exclude_links: false");
        assert_string_equal(pairs_as_text(batch, "edge_index"), "1>0 1>0 0>1 0>1 2>1 1>2");
        perch_batch_release(batch, NULL);

        batch = first_batch(datasets[i], "links: train, negatives: 30, strict_negatives: true");
        const char *drawn = pairs_as_text(batch, "edge_label_index");
        assert_true(strstr(drawn, "0>2") && strstr(drawn, "4>1"));
        assert_false(strstr(drawn, "4>0") || strstr(drawn, "0>4") || strstr(drawn, "2>3"));
        perch_batch_release(batch, NULL);
    }
}

#define BOLT_SET(key, name, more)                                                                  \
    "  " key ": [{data: [{name: seeds, format: numpy, path: " name ".npy}" more "]}]\n"
#define BOLT_DATA(name, file) ", {name: " name ", format: numpy, path: " file ".npy}"
#define BOLT(train, test)                                                                          \
    "graph: {nodes: [{num: 5}], edges: [{format: csv, path: edges.csv}]}\n"                        \
    "tasks:\n- name: links\n" BOLT_SET("train_set", "train", train)                                \
        BOLT_SET("test_set", "test", test)
#define LABELLED BOLT(BOLT_DATA("labels", "known"), BOLT_DATA("labels", "held"))

static const char *write_bolt(const char *metadata, const char *edges, perch_array train,
                              perch_array test)
{
    write_text("bolt/metadata.yaml", metadata);
    write_text("bolt/edges.csv", edges);
    write_npy("bolt/train.npy", train);
    write_npy("bolt/test.npy", test);
    return "bolt";
}

TEST(a_graphbolt_link_is_an_edge_of_the_graph_unless_that_is_history)
{
    const char *both_ways = "0,1\n1,0\n2,3\n3,2\n";
    assert_ok(IMPORT(.source = write_bolt(BOLT("", ""), both_ways, PAIRS(0, 1), PAIRS(3, 2))));
    assert_string_equal(values_as_text(EDGE_SPLIT, "test"), "3");
    assert_int_equal(imported()->edges[0].withheld_count, 0);
    perch_batch *batch = first_batch(imported_path(), "links: test, exclude_links: false");
    assert_string_equal(pairs_as_text(batch, "edge_index"), "");
    perch_batch_release(batch, NULL);

    write_bolt(BOLT("", ""), both_ways, PAIRS(0, 1, 2, 3), PAIRS(1, 0, 0, 4));
    assert_ok(IMPORT(.source = "bolt"));
    assert_string_equal(values_as_text(EDGE_SPLIT, "test"), "4 5");
    assert_string_equal(lists_as_text(NULL), "1:1|0:0|3:3|2:2||");

    write_bolt(BOLT("", ""), "0,1\n2,3\n", PAIRS(1, 0), PAIRS(3, 2));
    assert_ok(IMPORT(.source = "bolt", .undirected = true));
    assert_string_equal(values_as_text(EDGE_SPLIT, "test"), "1");
}

#define TIMES "feature_data: [{domain: edge, name: time, format: numpy, path: times.npy}]\n"

TEST(a_withheld_link_needs_a_time_where_edges_have_one)
{
    write_npy("bolt/times.npy", ID_VECTOR(10, 20));
    write_npy("bolt/later.npy", ID_VECTOR(30));
    write_bolt(TIMES BOLT("", ""), "0,1\n2,3\n", PAIRS(0, 1), PAIRS(1, 2));
    assert_fails(IMPORT(.source = "bolt"), PERCH_EFORMAT, "times.npy has no times for 1 links");
    write_text("bolt/metadata.yaml", TIMES BOLT("", BOLT_DATA("time", "later")));
    assert_ok(IMPORT(.source = "bolt"));
    assert_string_equal(values_as_text(EDGE_TABLE, "time"), "10 20 30");
}

TEST(two_edges_are_refused_unless_something_says_how_they_lie)
{
    write_npy("square/edges.npy", PAIRS(0, 1, 2, 0));
    assert_fails(IMPORT(.source = "square"), PERCH_EFORMAT, "2 by 2", "edge_index.npy");
    write_text("square/metadata.yaml",
               "graph: {nodes: [{num: 3}], edges: [{format: numpy, path: edges.npy}]}\n");
    assert_ok(IMPORT(.source = "square"));
    assert_string_equal(lists_as_text(NULL), "1:1||0:0|");
}

/* The graph has the first two of four training links, and perhaps the others. */
static const char *write_labelled(const char *metadata, bool has_all, perch_array known,
                                  perch_array held)
{
    write_npy("bolt/known.npy", known);
    write_npy("bolt/held.npy", held);
    return write_bolt(metadata, has_all ? "1,2\n0,1\n2,3\n3,4\n" : "1,2\n0,1\n",
                      PAIRS(0, 1, 1, 2, 2, 3, 3, 4), PAIRS(4, 0, 0, 2));
}

TEST(ratings_and_classes_of_links_are_kept)
{
    write_labelled(LABELLED, true, REALS(4.5F, 0, 3, 1), REALS(0, 2.5F));
    assert_ok(IMPORT(.source = "bolt"));
    assert_string_equal(values_as_text(EDGE_TABLE, "labels"), "0 4.5 3 1 0 2.5");
    assert_string_equal(values_as_text(EDGE_SPLIT, "test"), "4 5");
    assert_ok(IMPORT(.source = "bolt", .split = "none"));
    assert_string_equal(values_as_text(EDGE_TABLE, "labels"), "0 4.5 3 1");

    write_labelled(LABELLED, true, ID_VECTOR(1, 0, 0, 1), ID_VECTOR(0, 1));
    assert_ok(IMPORT(.source = "bolt"));
    assert_string_equal(values_as_text(EDGE_TABLE, "labels"), "0 1 0 1 0 1");
    assert_string_equal(text_in(imported_report(), "tables.edge/labels.dtype"), "i64");

    write_labelled(BOLT(BOLT_DATA("labels", "known"), ""), true,
                   vector_of(PERCH_U8, (uint8_t[]){2, 0, 1, 2}, 4), ID_VECTOR(0));
    assert_ok(IMPORT(.source = "bolt"));
    assert_string_equal(values_as_text(EDGE_TABLE, "labels"), "0 2 1 2 -nan -nan");
}

TEST(zero_is_a_negative_only_where_nothing_else_fits)
{
    write_labelled(LABELLED, false, ID_VECTOR(1, 1, 0, 0), ID_VECTOR(0, 1));
    assert_ok(IMPORT(.source = "bolt"));
    assert_string_equal(values_as_text(EDGE_SPLIT, "train"), "1 0");
    assert_string_equal(values_as_text(EDGE_SPLIT, "test"), "2");
    assert_int_equal(imported()->edges[0].tables.count, 0);

    write_labelled(LABELLED, false, REALS(5, 3, 0, 0), REALS(0, 4));
    assert_fails(IMPORT(.source = "bolt"), PERCH_EFORMAT, "known.npy", "--zero-label negative",
                 "--zero-label value");
    assert_ok(IMPORT(.source = "bolt", .zero_label = "value"));
    assert_string_equal(values_as_text(EDGE_TABLE, "labels"), "3 5 0 0 0 4");
    assert_ok(IMPORT(.source = "bolt", .zero_label = "negative"));
    assert_string_equal(values_as_text(EDGE_TABLE, "labels"), "3 5 4");
    write_text("bolt/metadata.yaml",
               BOLT(BOLT_DATA("labels", "known"),
                    BOLT_DATA("labels", "held") BOLT_DATA("indexes", "queries")));
    assert_ok(IMPORT(.source = "bolt"));
    assert_string_equal(values_as_text(EDGE_TABLE, "labels"), "3 5 4");

    write_labelled(LABELLED, false, ID_VECTOR(1, 1, 1, 0), ID_VECTOR(0, 1));
    write_text("bolt/edges.csv", "4,4\n");
    assert_fails(IMPORT(.source = "bolt"), PERCH_EFORMAT, "--zero-label");
    assert_fails(IMPORT(.source = "bolt", .zero_label = "class"), PERCH_EINVAL, "negative, value");
    write_text("bolt/metadata.yaml", BOLT("", ""));
    assert_fails(IMPORT(.source = "bolt", .zero_label = "value"), PERCH_EINVAL, "does not apply");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ogb_graphs_get_the_reverses_that_its_loader_adds),
        cmocka_unit_test(an_unknown_ogb_graph_that_may_be_undirected_is_refused),
        cmocka_unit_test(links_that_a_graph_lacks_get_ids_and_rows_but_no_entries),
        cmocka_unit_test(withheld_links_are_roots_but_are_never_sampled),
        cmocka_unit_test(a_graphbolt_link_is_an_edge_of_the_graph_unless_that_is_history),
        cmocka_unit_test(a_withheld_link_needs_a_time_where_edges_have_one),
        cmocka_unit_test(two_edges_are_refused_unless_something_says_how_they_lie),
        cmocka_unit_test(ratings_and_classes_of_links_are_kept),
        cmocka_unit_test(zero_is_a_negative_only_where_nothing_else_fits),
    };
    return run_tests_in_scratch(tests);
}
