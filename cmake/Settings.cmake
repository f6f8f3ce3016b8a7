# How everything in the project is compiled.
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF) # the static libraries are made from machine code
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SIZEOF_VOID_P EQUAL 8
   OR NOT CMAKE_C_BYTE_ORDER STREQUAL "LITTLE_ENDIAN")
  message(FATAL_ERROR "perch needs Linux on a 64-bit little-endian processor")
endif()

add_compile_definitions(_GNU_SOURCE)
# Without trapping, loops that compare floats can be vectorised; no result changes.
add_compile_options(-g -fno-math-errno -fno-trapping-math -ffp-contract=off
                    -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion -Wvla
                    -Wno-missing-field-initializers
                    $<$<COMPILE_LANGUAGE:C>:-Wmissing-prototypes>
                    $<$<C_COMPILER_ID:GNU>:-Wno-format-truncation>)
add_compile_options($<$<CONFIG:>:-O3>) # for a parent project that has chosen no build type
if(PERCH_WERROR)
  add_compile_options(-Werror)
endif()
if(PERCH_SANITIZE)
  add_compile_options(-fsanitize=${PERCH_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -g1) # lines are all that a report needs
  add_link_options(-fsanitize=${PERCH_SANITIZE})
endif()
# Clang takes NULL + 0, the end of an empty array, for an overflow. GCC's check allows it, as C2y does.
if(PERCH_SANITIZE MATCHES undefined AND CMAKE_C_COMPILER_ID MATCHES Clang)
  add_compile_options(-fno-sanitize=pointer-overflow)
endif()
if(PERCH_SANITIZE MATCHES address) # compilers differ in how they tell
  add_compile_definitions(PERCH_HAS_ASAN)
endif()
