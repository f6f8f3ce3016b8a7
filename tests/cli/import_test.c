/* From a user's text files to predictions under their own names, and the commands that an import
 * offers where it cannot tell how to read them. */
#include "tests/support/command.h"

#include "base/names.h"

#include <stdio.h>

TEST(predictions_come_back_under_the_original_ids_and_labels)
{
    enum { NODES = 60 };
    FILE *edges = fopen("edges.csv", "w");
    FILE *nodes = fopen("nodes.csv", "w");
    fputs("stars,to,from\n", edges);
    fputs("who,a,b,kind\n", nodes);
    for (int i = NODES; i-- > 0;) {
        fprintf(edges, "1,u%d,u%d\n", i, (i + 2) % NODES);
        fprintf(nodes, "u%d,%d,%d,%s\n", i, i % 2, 1 - i % 2,
                i % 2 ? "odd" : "\"even, \"\"ish\"\"\"");
    }
    fclose(edges);
    fclose(nodes);
    const outcome made =
        run_shell("perch import --edges edges.csv --features nodes.csv --labels "
                  "nodes.csv:kind --weight stars --split 60/20/20 --seed 4 -o set");
    assert_contains(made.out, "original ids kept as text", "2 named classes", "edge/weight");
    assert_contains(made.errors, "--seed 4: 36 train, 12 valid, 12 test");

    perch_json("train set --set 'train={epochs: 30, lr: 0.05, predictions: p.csv}' --set "
               "'loader.fanout=[2]'");
    assert_contains(run_shell("cat p.csv").out,
                    "node,class\nu0,\"even, \"\"ish\"\"\"\nu1,odd\nu10,\"even", "\nu9,odd\n");
}

TEST(a_missing_or_doubled_source_is_wrong_usage)
{
    assert_int_equal(run_shell("perch import -o set").status, 2);
    assert_int_equal(run_shell("perch import a.csv --edges b.csv -o set").status, 2);
    assert_int_equal(run_shell("perch import --edges nowhere.csv -o other").status, 1);
}

/* Each type's nodes, the edges, and the labels' classes, width and number in the splits. */
static const char *summary_of(const char *dataset)
{
    const json_t *info = perch_json(text_of("info %s", dataset));
    const char *text = "";
    size_t i;
    const json_t *type;
    json_array_foreach(json_object_get(info, "node_types"), i, type)
    {
        text = text_of("%s%.0f %s, ", text, number_in(type, "count"), text_in(type, "type"));
        if (number_in(type, "named_classes") > 0)
            text = text_of("%s%.0f classes, ", text, number_in(type, "named_classes"));
    }
    text = text_of("%s%.0f edges", text, number_in(info, "edges"));
    const json_t *splits = json_object_get(info, "splits");
    const char *name;
    json_t *size;
    json_int_t labelled = 0;
    json_object_foreach((json_t *)splits, name, size) labelled +=
        starts_with(name, "edge/") || starts_with(name, "r/") ? 0 : json_integer_value(size);
    return labelled ? text_of("%s, %lld labelled", text, labelled) : text;
}

/* Pastes each command that `line` offers, and compares what they make, between bars. */
static void check_offers(const char *line, const char *expected)
{
    const outcome refused = run_shell(text_of("perch import %s -o 'a set'", line));
    assert_int_equal(refused.status, 1);
    const char *made = "";
    for (const char *at = refused.errors; (at = strstr(at, "\n    perch import ")); at++) {
        const outcome pasted = run_shell(text_of("%.*s", (int)strcspn(at + 1, "\n"), at + 1));
        assert_string_equal(pasted.status ? pasted.errors : "", "");
        made = text_of("%s%s%s", made, *made ? " | " : "", summary_of("'a set'"));
        remove_tree("a set");
    }
    assert_string_equal(*made ? made : refused.errors, expected);
}

TEST(each_command_offered_for_an_edge_list_gives_its_reading)
{
    const char *const cases[][3] = {
        {"mill\tnear\tpond\npond\tnear\tbarn\nbarn\tfeeds\tmill\n", "",
         "3 node, 3 edges | 5 node, 3 edges | 5 node, 3 edges"},
        {"near mill pond\nnear pond barn\nfeeds barn mill\n", "",
         "3 node, 3 edges | 5 node, 3 edges | 5 node, 3 edges"},
        {"2 0 3\n3 1 4\n4 0 5\n5 1 6\n6 0 2\n2 1 7\n", "",
         "6 node, 6 edges | 8 node, 6 edges | 7 node, 6 edges"},
        {"100,1,2\n101,2,3\n102,3,1\n103,1,3\n", "",
         "3 node, 4 edges | 7 node, 4 edges | 7 node, 4 edges"},
        {"0,2,1\n1,0,2\n2,1,0\n3,0,1\n4,1,2\n", "",
         "3 node, 5 edges | 5 node, 5 edges | 5 node, 5 edges"},
        {"fee,block,from_account,to_account\n5,70,1,2\n5,70,2,3\n6,71,3,1\n", "",
         "3 node, 3 edges | 4 node, 3 edges"},
        {"userId,movieId,it's time\n1,1,5\n1,2,6\n2,1,7\n3,2,8\n", "--time \"it's time\" -q",
         "3 user, 2 movie, 4 edges | 3 node, 4 edges"},
        {"3 4\n0 1\n1 2\n2 0\n0 2\n", "", "3 node, 4 edges | 5 node, 5 edges"},
        {"0,1\n7,5\n5,6\n6,7\n8,5\n5,7\n6,8\n7,8\n", "", "4 node, 7 edges | 6 node, 8 edges"},
        {"#REF!,0\n1,2\n2,3\n", "", "3 node, 2 edges"},
        {"ann,bob\ncy,dee\n", "", "2 node, 1 edges | 4 node, 2 edges"},
        {"src,dst\nann,bob\nbob,cy\ncy,total\n", "", "4 node, 3 edges"},
        {"5,6,01/02/2024\n", "--time=3 --undirected", "2 node, 2 edges | 2 node, 2 edges"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_text("Bo's edges.txt", cases[i][0]);
        check_offers(text_of("\"Bo's edges.txt\" %s", cases[i][1]), cases[i][2]);
    }
}

TEST(each_command_offered_for_labels_gives_its_reading)
{
    const char *const cases[][2] = {
        {"label\n1\nunknown\n2\nunknown\nunknown\n",
         "5 node, 2 edges, 2 labelled | 5 node, 3 classes, 2 edges, 5 labelled"},
        {"label\nEU\n\"NA\"\nAS\nNan\nEU\n",
         "5 node, 2 classes, 2 edges, 3 labelled | 5 node, 4 classes, 2 edges, 5 labelled"},
        {"label\ncat\nno label\ndog\nNaN\ncat\n",
         "5 node, 2 classes, 2 edges, 3 labelled | 5 node, 3 classes, 2 edges, 4 labelled"},
        {"label\ncat\nCat\ndog\ndog\ncat\n", "5 node, 3 classes, 2 edges, 5 labelled"},
        {"label\n1\n\n2\n1\n2\n1\n", "5 node, 2 edges, 5 labelled"},
        {"id,plan,age\n0,free,30\n1,paid,\n4,free,30\n",
         "3 node, 2 edges, 2 labelled | 3 node, 2 classes, 2 edges, 3 labelled"},
        {"id,a,b\n0,1,1\n1,0,1\n4,1,0\n",
         "3 node, 2 edges, 3 labelled | 3 node, 2 edges, 3 labelled"},
    };
    write_text("e.csv", "src,dst\n0,1\n1,4\n");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_text("my labels.csv", cases[i][0]);
        check_offers("--edges e.csv --labels 'my labels.csv'", cases[i][1]);
    }
    assert_contains(run_shell("perch import e.csv --labels 'my labels.csv' -o both").errors,
                    "e.csv -o both --labels 'my labels.csv:2-3'\n", "'my labels.csv:3'\n");

    write_text("e.csv", "1,2\n");
    write_text("y.txt", "7\n8\n9\n");
    const outcome both = run_shell(
        "perch import e.csv --labels y.txt -o set-1 2>&1 | grep '^    perch' | while read -r line; "
        "do eval \"$line --json -q\"; rm -r set-1; done | grep -o 'original_ids\": [^,]*'");
    assert_string_equal(both.out, "original_ids\": \"integers\"\noriginal_ids\": null\n");
}

/* Writes the first keys that are offered into the schema, and imports it again. */
static const char *summary_with_offered_keys(const char *nodes, const char *edges, bool of_edges)
{
    const char *keys = "";
    for (int attempt = 0; attempt < 2; attempt++) {
        write_text("shop/s.yaml",
                   text_of("nodes:\n  a: {%s%s}\nedges:\n  - {%sfrom: a, relation: r, to: a, %s}\n",
                           of_edges ? "" : keys, nodes, of_edges ? keys : "", edges));
        remove_tree("by-keys");
        const outcome result = run_shell("perch import shop/s.yaml -o by-keys");
        const char *start = text_of("in shop/s.yaml:%d, write ", of_edges ? 4 : 2);
        assert_int_equal(result.status, attempt == 0);
        if (attempt > 0)
            break;
        assert_contains(result.errors, start);
        keys = strstr(result.errors, start) + strlen(start);
        keys = text_of("%.*s, ", (int)strcspn(keys, "\n"), keys);
    }
    return summary_of("by-keys");
}

TEST(a_schema_is_offered_keys)
{
    write_text("shop/triples.txt", "mill near pond\npond near barn\nbarn feeds mill\n");
    write_text("shop/ones.txt", "1 2\n");
    write_text("shop/zeros.txt", "0 2\n");
    write_text("shop/y.txt", "7\n8\n9\n");
    write_text("shop/odd.txt", "label\ncat\n?\ndog\n");
    write_text("shop/pandas.txt", "0\n7\n8\n9\n");
    const char *const cases[][3] = {
        {"", "file: triples.txt", "3 a, 3 edges"},
        {"labels: y.txt", "file: ones.txt", "3 a, 1 edges, 3 labelled"},
        {"labels: odd.txt", "file: zeros.txt", "3 a, 2 classes, 1 edges, 2 labelled"},
        {"labels: pandas.txt", "file: zeros.txt", "3 a, 1 edges, 3 labelled"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(summary_with_offered_keys(cases[i][0], cases[i][1], i == 0),
                            cases[i][2]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(predictions_come_back_under_the_original_ids_and_labels),
        cmocka_unit_test(a_missing_or_doubled_source_is_wrong_usage),
        cmocka_unit_test(each_command_offered_for_an_edge_list_gives_its_reading),
        cmocka_unit_test(each_command_offered_for_labels_gives_its_reading),
        cmocka_unit_test(a_schema_is_offered_keys),
    };
    return run_tests_in_scratch(tests);
}
