/* Graphs of several types: schemas, typed OGB, GraphBolt, and splits given as links. */
#include "tests/support/import.h"

#define SCHEMA(text) .source = write_text("shop/schema.yaml", text)

static void write_shop(void)
{
    write_text("shop/users.csv",
               "name,age,tier,joined\nbob,30,gold,1970-01-02\nann,20,free,1970-01-01\n");
    write_text("shop/buys.csv", "when,item,user,stars\n3,700,bob,5\n1,50,ann,2\n2,700,ann,4\n");
    write_text("shop/likes.txt", "50 700\n");
    write_text("shop/first.txt", "bob\n");
    write_npy("shop/prices.npy", vector_of(PERCH_F32, (float[]){9, 8, 7}, 3));
}

TEST(a_schema_names_types_and_their_files)
{
    write_shop();
    assert_ok(
        IMPORT(.undirected = true,
               SCHEMA("nodes:\n"
                      "  user:\n"
                      "    id: name\n"
                      "    features: users.csv\n"
                      "    labels: users.csv:tier\n"
                      "    time: {file: users.csv, column: joined}\n"
                      "    splits: {train: first.txt}\n"
                      "  item:\n"
                      "edges:\n"
                      "  - {from: user, relation: buys, to: item, file: buys.csv, source: user, "
                      "destination: item,\n"
                      "     time: when, columns: [stars], tables: {price: {file: prices.npy}}}\n"
                      "  - {from: item, relation: likes, to: item, file: likes.txt}\n"
                      "  - {from: user, relation: likes, to: item, file: buys.csv, source: 3, "
                      "destination: 2,\n"
                      "     undirected: false}\n")));
    assert_string_equal(originals_as_text("user"), "ann bob");
    assert_string_equal(originals_as_text("item"), "50 700");
    assert_string_equal(values_as_text(NODE_TABLE, "user/x"), "20 30");
    assert_string_equal(values_as_text(NODE_TABLE, "user/y"), "0 1");
    assert_string_equal(values_as_text(NODE_TABLE, "user/time"), "0 86400");
    assert_string_equal(values_as_text(NODE_SPLIT, "user/train"), "1");
    assert_string_equal(lists_as_text("buys"), "0:1|1:0 0:2|");
    assert_string_equal(lists_as_text("rev_buys"), "0:1 1:2|1:0|");
    assert_string_equal(lists_as_text("item__likes__item"), "1:0|0:0|");
    assert_string_equal(lists_as_text("user__likes__item"), "0:1|1:0 0:2|");
    assert_int_equal(imported()->edge_type_count, 4);
    assert_int_equal(imported()->edges[1].reverse_of, 0);
    assert_string_equal(values_as_text(EDGE_TABLE, "buys/time"), "3 1 2");
    assert_string_equal(values_as_text(EDGE_TABLE, "stars"), "5 2 4");
    assert_string_equal(values_as_text(EDGE_TABLE, "price"), "9 8 7");
}

TEST(timed_types_share_their_cuts_and_their_unit)
{
    write_text("shop/early.csv", "0,0,1700000000.000000001\n0,0,1700000000.000000002\n");
    write_text("shop/late.csv", "0,0,1700000001\n0,0,1700000002\n");
    assert_ok(IMPORT(.split = "50/25/25",
                     SCHEMA("nodes: {a: ~}\nedges:\n"
                            "  - {from: a, relation: late, to: a, file: late.csv, time: 3}\n"
                            "  - {from: a, relation: early, to: a, file: early.csv, time: 3}\n")));
    assert_string_equal(values_as_text(EDGE_TABLE, "late/time"),
                        "1700000001000000000 1700000002000000000");
    assert_string_equal(values_as_text(EDGE_SPLIT, "early/train"), "0 1");
    assert_string_equal(values_as_text(EDGE_SPLIT, "late/train"), "");
    assert_string_equal(values_as_text(EDGE_SPLIT, "late/test"), "1");
}

TEST(a_wrong_schema_is_refused_with_its_line)
{
    write_shop();
    assert_fails(IMPORT(SCHEMA("nodes:\n  user:\n    feature: users.csv\n")), PERCH_EINVAL,
                 "schema.yaml:3", "did you mean 'features'?");
    assert_fails(IMPORT(SCHEMA("nodes:\n  user:\n    labels: none.csv\n")), PERCH_EIO,
                 "schema.yaml:3", "shop/none.csv");
    assert_fails(
        IMPORT(SCHEMA(
            "nodes: {item: ~}\nedges:\n- {from: item, relation: r, to: iten, file: likes.txt}\n")),
        PERCH_EINVAL, "schema.yaml:3", "did you mean 'item'?");
    assert_fails(IMPORT(SCHEMA("nodes: {item: {count: 60}}\nedges:\n- {from: item, relation: r, "
                               "to: item, file: likes.txt}\n")),
                 PERCH_ERANGE, "likes.txt:1", "'700'", "schema.yaml:1");
    assert_fails(IMPORT(SCHEMA("nodes: {item: ~}\nedges:\n- {from: item, relation: r, to: item, "
                               "file: likes.txt, weight: {file: prices.npy}}\n")),
                 PERCH_EFORMAT, "prices.npy has 3 rows", "1 edges");
    assert_fails(IMPORT(SCHEMA("nodes: {ghost: ~}\n")), PERCH_EFORMAT, "'ghost'");
    assert_fails(IMPORT(SCHEMA("nodes: {a: {count: 1}}\n"), .nodes = 3), PERCH_EINVAL, "--nodes",
                 "a schema");
}

/* Two authors, three papers, and the same in each layout. */
static const int64_t writes[] = {0, 1, 1, 2, 2, 0};
static const float paper_features[] = {0.5F, 1.5F, 2.5F, 3.5F, 4.5F, 5.5F};

static const char *write_named_files(void)
{
    write_npy("named/author__writes__paper.npy", matrix_of(PERCH_I64, writes, 2, 3));
    write_text("named/paper__cites__paper.csv", "0,1\n");
    write_npy("named/paper_feat.npy", matrix_of(PERCH_F32, paper_features, 3, 2));
    write_text("named/paper_label.csv", "1\n-1\n0\n");
    write_npy("named/paper_train_mask.npy", vector_of(PERCH_BOOL, (bool[]){true, false, false}, 3));
    write_text("named/paper_val_idx.txt", "2\n");
    return "named";
}

static void write_typed_splits(const char *folder)
{
    write_gzip(text_of("%s/split/time/nodetype-has-split.csv.gz", folder),
               "author,paper\nFalse,True\n");
    write_gzip(text_of("%s/split/time/paper/train.csv.gz", folder), "0\n");
    write_gzip(text_of("%s/split/time/paper/valid.csv.gz", folder), "2\n");
}

static const char *write_ogb_csv(void)
{
    write_gzip("csv/raw/num-node-dict.csv.gz", "author,paper\n2,3\n");
    write_gzip("csv/raw/triplet-type-list.csv.gz", "author,writes,paper\npaper,cites,paper\n");
    write_gzip("csv/raw/relations/author___writes___paper/edge.csv.gz", "0,2\n1,2\n1,0\n");
    write_gzip("csv/raw/relations/author___writes___paper/num-edge-list.csv.gz", "3\n");
    write_gzip("csv/raw/relations/paper___cites___paper/edge.csv.gz", "0,1\n");
    write_gzip("csv/raw/node-feat/paper/node-feat.csv.gz", "0.5,1.5\n2.5,3.5\n4.5,5.5\n");
    write_gzip("csv/raw/nodetype-has-label.csv.gz", "author,paper\nFalse,True\n");
    write_gzip("csv/raw/node-label/paper/node-label.csv.gz", "1\nnan\n0\n");
    write_typed_splits("csv");
    return "csv";
}

static void write_archive(const char *path, const char *const *members, const perch_array *arrays)
{
    for (size_t i = 0; members[i]; i++)
        write_npy(text_of("members/%s", members[i]), arrays[i]);
    zip_files(path, "members", members);
}

static const char *write_ogb_binary(void)
{
    const char *const relations[] = {"author___writes___paper.npy", "paper___cites___paper.npy",
                                     NULL};
    const char *const papers[] = {"paper.npy", NULL};
    write_archive("binary/raw/num_nodes_dict.npz",
                  (const char *[]){"author.npy", "paper.npy", NULL},
                  (perch_array[]){ID_VECTOR(2), ID_VECTOR(3)});
    write_archive("binary/raw/num_edges_dict.npz", relations,
                  (perch_array[]){ID_VECTOR(3), ID_VECTOR(1)});
    write_archive(
        "binary/raw/edge_index_dict.npz", relations,
        (perch_array[]){matrix_of(PERCH_I64, writes, 2, 3), matrix_of(PERCH_I64, IDS(0, 1), 2, 1)});
    write_archive("binary/raw/node_feat.npz", papers,
                  (perch_array[]){matrix_of(PERCH_F32, paper_features, 3, 2)});
    write_archive("binary/raw/node-label.npz", papers,
                  (perch_array[]){matrix_of(PERCH_I64, IDS(1, -1, 0), 3, 1)});
    write_typed_splits("binary");
    return "binary";
}

#define BOLT_SET(key, type, name)                                                                  \
    "  " key ": [{type: " type ", data: [{name: seeds, format: numpy, path: " name ".npy},\n"      \
    "    {name: labels, format: numpy, in_memory: true, path: " name "_labels.npy}]}]\n"

#define BOLT_GRAPH                                                                                 \
    "dataset_name: papers\n"                                                                       \
    "graph:\n"                                                                                     \
    "  nodes: [{type: author, num: 2}, {type: paper, num: 3}]\n"                                   \
    "  edges: [{type: 'author:writes:paper', format: numpy, path: writes.npy},\n"                  \
    "          {type: 'paper:cites:paper', format: csv, path: cites.csv}]\n"                       \
    "feature_data: [{domain: node, type: paper, name: feat, format: numpy, path: feat.npy}]\n"     \
    "tasks:\n"                                                                                     \
    "- name: venues\n" BOLT_SET("train_set", "paper", "train")                                     \
        BOLT_SET("validation_set", "paper", "valid")

static const char *write_graphbolt(const char *metadata)
{
    write_text("bolt/metadata.yaml", metadata);
    write_npy("bolt/writes.npy", matrix_of(PERCH_I64, writes, 2, 3));
    write_text("bolt/cites.csv", "0,1\n");
    write_npy("bolt/feat.npy", matrix_of(PERCH_F32, paper_features, 3, 2));
    write_npy("bolt/train.npy", ID_VECTOR(0));
    write_npy("bolt/train_labels.npy", vector_of(PERCH_U8, (uint8_t[]){1}, 1));
    write_npy("bolt/valid.npy", ID_VECTOR(2));
    write_npy("bolt/valid_labels.npy", ID_VECTOR(0));
    return "bolt";
}

TEST(every_layout_of_a_typed_graph_gives_one_dataset)
{
    const char *named = FINGERPRINT(.source = write_named_files());
    assert_string_equal(lists_as_text("writes"), "1:2||0:0 1:1|");
    assert_string_equal(values_as_text(NODE_TABLE, "paper/y"), "1 -1 0");
    assert_string_equal(values_as_text(NODE_SPLIT, "paper/valid"), "2");
    assert_string_equal(FINGERPRINT(.source = write_ogb_csv()), named);
    assert_string_equal(FINGERPRINT(.source = write_ogb_binary(), .split = "time"), named);
    assert_string_equal(FINGERPRINT(.source = write_graphbolt(BOLT_GRAPH)), named);

    write_text("named/paper__rev_writes__author.csv", "2,0\n");
    assert_ok(IMPORT(.source = "named", .undirected = true));
    assert_int_equal(imported()->edge_type_count, 3);
}

TEST(a_damaged_typed_folder_is_refused)
{
    write_gzip(text_of("%s/raw/relations/paper___cites___paper/edge.csv.gz", write_ogb_csv()),
               "0,3\n");
    assert_fails(IMPORT(.source = "csv"), PERCH_ERANGE, "cites___paper/edge.csv.gz",
                 "3 nodes of type paper");
    write_gzip(text_of("%s/raw/triplet-type-list.csv.gz", write_ogb_csv()), "paper,has,paper\n");
    assert_fails(IMPORT(.source = "csv"), PERCH_EFORMAT, "lacks the edges of paper___has___paper");
    write_text(text_of("%s/split/time/train.pt", write_ogb_csv()), "");
    assert_fails(IMPORT(.source = "csv"), PERCH_EUNSUPPORTED, "train.pt", "pickle", "--split none");

    write_npy(text_of("%s/valid.npy", write_graphbolt(BOLT_GRAPH)), ID_VECTOR(3));
    assert_fails(IMPORT(.source = "bolt"), PERCH_ERANGE, "bolt/valid.npy", "is 3");
    assert_fails(
        IMPORT(.source = write_graphbolt("graph: {nodes: [{num: 2}]}\nfeature_data:\n"
                                         "- {domain: node, name: x, format: torch, path: x.pt}\n")),
        PERCH_EUNSUPPORTED, "metadata.yaml:3", "x.pt", "numpy.save");
}

TEST(a_graphbolt_link_task_becomes_splits_of_edges)
{
    write_graphbolt(BOLT_GRAPH
                    "- name: links\n" BOLT_SET("train_set", "'author:writes:paper'", "known")
                        BOLT_SET("test_set", "'author:writes:paper'", "held"));
    write_npy("bolt/known.npy", matrix_of(PERCH_I64, IDS(1, 0, 0, 2), 2, 2));
    write_npy("bolt/known_labels.npy", ID_VECTOR(1, 1));
    write_npy("bolt/held.npy", matrix_of(PERCH_I64, IDS(0, 1, 1, 2, 0, 0), 3, 2));
    write_npy("bolt/held_labels.npy", vector_of(PERCH_F32, (float[]){1, 1, 0}, 3));
    assert_fails(IMPORT(.source = "bolt"), PERCH_EINVAL, "--split", "venues, links");
    assert_ok(IMPORT(.source = "bolt", .split = "links", .undirected = true));
    assert_contains(recorded(), "1 negative links are left out", "1 links of the splits are not");
    assert_string_equal(values_as_text(EDGE_SPLIT, "writes/train"), "2 0");
    assert_string_equal(values_as_text(EDGE_SPLIT, "writes/test"), "3 1");
    assert_string_equal(lists_as_text("writes"), "1:2||0:0 1:1|");
    assert_string_equal(lists_as_text("rev_writes"), "2:0|2:1 0:2|");
}

TEST(an_ogb_link_dataset_needs_its_splits_saved_without_pickle)
{
    write_gzip("link/raw/edge.csv.gz", "0,1\n1,2\n");
    write_gzip("link/raw/edge_year.csv.gz", "2001\n2002\n");
    write_gzip("link/raw/num-node-list.csv.gz", "3\n");
    write_text("link/split/time/train.pt", "");
    assert_fails(IMPORT(.source = "link"), PERCH_EUNSUPPORTED, "train.pt", "numpy.savez");
    assert_ok(IMPORT(.source = "link", .split = "none"));

    const char *const keys[] = {"edge.npy", "year.npy", NULL};
    write_archive(
        "link/split/time/train.npz", keys,
        (perch_array[]){matrix_of(PERCH_I64, IDS(0, 1, 1, 2), 2, 2), ID_VECTOR(2001, 2002)});
    write_archive("link/split/time/valid.npz", keys,
                  (perch_array[]){matrix_of(PERCH_I64, IDS(0, 1), 1, 2), ID_VECTOR(2003)});
    write_archive("link/split/time/test.npz",
                  (const char *[]){"source_node.npy", "target_node.npy", "year.npy", NULL},
                  (perch_array[]){ID_VECTOR(2), ID_VECTOR(0), ID_VECTOR(2004)});
    assert_ok(IMPORT(.source = "link"));
    assert_string_equal(lists_as_text(NULL), "|0:0|1:1|");
    assert_string_equal(values_as_text(EDGE_TABLE, "edge_year"), "2001 2002 2003 2004");
    assert_string_equal(values_as_text(EDGE_SPLIT, "train"), "0 1");
    assert_string_equal(values_as_text(EDGE_SPLIT, "valid"), "2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_schema_names_types_and_their_files),
        cmocka_unit_test(timed_types_share_their_cuts_and_their_unit),
        cmocka_unit_test(a_wrong_schema_is_refused_with_its_line),
        cmocka_unit_test(every_layout_of_a_typed_graph_gives_one_dataset),
        cmocka_unit_test(a_damaged_typed_folder_is_refused),
        cmocka_unit_test(a_graphbolt_link_task_becomes_splits_of_edges),
        cmocka_unit_test(an_ogb_link_dataset_needs_its_splits_saved_without_pickle),
    };
    return run_tests_in_scratch(tests);
}
