# perch_layer(NAME USES ... [EXCEPT SUBFOLDER] [GENERATED FILE...]) makes every C file under a folder
# into the static library perch_NAME.
#
# With the tests, it also links the whole layer against nothing but what it USES, so that a call
# into a later folder fails the build.
function(perch_layer name)
  cmake_parse_arguments(ARG "" "EXCEPT" "GENERATED;USES" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
  list(FILTER sources EXCLUDE REGEX "^${ARG_EXCEPT}/")
  add_library(perch_${name} STATIC ${sources} ${ARG_GENERATED})
  target_include_directories(perch_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(perch_${name} PUBLIC ${ARG_USES})
  if(PERCH_QUICK_BUILD) # for a brief run, in which only the inner loops repay optimising
    list(TRANSFORM sources PREPEND ${name}/ OUTPUT_VARIABLE others)
    list(FILTER others EXCLUDE REGEX
         "^(base|kernels|placement/ranking|runtime/(sampler|store)|trainer/backend)")
    list(TRANSFORM others PREPEND ${PROJECT_SOURCE_DIR}/)
    set_source_files_properties(${others} PROPERTIES COMPILE_OPTIONS -O0)
  endif()
  if(PERCH_TESTS AND NOT PERCH_SANITIZE)
    perch_link_whole(perch_${name}_order MODULE perch_${name})
    set_target_properties(perch_${name}_order PROPERTIES
                          LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  endif()
endfunction()

# Makes a shared object of every function in some static libraries, with no symbol left undefined.
function(perch_link_whole target kind)
  set(anchor ${PROJECT_BINARY_DIR}/empty.c)
  file(CONFIGURE OUTPUT ${anchor} CONTENT "typedef int cmake_needs_a_source_file;\n")
  add_library(${target} ${kind} ${anchor})
  target_link_libraries(${target} PRIVATE
                        -Wl,--whole-archive ${ARGN} -Wl,--no-whole-archive)
  if(NOT PERCH_SANITIZE)
    target_link_options(${target} PRIVATE -Wl,--no-undefined)
  endif()
endfunction()

# Appends to the C source in `variable` an array, declared as `declaration`, of a file's text.
function(perch_embed variable declaration path)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} hex HEX)
  string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${hex}")
  set(${variable} "${${variable}}${declaration}[] = {${bytes} 0};\n" PARENT_SCOPE)
endfunction()
