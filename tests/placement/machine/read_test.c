/* Each form of machine file: what it may say, and how a bad one is refused. */
#include "tests/placement/machine/helpers.h"

#include "base/file.h"

#define FORMS "hwloc XML", "NCCL", "nvidia-smi topo -m", "YAML"

#define TABLE_HEAD "\tGPU0\tGPU1\tNIC0\tCPU Affinity\tNUMA Affinity\n"
#define TABLE_ROW0 "GPU0\t X \tNV2\tPIX\t0-3,8-11\t0\n"
#define TABLE                                                                                      \
    TABLE_HEAD TABLE_ROW0 "GPU1\tNV2\t X \tSYS\t4-7\t2\nNIC0\tPIX\tSYS\t X \n\n  NIC0: mlx5_4\n"

#define HWLOC(inside, after)                                                                       \
    "<topology version='3.0'><object type='Machine' cpuset='0xff'>\n" inside "</object>" after     \
    "</topology>"
#define HWLOC_GPU                                                                                  \
    "<object type='PCIDev' gp_index='7' pci_busid='0000:01:00.0' pci_type='0302 [10de:0001]'>"     \
    "<info name='CUDAGlobalMemorySize' value='2048KiB'/></object>\n"

static void assert_figure(figure quantity, double value, origin source)
{
    assert_near(quantity.value, value, 0);
    assert_int_equal(quantity.origin, source);
}

static figure first_link(const machine *host, const char *from, const char *to)
{
    return host->links[route_between(host, from, to).steps[0].link].bandwidth;
}

TEST(yaml_states_every_figure)
{
    machine *host = machine_from(
        "name: \"a \\\"b\\\": \\\\ \\n\xc3\xa9\"\nhosts: 3\n"
        "numa:\n- {id: 1, cpus: 6, memory: 2GiB, memory_bandwidth: 11GB/s measured}\n"
        "- {id: 8, cpus: 0, memory: 1 GB}\n"
        "gpus: {count: 2, pci: ['0:1:0.0', '0:2:0.0'], memory: [1GiB, 3GiB measured], numa: 8,\n"
        "       memory_bandwidth: 1TB/s, pcie: 7GB/s assumed}\n"
        "nics: [{name: ib0, bandwidth: 200Gb/s}]\n"
        "links: [{between: [gpu0, gpu1], kind: xgmi, lanes: 2}, {between: [numa8, gpu1], lanes: "
        "3}]\n"
        "lane_bandwidth: 30GB/s\n"
        "sockets: [{between: [numa8, numa1], bandwidth: 9GB/s measured}]\n"
        "storage: {numa: 8, bandwidth: 500MB/s measured}\n"
        "rates: {cpu_edges: 5e7 measured, cpu_bytes: 4GB/s}\n");
    assert_int_equal(host->hosts, 3);
    assert_int_equal(host->cpu_count, 6);
    assert_int_equal(host->free_bytes, 2 * GIB + 1000000000);
    assert_figure(host->gpus[1].bytes, 3.0 * GIB, ORIGIN_MEASURED);
    assert_figure(host->nics[0].bandwidth, 25e9, ORIGIN_STATED);
    assert_figure(first_link(host, "dram1", "numa1"), 11e9, ORIGIN_MEASURED);
    assert_figure(first_link(host, "vram0", "gpu0"), 1e12, ORIGIN_STATED);
    assert_figure(first_link(host, "gpu0", "numa8"), 7e9, ORIGIN_ASSUMED);
    assert_figure(first_link(host, "gpu1", "numa8"), 90e9, ORIGIN_STATED);
    assert_figure(first_link(host, "gpu0", "gpu1"), 60e9, ORIGIN_STATED);
    assert_figure(first_link(host, "numa1", "numa8"), 9e9, ORIGIN_MEASURED);
    assert_figure(first_link(host, "storage", "numa8"), 5e8, ORIGIN_MEASURED);
    assert_figure(host->rates.cpu_edges, 5e7, ORIGIN_MEASURED);
    assert_figure(host->rates.cpu_bytes, 4e9, ORIGIN_STATED);
    assert_figure(host->rates.gpu_edges, 1e9, ORIGIN_ASSUMED);
    assert_round_trip(host);
    machine_free(host);
}

TEST(gpu_memory_is_assumed_from_the_model)
{
    machine *host =
        machine_from("gpus: {count: 5, model: [NVIDIA A100, A100-SXM4-80GB, a10, RTX A1000, ~]}");
    const double gibibytes[] = {40, 80, 24, 16, 16};
    for (size_t i = 0; i < COUNT_OF(gibibytes); i++)
        assert_figure(host->gpus[i].bytes, gibibytes[i] * GIB, ORIGIN_ASSUMED);
    assert_true(has_note(host, "memory of 5 GPUs is assumed"));
    assert_round_trip(host);
    machine_free(host);
}

TEST(gpus_are_found_by_address_however_padded)
{
    machine *host = machine_from("gpus: {count: 2, pci: ['0000:3b:00.0', '000a:01:00.0']}");
    assert_int_equal(machine_find_gpu(host, "0000000A:01:00.0"), 1);
    assert_int_equal(machine_find_gpu(host, "0000:3B:00.0"), 0);
    assert_int_equal(machine_find_gpu(host, "0000:3c:00.0"), -1);
    machine_free(host);
}

TEST(a_description_extends_files_relative_to_itself)
{
    assert_ok(folder_make("site", ERR));
    write_text("site/topo.txt", TABLE);
    write_text("site/host.yaml", "extends: topo.txt\nmemory: 64GiB\ngpus: {memory: 80GiB}\n");
    machine *host = machine_from("extends: site/host.yaml\nhosts: 2\ncpus: 5\n");
    assert_string_equal(host->format, "yaml");
    assert_string_equal(cliques_of(host), "[[0,1]]");
    assert_figure(host->gpus[1].bytes, 80.0 * GIB, ORIGIN_STATED);
    assert_figure(host->nodes[1].bytes, 32.0 * GIB, ORIGIN_STATED);
    assert_int_equal(host->cpu_count, 5);
    machine_free(host);
}

TEST(a_gpus_node_settles_that_of_its_switch)
{
    write_text("base.yaml", "{switches: 1, gpus: {count: 1, switch: 0}, nics: [{switch: 0}]}");
    machine *host = machine_from("{extends: base.yaml, numa: 2, gpus: {numa: 1}}");
    assert_int_equal(host->components[host->nics[0].component].numa, 1);
    machine_free(host);
}

TEST(a_table_survives_pasting)
{
    static const char *const pasted[] = {
        TABLE,
        "\xef\xbb\xbf$ nvidia-smi topo -m\r\n  \033[4mGPU0 GPU1 NIC0 CPU Affinity NUMA Affinity"
        "\033[0m\r\n\r\n  GPU0 X\xc2\xa0NV2 PIX 0-3,8-11 0\r\n  GPU1 NV2 X SYS 4-7 2\r\n"
        "  \033[1;31mNIC0\033[m PIX SYS X\r\nNIC0: mlx5_4",
    };
    for (size_t i = 0; i < COUNT_OF(pasted); i++) {
        machine *host = machine_from(pasted[i]);
        assert_int_equal(host->cpu_count, 12);
        assert_string_equal(host->nics[0].name, "mlx5_4");
        assert_string_equal(path_between(host, "nic0", "gpu1"), "nic0 pcie0 numa0 numa2 gpu1");
        assert_figure(first_link(host, "gpu0", "gpu1"), 40e9, ORIGIN_ASSUMED);
        machine_free(host);
    }
}

TEST(cpus_with_leading_zeros_are_decimal)
{
    machine *host =
        machine_from("GPU0 GPU1 CPU Affinity\nGPU0 X SYS 000-015\nGPU1 SYS X 016,018-019\n");
    assert_int_equal(host->cpu_count, 19);
    machine_free(host);
}

TEST(nccl_links_gpus_directly)
{
    machine *host = machine_from(
        "$ cat topo.xml\n<?xml version='1.0' encoding='UTF-16'?><system><cpu numaid='-1'>"
        "<pci busid='0000:02:00.0' link_speed='2.5 GT/s' link_width='4'><gpu>"
        "<nvlink target='0000:01:00.0' count='4' tclass='0x030200'/></gpu></pci>"
        "<pci busid='0000:01:00.0'><gpu><nvlink target='0000:02:00.0' count='4'/></gpu></pci>"
        "</cpu></system>");
    assert_true(host->numa_assumed);
    assert_figure(first_link(host, "gpu0", "gpu1"), 80e9, ORIGIN_ASSUMED);
    assert_figure(first_link(host, "gpu1", "numa0"), 1e9, ORIGIN_STATED);
    machine_free(host);
}

TEST(hwloc_nodes_may_lack_memory_or_cpus)
{
    machine *host = machine_from(
        HWLOC("<object type='NUMANode' os_index='0' cpuset='0x0f' local_memory='4096'/>"
              "<object type='NUMANode' os_index='1' cpuset='0xf0'/>"
              "<object type='NUMANode' os_index='2' cpuset='0x0f' local_memory='8192'/>" HWLOC_GPU,
              ""));
    assert_int_equal(host->node_count, 2);
    assert_int_equal(host->nodes[0].cpu_count, 8);
    assert_int_equal(host->nodes[1].cpu_count, 0);
    assert_int_equal(host->free_bytes, 12288);
    assert_figure(host->gpus[0].bytes, 2.0 * MIB, ORIGIN_STATED);
    assert_true(has_note(host, "without memory"));
    machine_free(host);
}

static void assert_refused(const char *text, const char *place, const char *cause)
{
    machine *host = NULL;
    assert_fails(machine_read(write_text("bad", text), &host, ERR), PERCH_EFORMAT, place, cause,
                 FORMS);
    assert_null(host);
}

#define HWLOC_NIC(bus, devices)                                                                    \
    "<object type='PCIDev' pci_busid='0000:" bus ":00.0' pci_type='0207 [15b3:1019]'>" devices     \
    "</object>"
#define OS_DEVICE(name, type) "<object type='OSDev' name='" name "' osdev_type='" type "'/>"

TEST(a_nic_has_the_name_of_its_verbs_device)
{
    machine *host =
        machine_from(HWLOC(HWLOC_NIC("01", OS_DEVICE("hsi0", "2") OS_DEVICE("mlx5_0", "3"))
                               HWLOC_NIC("02", OS_DEVICE("ib1", "16") OS_DEVICE("mlx5_1", "48"))
                                   HWLOC_NIC("03", OS_DEVICE("eth0", "2")),
                           ""));
    assert_string_equal(host->nics[0].name, "mlx5_0");
    assert_string_equal(host->nics[1].name, "mlx5_1");
    assert_string_equal(host->nics[2].name, "eth0");
    machine_free(host);
}

TEST(bad_descriptions_are_refused_with_their_line)
{
    static const char *const second_lines[][2] = {
        {"gpu: 2", "did you mean 'gpus'"},
        {"gpus: 65", "from 0 to 64"},
        {"hosts: 0", "from 1 to"},
        {"gpus: {memory: 8GiB}", "needs a count"},
        {"gpus: {count: 2, memory: [8GiB]}", "has 1 values"},
        {"gpus: [{count: 2}]", "unknown key 'count'"},
        {"gpus: {count: 1, memory: 80}", "a size such as"},
        {"gpus: {count: 1, pcie: 16GB}", "a bandwidth such as"},
        {"gpus: {count: 1, numa: 3}", "a node in the numa section"},
        {"gpus: {count: 2, pci: '0:1:0.0'}", "higher than"},
        {"switches: [{switch: 0}]", "an earlier item"},
        {"rates: {cpu_rows: nan}", "a number per second"},
        {"nvswitch: {lanes: 2}", "no GPUs"},
        {"links: [{between: [gpu0, gpu1], lanes: 1}]", "parts that this machine has"},
        {"extends: bad", "extends itself"},
    };
    for (size_t i = 0; i < COUNT_OF(second_lines); i++)
        assert_refused(text_of("name: x\n%s\n", second_lines[i][0]), "bad:2", second_lines[i][1]);
    assert_refused("gpus: 2\nlinks: [{between: [gpu0, gpu0], lanes: 1}]", "bad:2", "to itself");
    assert_refused("gpus: 2\nlinks: [{between: [gpu0, gpu1]}]", "bad:2", "lanes or a bandwidth");
    assert_refused("numa: {count: 2, cpus: 4}\ncpus: 8", "bad:2", "also in the numa section");
    assert_refused("numa: {count: 2, cpus: 0}", "bad:", "no NUMA node has a CPU");
    assert_refused("switches: {count: 6, switch: [~,0,1,2,3,4]}", "bad:", "nest 6 deep");
    assert_refused("", "bad:1", "does not describe a machine");
    assert_refused("eight big GPUs", "bad:1", "does not describe a machine");
}

TEST(bad_extensions_are_refused)
{
    write_text("two.yaml", "gpus: 2");
    assert_refused("extends: two.yaml\ngpus: 4", "bad:2", "2 in the file that it extends");
    write_text("loop.yaml", "extends: ./bad");
    assert_refused("extends: loop.yaml", "loop.yaml:1", "extends itself");
    machine *host;
    assert_fails(machine_read(write_text("orphan", "extends: absent"), &host, ERR), PERCH_EIO,
                 "orphan:1", "absent");
}

TEST(bad_tables_are_refused_with_their_line)
{
    assert_refused(TABLE_HEAD TABLE_ROW0, "bad:3", "row of GPU1");
    assert_refused(TABLE_ROW0, "bad:1", "column names");
    assert_refused(TABLE_HEAD TABLE_ROW0 "GPU1 NV4 X SYS", "bad:3", "contradicts");
    assert_refused(TABLE_HEAD "GPU0 X OK PIX", "bad:2", "'OK' under GPU1");
    assert_refused(TABLE_HEAD "GPU0 X NV2 PIX 0-99999999999 0", "bad:2", "a list such as");
}

TEST(bad_xml_is_refused_with_its_line)
{
    assert_refused("title\n<system>\n<cpu>\n</system>", "bad:4", "mismatched tag");
    assert_refused("<html/>", "bad:1", "<html>");
    assert_refused("<system/>", "bad:1", "no <cpu>");
    assert_refused("<system>\n<cpu numaid='x'/></system>", "bad:2", "numaid must be");
    assert_refused("<topology version='4.0'/>", "bad:1", "version must be");
    assert_refused("<!DOCTYPE a [<!ENTITY b 'c'>]><system/>", "bad:1", "DOCTYPE");
    assert_refused(HWLOC(HWLOC_GPU HWLOC_GPU, ""), "bad:3", "no other GPU has");
    assert_refused(HWLOC(HWLOC_GPU, "<distances2 name='NVLinkBandwidth'><indexes>7</indexes>"
                                    "</distances2>"),
                   "bad:3", "1 by 1");
    const char *deep = "";
    for (int i = 0; i < 100; i++)
        deep = text_of("<system>%s", deep);
    assert_refused(deep, "bad:1", "nests too deeply");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(yaml_states_every_figure),
        cmocka_unit_test(gpu_memory_is_assumed_from_the_model),
        cmocka_unit_test(gpus_are_found_by_address_however_padded),
        cmocka_unit_test(a_description_extends_files_relative_to_itself),
        cmocka_unit_test(a_gpus_node_settles_that_of_its_switch),
        cmocka_unit_test(a_table_survives_pasting),
        cmocka_unit_test(cpus_with_leading_zeros_are_decimal),
        cmocka_unit_test(nccl_links_gpus_directly),
        cmocka_unit_test(hwloc_nodes_may_lack_memory_or_cpus),
        cmocka_unit_test(a_nic_has_the_name_of_its_verbs_device),
        cmocka_unit_test(bad_descriptions_are_refused_with_their_line),
        cmocka_unit_test(bad_extensions_are_refused),
        cmocka_unit_test(bad_tables_are_refused_with_their_line),
        cmocka_unit_test(bad_xml_is_refused_with_its_line),
    };
    return run_tests_in_scratch(tests);
}
