# Tests labelled "gpu" run on any driver, and those labelled "standin" need the stand-in's controls.
if(NOT PERCH_NVCC)
  return()
endif()

add_library(test_gpus OBJECT gpus.c)
target_link_libraries(test_gpus PUBLIC test_support)
set(uses test_gpus test_graphs perch_runtime)

# Runs a test once more, on the stand-in, with further variables.
function(gpu_test_again name suffix)
  if(NOT PERCH_REAL_GPU)
    add_test(NAME gpu/${name}/${suffix} COMMAND test_gpu_${name})
    set_tests_properties(gpu/${name}/${suffix} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600
                         LABELS "standin;slow" ENVIRONMENT "${STANDIN_ENVIRONMENT};${WITHOUT_PCI};${ARGN}")
  endif()
endfunction()

perch_test(gpu/promise USES ${uses} LABELS gpu)
gpu_test_again(promise on_1 PERCH_STANDIN_GPUS=1 PERCH_STANDIN_MODE=eager)
gpu_test_again(promise on_4 PERCH_STANDIN_GPUS=4 PERCH_STANDIN_LINKS=0-3,1-2)
perch_test(gpu/cora USES ${uses} LABELS gpu slow)
gpu_test_again(cora on_1 PERCH_STANDIN_GPUS=1)
gpu_test_again(cora on_4 PERCH_STANDIN_GPUS=4)
perch_test(gpu/gather USES ${uses} LABELS gpu)
perch_test(gpu/handover USES ${uses} LABELS gpu threaded)
gpu_test_again(handover eagerly PERCH_STANDIN_MODE=eager)
perch_test(gpu/command USES ${uses} LABELS gpu)
perch_test(gpu/ipc USES ${uses} test_ranks LABELS gpu)
perch_test(gpu/fold USES ${uses} test_folds LABELS gpu)
perch_test(gpu/graph USES ${uses} test_trials test_cluster test_ranks LABELS gpu)
gpu_test_again(graph eagerly PERCH_STANDIN_MODE=eager PERCH_STANDIN_SEED=1)

if(NOT PERCH_REAL_GPU)
  add_test(NAME gpu/snapshot COMMAND test_runtime_snapshot)
  set_tests_properties(gpu/snapshot PROPERTIES LABELS standin
                       ENVIRONMENT "${STANDIN_ENVIRONMENT};${WITHOUT_PCI};PERCH_STANDIN_GPUS=2")
endif()

perch_test(gpu/traffic USES ${uses} cuda_standin LABELS standin)
perch_test(gpu/chunks USES ${uses} test_trials cuda_standin LABELS standin)
perch_test(gpu/faults USES ${uses} cuda_standin LABELS standin)
perch_test(gpu/ranks USES ${uses} test_cluster test_ranks cuda_standin LABELS standin)
target_link_options(test_gpu_ranks PRIVATE -Wl,--wrap=gethostname)
perch_test(gpu/topology USES ${uses} cuda_standin LABELS standin)

find_library(PERCH_CUDA_STUB cuda NO_DEFAULT_PATH PATH_SUFFIXES lib/stubs lib64/stubs
             HINTS ${PERCH_CUDA_INCLUDE_DIR}/.. ${PERCH_CUDA_ROOT})
perch_test(gpu/driver_api USES ${CMAKE_DL_LIBS})
target_include_directories(test_gpu_driver_api SYSTEM PRIVATE ${PERCH_CUDA_INCLUDE_DIR})
target_compile_definitions(test_gpu_driver_api PRIVATE
                           CUDA_STUB="$<$<BOOL:${PERCH_CUDA_STUB}>:${PERCH_CUDA_STUB}>")
