# A libcuda.so.1 that runs PTX on the CPU, and an NVML to match. Neither is ever installed.
if(NOT PERCH_NVCC)
  return()
endif()

add_library(standin_machine STATIC machine.c support.c)
target_include_directories(standin_machine PUBLIC ${PROJECT_SOURCE_DIR})

add_custom_target(standins)

# perch_standin(TARGET FILE_NAME SOURCE...) makes the stand-in for one of NVIDIA's libraries. All of
# them go in one folder, with no links beside them, so that one entry in LD_LIBRARY_PATH brings in
# the lot. Each links machine.h's model, and so has the GPUs that PERCH_STANDIN_GPUS asks for.
function(perch_standin target file_name)
  string(REGEX MATCH "^lib([^.]+)(.*)" matched ${file_name})
  add_library(${target} SHARED ${ARGN})
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${target} PRIVATE standin_machine Threads::Threads)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${CMAKE_MATCH_1} SUFFIX ${CMAKE_MATCH_2}
                        LIBRARY_OUTPUT_DIRECTORY ${STANDIN_FOLDER})
  add_dependencies(standins ${target})
endfunction()

# What runs for every instruction is left out of the sanitizers, for speed. It checks each of a
# kernel's accesses itself.
set(executors ptx/arithmetic.c ptx/bits.c ptx/control.c ptx/floats.c ptx/grid.c ptx/memory.c
              ptx/races.c ptx/warp.c)
set_source_files_properties(${executors} PROPERTIES COMPILE_OPTIONS "-O3;-fno-sanitize=all")

perch_standin(cuda_standin libcuda.so.1 ${executors}
  ptx/lexer.c ptx/mnemonic.c ptx/names.c ptx/operands.c ptx/parser.c ptx/rank.c
  driver/api.c driver/call.c driver/inventory.c driver/context.c driver/copy.c driver/device.c
  driver/errors.c driver/event.c driver/failures.c driver/fatbin.c driver/ipc.c driver/launch.c
  driver/memory.c driver/module.c driver/object.c driver/queue.c driver/region.c driver/segment.c
  driver/stream.c)
target_include_directories(cuda_standin SYSTEM PUBLIC ${PERCH_CUDA_INCLUDE_DIR})
target_link_libraries(cuda_standin PRIVATE m ${CMAKE_DL_LIBS})
# Its state and its inventory at exit must outlive a dlclose.
target_link_options(cuda_standin PRIVATE -Wl,-z,nodelete)

perch_standin(nvml_standin libnvidia-ml.so.1 nvml.c)

add_test(NAME cuda-standin/folder
         COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/tests/folder.sh ${PROJECT_BINARY_DIR})
set_tests_properties(cuda-standin/folder PROPERTIES LABELS "standin;slow")
add_subdirectory(tests)
