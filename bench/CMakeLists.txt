# The programs that the benchmarks run.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/bin)

add_executable(copy_rate copy_rate.c)
target_link_libraries(copy_rate PRIVATE perch_base)
add_executable(gpu_copy_rate gpu_copy_rate.c)
target_link_libraries(gpu_copy_rate PRIVATE perch_kernels)
add_executable(row_rate row_rate.c)
target_link_libraries(row_rate PRIVATE test_ranks perch_transport)
if(TARGET perch_mpi)
  add_executable(idle_rank idle_rank.c)
  target_link_libraries(idle_rank PRIVATE test_support perch perch::mpi)
endif()

get_directory_property(programs BUILDSYSTEM_TARGETS)
add_custom_target(perch_benchmarks)
add_dependencies(perch_benchmarks perch_cli ${programs})
