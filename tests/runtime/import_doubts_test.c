/* Files that could be read in two ways: the evidence decides, or the user is asked. */
#include "tests/support/import.h"

#include "base/mix.h"

#include <math.h>
#include <stdio.h>

#define EDGES(text) .edges = write_text("edges.csv", text)
#define FEATURES(text) .features = write_text("features.csv", text)
#define LABELS(text) .labels = write_text("labels.csv", text)
#define RING EDGES("4,0\n0,1\n1,2\n2,3\n3,4\n")

TEST(text_ids_are_told_from_what_surrounds_them)
{
    const char *clean = FINGERPRINT(EDGES("u1,u2\nu2,u3\nu3,u1\n"));
    const char *const files[] = {
        "u1,\tu2\nu2,\tu3\nu3,\tu1\n",
        "u1,\xc2\xa0u2\nu2\xc2\xa0,u3\n\xef\xbb\xbf\"u3\",u1\n",
        "node1,node2\nu1,u2\nu2,u3\nu3,u1\n",
        "protein1,protein2\nu1,u2\nu2,u3\nu3,u1\n",
        "Friends, exported Monday\nsource,target\nu1,u2\nu2,u3\nu3,u1\n",
        "source,target,tags\nu1,u2,a;b\nu2,u3,c;d\nu3,u1,a;c\n",
        "Target Node,sourceId\nu2,u1\nu3,u2\nu1,u3\n",
        ":END_ID,:START_ID\nu2,u1\nu3,u2\nu1,u3\n",
        ",Unnamed: 0,a,b\n0,0,u1,u2\n1,1,u2,u3\n2,2,u3,u1\n",
        "| src | dst |\n|:---|---|\n| u1 | u2 |\n| u2 | u3 |\n| u3 | u1 |\n",
    };
    for (size_t i = 0; i < COUNT_OF(files); i++)
        assert_string_equal(FINGERPRINT(EDGES(files[i])), clean);

    assert_ok(IMPORT(EDGES("u1,u2\nu3,u4\n")));
    assert_string_equal(originals_as_text(NULL), "u1 u2 u3 u4");
    assert_ok(IMPORT(EDGES("head,relation,tail\narm,in,body\nhead,in,body\n")));
    assert_string_equal(originals_as_text(NULL), "arm body head");
    assert_fails(IMPORT(EDGES("src,dst\nann,bob\nsrc,dst\nbob,cy\n")), PERCH_EFORMAT,
                 ":3: the row repeats the header");
    assert_fails(IMPORT(EDGES("u1,u2,a;b\nu2,u3,c;d\nu3,u1,a;b\n")), PERCH_EFORMAT,
                 "at the semicolons or at the commas");
    assert_ok(IMPORT(EDGES("Ng, A;Li, B\nLi, B;Ng, A\n")));
    assert_string_equal(originals_as_text(NULL), "Li, B Ng, A");
}

TEST(a_point_or_a_comma_in_doubt_is_named)
{
    assert_fails(IMPORT(EDGES("1;2;950\n2;3;1.200\n"), .weight = "3"), PERCH_EFORMAT,
                 ":2:", "thousands");
    assert_ok(IMPORT(EDGES("1;2;0.5\n2;3;1.200\n"), .weight = "3"));
    assert_fails(IMPORT(RING, FEATURES("0,5\n0,25\n0,75\n0,5\n0,125\n")), PERCH_EFORMAT,
                 "one with decimal commas");
}

TEST(an_index_is_not_mistaken_for_the_ids_beside_it)
{
    assert_ok(IMPORT(RING, LABELS(",user_id,label\n0,4,7\n1,3,7\n2,2,8\n3,1,8\n4,0,9\n")));
    assert_string_equal(values_as_text(NODE_TABLE, "y"), "9 8 8 7 7");
    assert_fails(IMPORT(RING, FEATURES(",user,a\n0,4,1\n1,3,1\n2,2,2\n3,1,2\n4,0,3\n")),
                 PERCH_EFORMAT, "column 2 (user)", "--id");
    assert_ok(IMPORT(RING, .features = "features.csv", .id_column = "user"));
    assert_string_equal(values_as_text(NODE_TABLE, "x"), "3 2 2 1 1");

    write_text("folds/train.csv", ",paper\n0,3\n1,2\n");
    write_text("folds/test.csv", ",0\n0,4\n1,2\n");
    assert_ok(IMPORT(RING, .split = "folds"));
    assert_string_equal(values_as_text(NODE_SPLIT, "train"), "3 2");
    assert_string_equal(values_as_text(NODE_SPLIT, "test"), "4 2");
    assert_contains(recorded(), "1 ids that another split has too");
    write_text("folds/train.csv", "1,2,3\n");
    assert_fails(IMPORT(RING, .split = "folds"), PERCH_EFORMAT, "give each id a line");
}

TEST(a_row_too_many_or_too_few_does_not_move_the_others_unseen)
{
    assert_fails(IMPORT(RING, LABELS("0\n1\n1\n0\n2\n2\n")), PERCH_EFORMAT, "more rows",
                 "--node-header");
    assert_ok(IMPORT(RING, .labels = "labels.csv", .node_header = "yes"));
    assert_string_equal(values_as_text(NODE_TABLE, "y"), "1 1 0 2 2");
    assert_ok(IMPORT(RING, .labels = "labels.csv", .node_header = "no"));
    assert_string_equal(values_as_text(NODE_TABLE, "y"), "0 1 1 0 2 2");
    assert_ok(IMPORT(RING, LABELS("0\n1\n1\n0\n2\n\n")));
    assert_fails(IMPORT(RING, LABELS("0\n1\n1\n0\n2\n2\n1\n1\n")), PERCH_EFORMAT, "more rows");
    assert_fails(IMPORT(EDGES("7,8\n8,9\n"), LABELS("0,1\n7,1\n8,0\n9,1\n")), PERCH_EFORMAT,
                 "header that pandas gives");

    assert_fails(IMPORT(RING, LABELS("label\n1\n\n1\n0\n2\n2\n")), PERCH_EFORMAT,
                 "labels.csv:3:", "write NA");
    assert_ok(IMPORT(RING, .labels = "labels.csv", FEATURES("0.5\n1\n2\n3\n4\n")));
    assert_fails(IMPORT(RING, LABELS("label\n\n1\n1\n0\n2\n2\n")), PERCH_EFORMAT, "labels.csv:2:");
    assert_ok(IMPORT(RING, LABELS("label\r\r\n1\r\r\n1\r\r\n0\r\r\n2\r\r\n2\r\r\n")));
    assert_string_equal(values_as_text(NODE_TABLE, "y"), "1 1 0 2 2");
    assert_fails(IMPORT(RING, .split = "none", .node_header = "yes"), PERCH_EINVAL,
                 "does not apply");
}

TEST(a_date_between_blanks_keeps_its_half_of_the_day_and_its_zone)
{
    assert_ok(IMPORT(.edges = write_text("e.txt", "1 2 1970-01-01 2:00 PM\n"
                                                  "2 3 1970-01-01 02:00 +0100\n"
                                                  "3 1 1970-01-01 02:00 -10\n"),
                     .time = "3"));
    assert_string_equal(values_as_text(EDGE_TABLE, "time"), "50400 3600 7200");
}

TEST(arrays_of_the_usual_splits_go_by_many_names)
{
    const char *const names[] = {"Validation_Mask", "mask_val", "val", "dev_masks", "idx_valid"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *folder = text_of("arrays-%zu", i);
        write_npy(text_of("%s/y.npy", folder), vector_of(PERCH_F32, (float[]){-1, NAN, 1}, 3));
        write_npy(text_of("%s/%s.npy", folder, names[i]),
                  vector_of(PERCH_BOOL, (bool[]){false, true, true}, 3));
        assert_ok(IMPORT(.source = folder));
        assert_string_equal(values_as_text(NODE_SPLIT, "valid"), "1 2");
        assert_string_equal(values_as_text(NODE_TABLE, "y"), "-1 -1 1");
    }
}

static int64_t edges_within(const char *dataset, const char *window)
{
    perch_runtime *runtime =
        open_job(text_of("{dataset: %s, loader: {time: time, root_time: 1700000030000000000, "
                         "fanout: [-1], time_window: %s}}",
                         dataset, window),
                 NULL);
    perch_batch *batch = sample_roots(runtime, ID_VECTOR(0), (perch_key){0});
    const int64_t edges = perch_batch_array(batch, NULL, "edge_index")->shape[1];
    perch_batch_release(batch, NULL);
    perch_close(runtime);
    return edges;
}

TEST(a_duration_means_the_same_once_times_have_become_nanoseconds)
{
    assert_ok(IMPORT(EDGES("1,0,1700000000.000000001\n2,0,1700000000.000000002\n3,0,1700000020\n"),
                     .time = "3", .split = "none"));
    assert_string_equal(text_in(imported_report(), "tables.edge/time.unit"), "ns");
    const perch_partition_options options = {sizeof options, imported_path(), "parts", 2, "stream"};
    char *report;
    assert_ok(perch_partition(&options, NULL, &report, ERR));
    perch_free(report);
    const char *const datasets[] = {imported_path(), "parts"};
    for (size_t i = 0; i < COUNT_OF(datasets); i++) {
        assert_int_equal(edges_within(datasets[i], "1d"), 3);
        assert_int_equal(edges_within(datasets[i], "15s"), 1);
        assert_int_equal(edges_within(datasets[i], "15"), 0);
    }
}

TEST(the_ends_are_found_by_their_names)
{
    const char *clean = FINGERPRINT(EDGES("1,2\n2,3\n3,1\n1,3\n"));
    assert_string_equal(
        FINGERPRINT(
            EDGES("home,away,start_minute,end_minute\n1,2,0,9\n2,3,5,8\n3,1,0,7\n1,3,2,9\n")),
        clean);
    const char *const between[] = {"subject,relation,object", "head_id,rel,tail_id",
                                   "entity1,predicate,entity2", "a,weight,b"};
    for (size_t i = 0; i < COUNT_OF(between); i++)
        assert_string_equal(
            FINGERPRINT(EDGES(text_of("%s\n1,0,2\n2,0,3\n3,1,1\n1,1,3\n", between[i]))), clean);
    const char *const after[] = {"~id,~from,~to",
                                 "rid,town_a,town_b",
                                 "id,follower,followee",
                                 "edge_id,u,v",
                                 "hash,fromUser,toUser",
                                 "subject,from,to",
                                 "n,:START_ID(Town),:END_ID(Town)"};
    for (size_t i = 0; i < COUNT_OF(after); i++)
        assert_string_equal(
            FINGERPRINT(EDGES(text_of("%s\n7,1,2\n8,2,3\n9,3,1\n10,1,3\n", after[i]))), clean);
    assert_string_equal(FINGERPRINT(EDGES("to_user,from_user\n2,1\n3,2\n1,3\n3,1\n")), clean);

    write_text("typed/user__buys__item.csv", "order,itemId,user_id\n1,50,7\n2,60,7\n");
    assert_ok(IMPORT(.source = "typed"));
    assert_string_equal(originals_as_text("user"), "7");
    assert_string_equal(originals_as_text("item"), "50 60");
}

static int64_t nodes_of(const char *type)
{
    int64_t count;
    assert_ok(perch_dataset_node_count(imported(), type, &count, ERR));
    return count;
}

/* Edges drawn from two ranges of ids from 1, with a third column of small numbers. */
static const char *random_pairs(const char *header, int sources, int destinations, bool with_loops)
{
    FILE *file = fopen("pairs.tsv", "w");
    fputs(header, file);
    for (uint64_t i = 0; i < 2000; i++) {
        const int source = 1 + (int)(mix(1, i) % (uint64_t)sources);
        const int destination = 1 + (int)(mix(2, i) % (uint64_t)destinations);
        if (with_loops || source != destination)
            fprintf(file, "%d\t%d\t%d\n", source, destination, 1 + (int)(i % 5));
    }
    fclose(file);
    return "pairs.tsv";
}

TEST(two_columns_are_one_type_unless_their_names_or_their_ranges_differ)
{
    const char *rows = "1,1\n1,2\n2,1\n2,3\n3,2\n3,3\n4,1\n4,3\n";
    const char *const one[] = {"follower,followee",   "citing,cited",        "id_1,id_2",
                               "txId1,txId2",         "user_id,friend_id",   "truster,trustee",
                               "source,target",       "Person.id,Person.id", "home_team,away_team",
                               "user,mentioned_user", "srcid,dstid",         "drug_x,drug_y",
                               "pre_id,post_id"};
    for (size_t i = 0; i < COUNT_OF(one); i++) {
        assert_ok(IMPORT(EDGES(text_of("%s\n%s", one[i], rows))));
        assert_int_equal(nodes_of(NULL), 4);
    }
    const char *const two[][2] = {{"user_id,item_id", "user,item"},
                                  {"customer,product", "customer,product"},
                                  {"userid,movieid", "user,movie"},
                                  {"user_id,post_id", "user,post"},
                                  {":START_ID(Person),:END_ID(Movie)", "person,movie"}};
    for (size_t i = 0; i < COUNT_OF(two); i++)
        assert_fails(IMPORT(EDGES(text_of("%s\n%s", two[i][0], rows))), PERCH_EFORMAT,
                     text_of("--node-types %s\n", two[i][1]));

    assert_fails(IMPORT(.edges = random_pairs("", 40, 70, true)), PERCH_EFORMAT, "row,column");
    assert_ok(IMPORT(.edges = random_pairs("", 40, 70, false)));
    assert_ok(IMPORT(.edges = random_pairs("", 70, 70, true)));
    assert_ok(IMPORT(.edges = random_pairs("voter\tcandidate\tvote\n", 70, 70, false)));
    assert_ok(IMPORT(EDGES("gene,regulates\ng1,g2\ng2,g3\ng3,g1\n")));
    assert_ok(IMPORT(EDGES("user,item\nu1,1\nu2,1\nu2,2\n")));

    assert_ok(IMPORT(EDGES(text_of("userId,movieId\n%s", rows)), .node_types = "user,movie",
                     FEATURES("movieId,year\n3,1930\n1,1910\n2,1920\n"),
                     LABELS("userId,label\n1,0\n2,1\n3,0\n4,1\n")));
    assert_string_equal(values_as_text(NODE_TABLE, "movie/x"), "1910 1920 1930");
    assert_string_equal(values_as_text(NODE_TABLE, "user/y"), "0 1 0 1");
    assert_fails(IMPORT(RING, .node_types = "a,b,c"), PERCH_EINVAL, "one name or two");
}

/* A file of 600 rows, where `format` is given the row's three numbers. */
#define ROWS(format, first, second, third)                                                         \
    do {                                                                                           \
        FILE *file = fopen("rows.tsv", "w");                                                       \
        for (int i = 0; i < 600; i++)                                                              \
            fprintf(file, format "\n", first, second, third);                                      \
        fclose(file);                                                                              \
    } while (0)

static int draw(int stream, int row, int below)
{
    return (int)(mix((uint64_t)stream, (uint64_t)row) % (uint64_t)below);
}

TEST(crawls_and_trees_are_ordinary_edge_lists)
{
    ROWS("%d\t%d\t%d", i / 6, i % 2 ? draw(1, i, i / 2 + 1) : i / 2 + 1, 1 + draw(2, i, 200));
    assert_ok(IMPORT(.edges = "rows.tsv"));
    assert_int_equal(nodes_of(NULL), 301);
    ROWS("%d\t%d\t%d", i + 1, draw(1, i, i + 1), 1 + i % 5);
    assert_ok(IMPORT(.edges = "rows.tsv"));
    ROWS("%d\t%d\t%d", i + 1, i / 2, 1600000000 + i);
    assert_ok(IMPORT(.edges = "rows.tsv"));
    assert_int_equal(nodes_of(NULL), 601);
    assert_ok(IMPORT(EDGES("1 1\n1 3\n2 3\n2 5\n3 4\n4 5\n1 2\n")));
}

TEST(columns_that_may_not_be_the_ends_are_asked_about)
{
    const char *const last_two = "--source 2 --destination 3";
    ROWS("%d\t%d\t%d", i, draw(1, i, 90), draw(2, i, 100));
    assert_fails(IMPORT(.edges = "rows.tsv"), PERCH_EFORMAT, last_two);
    ROWS("%d\t%d\t%d", 140 + 20 * i - 20 * (i == 1), 1000 + draw(1, i, 40), 1000 + draw(2, i, 30));
    assert_fails(IMPORT(.edges = "rows.tsv"), PERCH_EFORMAT, "the next two share", last_two);
    ROWS("Ann%d\tis%d\tTown%d", draw(1, i, 300), i / 100, draw(2, i, 50));
    assert_fails(IMPORT(.edges = "rows.tsv", .header = "no"), PERCH_EFORMAT, "triples",
                 "--source 1 --destination 3");

    assert_fails(IMPORT(EDGES("0,1,2,3,4,5,5\n1,2,3,4,5,0,2\n"), .header = "no"), PERCH_EFORMAT,
                 "edge_index");
    assert_fails(
        IMPORT(EDGES(
            "0,1,0,0,0,1\n1,0,1,0,0,0\n0,1,0,1,0,0\n0,0,1,0,1,0\n0,0,0,1,0,1\n1,0,0,0,1,0\n")),
        PERCH_EFORMAT, "adjacency matrix", "--source 1 --destination 2");
    assert_ok(IMPORT(.edges = "edges.csv", .source_column = "1", .destination_column = "2"));
}

TEST(ordinary_files_of_nodes_need_no_option)
{
    assert_ok(IMPORT(RING, FEATURES("7,120\n7,5\n3,64\n3,9\n3,80\n")));
    assert_string_equal(values_as_text(NODE_TABLE, "x"), "7 120 7 5 3 64 3 9 3 80");
    assert_ok(IMPORT(RING, LABELS("label\n+\n-\n+\n-\n-\n")));
    assert_string_equal(values_as_text(NODE_TABLE, "y"), "0 1 0 1 1");
    assert_ok(IMPORT(RING, LABELS("id,name,club\n0,ann,4\n1,bob,4\n2,cy,7\n3,dee,7\n4,eve,4\n")));
    assert_string_equal(values_as_text(NODE_TABLE, "y"), "4 4 7 7 4");
    assert_ok(IMPORT(RING, FEATURES("0,0,1,2\n1,1,1,0\n2,0,0,3\n3,1,0,2\n4,1,1,3\n"),
                     .labels = "features.csv"));
    assert_string_equal(values_as_text(NODE_TABLE, "y"), "2 0 3 2 3");
}

TEST(what_a_file_declares_is_honoured)
{
    assert_ok(IMPORT(EDGES("% bip unweighted\n% 3 3 3\n1 1\n1 2\n2 1\n")));
    assert_string_equal(originals_as_text("row"), "1 2 3");
    assert_string_equal(lists_as_text(NULL), "0:0 1:2|0:1||");
    assert_ok(IMPORT(EDGES("% bip positive\n1 1 4\n1 2 1\n"), .node_types = "person,club"));
    assert_int_equal(nodes_of("person"), 1);
    assert_int_equal(nodes_of("club"), 2);
    assert_fails(IMPORT(.edges = "edges.csv", .node_types = "node"), PERCH_EINVAL, "two types");
    assert_fails(IMPORT(EDGES("% asym unweighted\n% 3 3 3\n1 2\n")), PERCH_EFORMAT, "says 3");
    assert_ok(IMPORT(EDGES("% asym unweighted\n1 2\n"), LABELS("5\n6\n7\n")));
    assert_string_equal(lists_as_text(NULL), "|0:0||");

    const char *const undirected[] = {"% sym unweighted\n% 2 3 3\n1 2\n2 3\n",
                                      "# Undirected graph: paths.txt\n1 2\n2 3\n",
                                      "Source,Target,Type\n1,2,Undirected\n2,3,undirected\n"};
    for (size_t i = 0; i < COUNT_OF(undirected); i++) {
        assert_ok(IMPORT(EDGES(undirected[i])));
        assert_string_equal(lists_as_text(NULL), "1:0|0:0 2:1|1:1|");
        assert_ok(IMPORT(.edges = "edges.csv", .directed = true));
        assert_string_equal(lists_as_text(NULL), "|0:0|1:1|");
    }
    assert_ok(IMPORT(EDGES("Source,Target,Type,Weight\na,b,Directed,5\nb,c,Undirected,6\n"
                           "c,c,Undirected,7\nc,a,,8\n"),
                     .weight = "weight"));
    assert_string_equal(lists_as_text(NULL), "2:3|0:0 2:4|1:1 2:2|");
    assert_string_equal(values_as_text(EDGE_TABLE, "weight"), "5 6 7 8 6");
}

TEST(a_timed_edge_s_reverse_does_not_wait_for_an_answer)
{
    assert_ok(IMPORT(EDGES("0,1,10\n1,0,20\n"), .time = "3", .undirected = true));
    assert_string_equal(lists_as_text(NULL), "1:0 1:1|0:0 0:1|");
    assert_ok(IMPORT(EDGES("0,1,10\n1,0,10\n"), .time = "3", .undirected = true));
    assert_string_equal(lists_as_text(NULL), "1:1|0:0|");
}

TEST(a_row_of_counts_or_totals_is_no_edge)
{
    const char *clean = FINGERPRINT(EDGES("0 1 7\n1 2 7\n2 0 7\n"));
    assert_string_equal(FINGERPRINT(EDGES("3\n0 1 7\n1 2 7\n2 0 7\n")), clean);
    assert_fails(IMPORT(EDGES("4\n0 1 7\n1 2 7\n2 0 7\n")), PERCH_EFORMAT, ":1:", "the 3 below");
    assert_fails(IMPORT(EDGES("src,dst\nann,bob\nbob,cy\nTotal,2\n")), PERCH_EFORMAT, "totals");
    assert_ok(IMPORT(EDGES("src,dst\nAlien,Heat\nTotal Recall,Heat\n")));
}

TEST(ids_count_from_one_where_only_that_fits)
{
    assert_ok(IMPORT(EDGES("1,2\n3,1\n"), LABELS("7\n8\n9\n")));
    assert_string_equal(lists_as_text(NULL), "2:1|0:0||");
    assert_string_equal(originals_as_text(NULL), "1 2 3");
    assert_fails(IMPORT(.edges = "edges.csv", .labels = "labels.csv", .first_id = "0"),
                 PERCH_ERANGE, "'3'");
    assert_fails(IMPORT(EDGES("0,2\n3,1\n"), .labels = "labels.csv"), PERCH_ERANGE, "edges.csv:2");
    assert_fails(IMPORT(RING, FEATURES("id,a\n1,5\n2,6\n3,7\n4,8\n5,9\n")), PERCH_EFORMAT,
                 "another from 1", "--nodes 6");
    assert_ok(IMPORT(RING, .features = "features.csv", .nodes = 6));
    assert_fails(IMPORT(RING, .first_id = "1"), PERCH_EINVAL, "--first-id does not apply");

    assert_fails(IMPORT(.source = write_text("s.yaml", "nodes: {a: {count: 2, header: true}}\n")),
                 PERCH_EINVAL, "header does not apply");

    write_text("tu/TOY_A.txt", "1, 2\n2, 1\n");
    write_text("tu/TOY_node_labels.txt", "0\n4\n5\n");
    write_text("tu/TOY_graph_indicator.txt", "1\n1\n2\n");
    assert_ok(IMPORT(.source = "tu"));
    assert_string_equal(lists_as_text(NULL), "1:1|0:0||");
    assert_string_equal(values_as_text(NODE_TABLE, "y"), "0 4 5");
    assert_string_equal(values_as_text(NODE_TABLE, "graph"), "1 1 2");
}

TEST(labels_are_told_from_what_means_none)
{
    const char *const plain[][2] = {
        {"label\ncat\nNA\ndog\nNaN\ncat\n", "0 -1 1 -1 0"},
        {"label\n\"EU\"\nNA\n\"AS\"\nNA\n\"EU\"\n", "1 -1 0 -1 1"},
        {"label\n3\n\"NA\"\n4\nNan\n3\n", "3 -1 4 -1 3"},
        {"id,cat,dog,eel\n0,0,1,0\n1,1,0,0\n2,0,0,1\n3,0,0,0\n4,0,1,0\n", "1 0 2 -1 1"},
    };
    for (size_t i = 0; i < COUNT_OF(plain); i++) {
        assert_ok(IMPORT(RING, LABELS(plain[i][0])));
        assert_string_equal(values_as_text(NODE_TABLE, "y"), plain[i][1]);
    }
    assert_fails(IMPORT(RING, LABELS("label\nEU\nNA\nAS\nNA\nEU\n")), PERCH_EFORMAT, "2 labels",
                 "'NA'");
    assert_ok(IMPORT(RING, LABELS("label\n1\n99\n2\n99\n1\n"), .no_label = "99"));
    assert_string_equal(values_as_text(NODE_TABLE, "y"), "1 -1 2 -1 1");
    assert_fails(IMPORT(RING, LABELS("label\n1\n?\n2\nx\n1\n2\n1\n"), .no_label = "?"),
                 PERCH_EFORMAT, "'x'");
    assert_fails(IMPORT(RING, .no_label = "?"), PERCH_EINVAL, "--no-label does not apply");
}

static perch_status import_two_times(const char *first, const char *second, const char *unit)
{
    write_text("buys.csv", text_of("0,1,%s\n", first));
    write_text("views.csv", text_of("1,0,%s\n", second));
    return IMPORT(.source = write_text(
                      "shop.yaml",
                      text_of("nodes: {a: ~}\nedges:\n"
                              "- {from: a, relation: buys, to: a, file: buys.csv, time: 3}\n"
                              "- {from: a, relation: views, to: a, file: views.csv, time: 3%s%s}\n",
                              unit ? ", time_unit: " : "", unit ? unit : "")));
}

TEST(the_times_of_all_types_are_in_one_unit)
{
    const char *const cases[][4] = {{"2024-01-01", "20240103", "yyyymmdd", "1704240000"},
                                    {"2024-01-01", "2023", "yyyy", "1672531200"},
                                    {"2024-01-01", "1704240000000000", "us", "1704240000"},
                                    {"1704067200", "1704240000500", "ms", "1704240000.5"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_fails(import_two_times(cases[i][0], cases[i][1], NULL), PERCH_EFORMAT, "one unit",
                     text_of("in shop.yaml:4, write time_unit: %s", cases[i][2]));
        assert_ok(import_two_times(cases[i][0], cases[i][1], cases[i][2]));
        assert_string_equal(values_as_text(EDGE_TABLE, "views/time"), cases[i][3]);
    }
    assert_ok(import_two_times("2024-01-01", "1404240000", NULL));
    assert_ok(import_two_times("2024-01-01", "0", NULL));
    assert_fails(import_two_times("2024-01-01", "20241301", "yyyymmdd"), PERCH_EFORMAT,
                 "views.csv:1", "not a date");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_ids_are_told_from_what_surrounds_them),
        cmocka_unit_test(a_point_or_a_comma_in_doubt_is_named),
        cmocka_unit_test(an_index_is_not_mistaken_for_the_ids_beside_it),
        cmocka_unit_test(a_row_too_many_or_too_few_does_not_move_the_others_unseen),
        cmocka_unit_test(a_date_between_blanks_keeps_its_half_of_the_day_and_its_zone),
        cmocka_unit_test(arrays_of_the_usual_splits_go_by_many_names),
        cmocka_unit_test(a_duration_means_the_same_once_times_have_become_nanoseconds),
        cmocka_unit_test(the_ends_are_found_by_their_names),
        cmocka_unit_test(two_columns_are_one_type_unless_their_names_or_their_ranges_differ),
        cmocka_unit_test(crawls_and_trees_are_ordinary_edge_lists),
        cmocka_unit_test(columns_that_may_not_be_the_ends_are_asked_about),
        cmocka_unit_test(ordinary_files_of_nodes_need_no_option),
        cmocka_unit_test(what_a_file_declares_is_honoured),
        cmocka_unit_test(a_timed_edge_s_reverse_does_not_wait_for_an_answer),
        cmocka_unit_test(a_row_of_counts_or_totals_is_no_edge),
        cmocka_unit_test(ids_count_from_one_where_only_that_fits),
        cmocka_unit_test(labels_are_told_from_what_means_none),
        cmocka_unit_test(the_times_of_all_types_are_in_one_unit),
    };
    return run_tests_in_scratch(tests);
}
