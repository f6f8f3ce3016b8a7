add_library(machine_test_helpers STATIC helpers.c)
target_link_libraries(machine_test_helpers PUBLIC test_support perch_placement)

add_library(mock_nvml SHARED mock_nvml.c)
target_include_directories(mock_nvml PRIVATE ${PROJECT_SOURCE_DIR})
# Named as the real one, so it stays out of the folder where perch's own library is.
set_target_properties(mock_nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/mock)

perch_test(placement/machine/discover USES perch_placement LABELS pci)
perch_test(placement/machine/graph USES machine_test_helpers)
perch_test(placement/machine/nvml USES machine_test_helpers mock_nvml)
perch_test(placement/machine/read USES machine_test_helpers)
perch_test(placement/machine/topologies USES machine_test_helpers)
perch_test(placement/machine/share USES test_graphs test_ranks perch_runtime)
target_link_options(test_placement_machine_share PRIVATE
                    -Wl,--wrap=cgroup_cpu_quota,--wrap=cgroup_free_bytes,--wrap=mbind)
