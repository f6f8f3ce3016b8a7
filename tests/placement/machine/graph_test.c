/* Cliques and routes, on made-up machines and on the ones that perch ships. */
#include "tests/placement/machine/helpers.h"

#include "base/file.h"

#include <string.h>

#define CONFIGS PERCH_SOURCE_DIR "/configs/machines"

/* `pairs` is like "03 12": two digits for each link. */
static const char *cliques_when_linked(int gpus, const char *pairs)
{
    const char *text = text_of("gpus: %d\nlinks:\n", gpus);
    for (size_t i = 0; i < strlen(pairs); i += 3)
        text = text_of("%s- {between: [gpu%c, gpu%c], lanes: 1}\n", text, pairs[i], pairs[i + 1]);
    machine *host = machine_from(text);
    const char *cliques = cliques_of(host);
    machine_free(host);
    return cliques;
}

TEST(cliques_follow_the_links_not_the_numbering)
{
    assert_string_equal(cliques_when_linked(4, "03 12"), "[[0,3],[1,2]]");
    assert_string_equal(cliques_when_linked(8, ""), "[[0],[1],[2],[3],[4],[5],[6],[7]]");
}

TEST(a_chain_is_not_a_clique)
{
    assert_string_equal(cliques_when_linked(3, "01 12"), "[[0,1],[2]]");
    assert_string_equal(cliques_when_linked(4, "20 01 13"), "[[0,2],[1,3]]");
}

TEST(the_largest_clique_comes_before_the_first)
{
    assert_string_equal(cliques_when_linked(4, "01 12 13 23"), "[[0],[1,2,3]]");
}

TEST(a_tangled_graph_is_settled_and_says_so)
{
    /* Groups of four with no links inside and all links between: 4^16 maximal cliques. */
    FILE *stream = fopen("tangled.yaml", "w");
    assert_non_null(stream);
    fputs("gpus: 64\nlinks:\n", stream);
    for (int b = 0; b < 64; b++)
        for (int a = 0; a < b / 4 * 4; a++)
            fprintf(stream, "- {between: [gpu%d, gpu%d], lanes: 1}\n", a, b);
    assert_int_equal(fclose(stream), 0);
    machine *host = machine_at("tangled.yaml");
    assert_int_equal(host->clique_count, 4);
    assert_true(has_note(host, "too tangled"));
    machine_free(host);
}

TEST(sixty_four_gpus_and_nodes_fit)
{
    machine *host = machine_from("{numa: 64, gpus: 64, nvswitch: {lanes: 18}}");
    assert_int_equal(host->cliques[0].count, 64);
    assert_string_equal(path_between(host, "dram63", "gpu63"), "dram63 numa63 numa0 gpu63");
    assert_true(has_note(host, "NUMA node of 64 of the GPUs is unknown"));
    machine_free(host);
}

TEST(routes_cross_as_low_as_they_can)
{
    machine *host = machine_at(CONFIGS "/dgx1-v100.yaml");
    assert_string_equal(path_between(host, "vram3", "gpu0"), "vram3 gpu3 gpu0");
    assert_near(route_between(host, "vram3", "gpu0").bandwidth, 50e9, 0);
    assert_string_equal(path_between(host, "vram0", "gpu0"), "vram0 gpu0");
    assert_string_equal(path_between(host, "nic0", "vram1"), "nic0 pcie0 gpu1 vram1");
    assert_string_equal(path_between(host, "nic1", "gpu1"), "nic1 pcie1 numa0 pcie0 gpu1");
    assert_string_equal(path_between(host, "storage", "dram1"), "storage numa0 numa1 dram1");
    assert_string_equal(path_between(host, "gpu2", "gpu2"), "gpu2");

    /* gpu1 is linked to both, but relays nothing. */
    assert_string_equal(path_between(host, "vram5", "gpu0"),
                        "vram5 gpu5 pcie2 numa1 numa0 pcie0 gpu0");
    assert_near(route_between(host, "vram5", "gpu0").bandwidth, 15.75e9, 0);
    machine_free(host);
}

TEST(the_wider_of_a_direct_link_and_the_fabric_wins)
{
    machine *host = machine_from("gpus: 3\nnvswitch: {lanes: 2}\nlinks:\n"
                                 "- {between: [gpu0, gpu1], lanes: 1}\n"
                                 "- {between: [gpu0, gpu2], lanes: 4}\n");
    assert_string_equal(path_between(host, "gpu1", "gpu0"), "gpu1 fabric gpu0");
    assert_string_equal(path_between(host, "gpu2", "gpu0"), "gpu2 gpu0");
    machine_free(host);
}

TEST(the_deepest_tree_fits_in_a_route)
{
    machine *host = machine_from("numa: 2\nswitches: {count: 10, numa: [0,~,~,~,~,1,~,~,~,~],\n"
                                 "  switch: [~,0,1,2,3,~,5,6,7,8]}\n"
                                 "gpus: {count: 2, switch: [4, 9]}\n");
    assert_int_equal(route_between(host, "vram0", "vram1").step_count, 15);
    assert_routes_are_sound(host);
    machine_free(host);
}

TEST(shipped_machines_are_as_sold)
{
    static const struct {
        const char *file;
        int hosts;
        double gpu_gibibytes;
        const char *cliques;
    } shipped[] = {
        {"cluster-4x-dgx-a100.yaml", 4, 40, "[[0,1,2,3,4,5,6,7]]"},
        {"dgx-a100.yaml", 1, 40, "[[0,1,2,3,4,5,6,7]]"},
        {"dgx-h100.yaml", 1, 80, "[[0,1,2,3,4,5,6,7]]"},
        {"dgx1-v100.yaml", 1, 16, "[[0,1,2,3],[4,5,6,7]]"},
        {"dgx2.yaml", 1, 32, "[[0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15]]"},
        {"pcie-4gpu-pairs.yaml", 1, 40, "[[0,1],[2,3]]"},
        {"workstation.yaml", 1, 24, "[[0]]"},
    };
    arena pool = {0};
    char **names;
    size_t count;
    assert_ok(folder_list(&pool, CONFIGS, &names, &count, ERR));
    assert_int_equal(count, COUNT_OF(shipped));
    arena_free(&pool);

    for (size_t i = 0; i < COUNT_OF(shipped); i++) {
        machine *host = machine_at(text_of(CONFIGS "/%s", shipped[i].file));
        const machine_gpu *last = &host->gpus[host->gpu_count - 1];
        assert_int_equal(host->hosts, shipped[i].hosts);
        assert_near(last->bytes.value, shipped[i].gpu_gibibytes * GIB, 0);
        assert_int_equal(host->components[last->component].numa, host->node_count - 1);
        assert_string_equal(cliques_of(host), shipped[i].cliques);
        assert_routes_are_sound(host);
        assert_round_trip(host);
        machine_free(host);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cliques_follow_the_links_not_the_numbering),
        cmocka_unit_test(a_chain_is_not_a_clique),
        cmocka_unit_test(the_largest_clique_comes_before_the_first),
        cmocka_unit_test(a_tangled_graph_is_settled_and_says_so),
        cmocka_unit_test(sixty_four_gpus_and_nodes_fit),
        cmocka_unit_test(routes_cross_as_low_as_they_can),
        cmocka_unit_test(the_wider_of_a_direct_link_and_the_fabric_wins),
        cmocka_unit_test(the_deepest_tree_fits_in_a_route),
        cmocka_unit_test(shipped_machines_are_as_sold),
    };
    return run_tests_in_scratch(tests);
}
