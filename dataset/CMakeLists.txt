# Debian's METIS has no pkg-config file.
find_path(PERCH_METIS_INCLUDE_DIR metis.h REQUIRED)
find_library(PERCH_METIS_LIBRARY metis REQUIRED)

perch_layer(dataset USES perch_base PkgConfig::PERCH_ZIP PkgConfig::PERCH_ZLIB
            ${PERCH_METIS_LIBRARY})
target_include_directories(perch_dataset SYSTEM PRIVATE ${PERCH_METIS_INCLUDE_DIR})
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  target_compile_options(perch_dataset PRIVATE -mpopcnt)
endif()
