perch_layer(runtime USES perch_dataset perch_kernels perch_transport perch_lua PkgConfig::PERCH_URING)
target_compile_definitions(perch_runtime PRIVATE PERCH_VERSION="${PROJECT_VERSION}")
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  target_compile_options(perch_runtime PRIVATE -mpopcnt)
endif()

# Datasets have calls of their own in the API, which the runtime never makes.
perch_link_whole(perch SHARED perch_runtime perch_dataset)
perch_publish(perch perch)
perch_publish_static(perch perch_static perch_runtime perch_dataset)
