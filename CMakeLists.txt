cmake_minimum_required(VERSION 3.22)
project(perch VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "A runtime that keeps graph neural network trainers fed")

# As part of another project, perch builds the libraries that are linked, and installs nothing.
option(PERCH_COMMAND "Build the perch command, which needs OpenBLAS" ${PROJECT_IS_TOP_LEVEL})
option(PERCH_INSTALL "Add the rules for installing" ${PROJECT_IS_TOP_LEVEL})
option(PERCH_TESTS "Build the tests and examples" ${PROJECT_IS_TOP_LEVEL})
option(PERCH_PYTHON "Build the Python package, if Python's headers are found" ${PROJECT_IS_TOP_LEVEL})
option(PERCH_REAL_GPU "Run the GPU tests on the system's driver, not on the stand-in" OFF)
option(PERCH_WERROR "Treat compiler warnings as errors" OFF)
set(PERCH_SANITIZE "" CACHE STRING "Sanitizers to build with, as -fsanitize takes them")
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

if(PERCH_TESTS AND NOT PERCH_COMMAND)
  message(FATAL_ERROR "PERCH_TESTS needs PERCH_COMMAND")
endif()

include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Cuda.cmake)
include(cmake/Layer.cmake)
include(cmake/Library.cmake)

add_library(perch_headers INTERFACE)
target_include_directories(perch_headers INTERFACE ${PROJECT_SOURCE_DIR}/include)

# Each folder uses only those before it.
add_subdirectory(base)
add_subdirectory(device)
add_subdirectory(kernels)
add_subdirectory(transport)
add_subdirectory(placement)
add_subdirectory(lua)
add_subdirectory(dataset)
add_subdirectory(runtime)
if(PERCH_COMMAND)
  add_subdirectory(trainer)
  add_subdirectory(cli)
endif()
if(PERCH_PYTHON AND NOT PERCH_SANITIZE) # an interpreter cannot load a sanitized library
  add_subdirectory(python)
endif()

if(PERCH_INSTALL)
  add_subdirectory(packaging)
endif()

if(PERCH_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
