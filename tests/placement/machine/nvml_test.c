/* This program is linked to the mock, so perch's dlopen finds that even beside a real driver. */
#include "tests/placement/machine/helpers.h"

#include "placement/machine/readers/readers.h"
#include "tests/placement/machine/mock_nvml.h"

/* A host whose PCI bus shows one NVIDIA GPU, on node 1, corrected by the mock. */
static machine *with_nvml(mock_state driver)
{
    mock_nvml = driver;
    machine_spec *spec;
    spec_node *node;
    spec_gpu *gpu;
    assert_ok(spec_create(&spec, ERR));
    assert_ok(spec_add_node(spec, 0, &node, ERR));
    assert_ok(spec_add_node(spec, 1, &node, ERR));
    assert_ok(spec_add_gpu(spec, slot_on_node(1), &gpu, ERR));
    gpu->pci = "abcd:1a:00.0";
    gpu->nvidia = true;
    machine *host = NULL;
    assert_ok(read_nvml(spec, ERR));
    assert_ok(machine_build(spec, &host, ERR));
    spec_free(spec);
    assert_int_equal(mock_nvml.users, 0);
    return host;
}

TEST(gpus_are_joined_by_address_not_by_index)
{
    machine *host = with_nvml((mock_state){
        .count = 4,
        .devices = {{0x1a, false, "2-2"}, {2, false, "3"}, {1, false, "00"}, {3, false, "1ccc"}}});
    assert_string_equal(cliques_of(host), "[[0,3],[1,2]]");
    assert_string_equal(host->gpus[3].model, "Mock 26");
    assert_int_equal(host->components[host->gpus[3].component].numa, 1);
    assert_near(host->gpus[3].bytes.value, 26.0 * GIB, 0);
    assert_near(route_between(host, "gpu0", "gpu3").bandwidth, 40e9, 0);
    assert_near(route_between(host, "numa0", "gpu2").bandwidth, 60e9, 0);
    assert_near(route_between(host, "numa1", "gpu3").bandwidth, 31.5e9, 0.1e9);
    machine_free(host);
}

TEST(forbidden_gpus_are_left_out)
{
    machine *host =
        with_nvml((mock_state){.count = 2, .devices = {{1, false, "11"}, {0x1a, true, "00"}}});
    assert_string_equal(cliques_of(host), "[[0]]");
    assert_true(has_note(host, "may not use"));
    machine_free(host);
}

TEST(a_driver_that_does_not_start_is_noted)
{
    machine *host = with_nvml((mock_state){.init_result = 9});
    assert_int_equal(host->gpu_count, 1);
    assert_true(has_note(host, "NVML failed with error 9"));
    machine_free(host);
}

TEST(discovery_finds_the_fabric)
{
    mock_nvml = (mock_state){.count = 2, .devices = {{1, false, "sss"}, {2, false, "sss"}}};
    machine *host;
    assert_ok(machine_discover(NULL, &host, ERR));
    const int first = machine_find_gpu(host, "abcd:01:00.0");
    assert_true(first >= 0);
    const route way =
        machine_route(host, host->gpus[first].component, host->gpus[first + 1].component);
    assert_int_equal(way.step_count, 2);
    assert_near(way.bandwidth, 60e9, 0);
    machine_free(host);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gpus_are_joined_by_address_not_by_index),
        cmocka_unit_test(forbidden_gpus_are_left_out),
        cmocka_unit_test(a_driver_that_does_not_start_is_noted),
        cmocka_unit_test(discovery_finds_the_fabric),
    };
    return run_tests_in_scratch(tests);
}
