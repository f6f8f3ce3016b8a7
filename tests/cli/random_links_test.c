/* Nothing can be learnt about a random graph's links, so any AUC but a half is a leak. */
#include "base/mix.h"
#include "tests/support/command.h"

#include <stdio.h>

enum { NODES = 1500, LINKS = 5000 };

#define TRAIN                                                                                      \
    "--set 'loader={links: links/train, fanout: [8], batch_size: 500}' "                           \
    "--set 'train={hidden: 64, epochs: 8, lr: 0.03}'"

static void write_links(const char *path, bool turned, bool timed)
{
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(timed ? "source,destination,time\n" : "source,destination\n", file);
    for (int i = 0; i < LINKS; i++) {
        const int link = turned ? LINKS - 1 - i : i;
        fprintf(file, "%d,%d", (int)(mix(turned, link) % NODES), (int)(mix(!turned, link) % NODES));
        fprintf(file, timed ? ",%d\n" : "\n", link);
    }
    assert_int_equal(fclose(file), 0);
}

typedef struct naming {
    const char *destinations; /* their node type; the sources' is `a` */
    const char *reverse;
    const char *import_flags;
    const char *train_flags;
    bool timed;
} naming;

static void assert_honest(naming given)
{
    const bool one_type = *given.destinations == 'a';
    write_links("links.csv", false, given.timed);
    write_links("reverses.csv", true, false);
    write_text("schema.yaml", text_of("nodes: {a: {count: %d}%s}\n"
                                      "edges:\n"
                                      "- {from: a, relation: links, to: %s, file: links.csv%s}\n"
                                      "- {from: %s, relation: %s, to: a, file: reverses.csv}\n",
                                      NODES, one_type ? "" : text_of(", b: {count: %d}", NODES),
                                      given.destinations, given.timed ? ", time: time" : "",
                                      given.destinations, given.reverse));
    remove_tree("graph");
    perch_json(text_of("import schema.yaml --split 60/10/30 %s -o graph", given.import_flags));
    assert_near(
        number_in(perch_json(text_of("train graph " TRAIN " %s", given.train_flags)), "test_auc"),
        0.5, 0.05);
}

TEST(within_one_node_type)
{
    assert_honest((naming){"a", "cited_by", "", ""});
    assert_honest((naming){"a", "cited_by", "--undirected", ""});
    assert_honest((naming){"a", "rev_links", "", ""});
}

TEST(across_two)
{
    assert_honest((naming){"b", "rated_by", "", ""});
    assert_honest((naming){"b", "rated_by", "--undirected", ""});
    assert_honest((naming){"b", "rated_by", "--undirected", "--set loader.reverse_type=rated_by"});
    assert_honest((naming){"b", "rev_links", "--undirected", ""});
}

TEST(where_the_mirror_has_no_times)
{
    const char *timed = "--set loader.time=time";
    assert_honest((naming){"b", "rated_by", "", timed, true});
    assert_honest((naming){"b", "rev_links", "", timed, true});
    assert_honest((naming){"a", "cited_by", "--undirected", timed, true});
}

TEST(holding_out_another_type_s_split_gives_no_figure)
{
    assert_honest((naming){"b", "rated_by", "", "--set 'loader.hold_out=[links/all]'"});
    const json_t *report =
        perch_json("train graph " TRAIN " --set 'loader.hold_out=[rated_by/test, links/valid]'");
    assert_true(json_is_null(json_object_get(report, "test_auc")));
    assert_near(number_in(report, "valid_auc"), 0.5, 0.1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(within_one_node_type),
        cmocka_unit_test(across_two),
        cmocka_unit_test(where_the_mirror_has_no_times),
        cmocka_unit_test(holding_out_another_type_s_split_gives_no_figure),
    };
    return run_tests_in_scratch(tests);
}
