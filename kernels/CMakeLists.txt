# Compiles cpu/ for one instruction set; choose.c picks among them at run time.
function(perch_cpu_kernel_set name)
  file(GLOB sources CONFIGURE_DEPENDS cpu/*.c)
  add_library(perch_kernels_${name} OBJECT ${sources})
  target_link_libraries(perch_kernels_${name} PRIVATE perch_base)
  target_compile_definitions(perch_kernels_${name} PRIVATE KERNEL_SET=${name})
  target_compile_options(perch_kernels_${name} PRIVATE ${ARGN})
  target_sources(perch_kernels PRIVATE $<TARGET_OBJECTS:perch_kernels_${name}>)
endfunction()

perch_layer(kernels EXCEPT cpu USES perch_device)

if(PERCH_NVCC)
  perch_fatbin(fatbin.c gpu_fatbin cuda/kernels.cu)
  target_sources(perch_kernels PRIVATE fatbin.c)
  target_compile_definitions(perch_kernels PRIVATE PERCH_HAS_FATBIN)
endif()

perch_cpu_kernel_set(baseline)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  perch_cpu_kernel_set(avx2 -mavx2)
  perch_cpu_kernel_set(avx512 -mavx512f -mavx512dq -mavx512bw -mavx512vl -mprefer-vector-width=512)
endif()
