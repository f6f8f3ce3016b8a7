# The libraries that other programs link. Each has one name, perch::NAME, both here and installed.

function(perch_name_for_users target name)
  add_library(perch::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
endfunction()

function(perch_publish shared name)
  perch_name_for_users(${shared} ${name})
  set_target_properties(${shared} PROPERTIES SOVERSION 0)
  if(NOT SKBUILD) # a wheel cannot hold links, and would hold a second copy
    set_target_properties(${shared} PROPERTIES VERSION ${PROJECT_VERSION})
  endif()
endfunction()

# Lists the layers below `layer`, from the top down, and the linker's flags for what they all take
# from the system. MPI's are left to the user's own MPI::MPI_C or mpicc.
function(perch_needs_of layer layers_variable flags_variable)
  set(layers "")
  set(flags "")
  get_target_property(pending ${layer} LINK_LIBRARIES)
  while(pending)
    list(POP_FRONT pending item)
    if(item MATCHES "^PkgConfig::(.*)")
      list(APPEND flags ${${CMAKE_MATCH_1}_LDFLAGS})
    elseif(item STREQUAL "Threads::Threads")
      list(APPEND flags -pthread)
    elseif(item MATCHES "^(/.*)/lib([^/]*)\\.(so|a)$")
      list(APPEND flags -L${CMAKE_MATCH_1} -l${CMAKE_MATCH_2})
    elseif(item MATCHES "^[a-z]+$")
      list(APPEND flags -l${item})
    elseif(item MATCHES "^perch_" AND NOT item STREQUAL "perch_headers")
      list(REMOVE_ITEM layers ${item})
      list(APPEND layers ${item})
      get_target_property(below ${item} LINK_LIBRARIES)
      list(APPEND pending ${below})
    endif()
  endwhile()
  list(REMOVE_DUPLICATES flags)
  foreach(folder ${CMAKE_C_IMPLICIT_LINK_DIRECTORIES})
    list(REMOVE_ITEM flags -L${folder})
  endforeach()
  set(${layers_variable} ${layers} PARENT_SCOPE)
  set(${flags_variable} ${flags} PARENT_SCOPE)
endfunction()

# Makes the target SHARED_static, of all of `layer` and of any further layers named, with what they
# need of those below. They are joined into one object whose inner names are made local, so that
# none can clash with a program's own.
function(perch_publish_static shared name layer)
  perch_needs_of(${layer} layers flags)
  list(TRANSFORM layers REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE archives)
  list(TRANSFORM ARGN REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE whole)
  add_custom_command(
    OUTPUT ${shared}.o
    COMMAND ${CMAKE_LINKER} -r -o ${shared}.o --whole-archive $<TARGET_FILE:${layer}> ${whole}
            --no-whole-archive ${archives}
    COMMAND ${CMAKE_OBJCOPY} --localize-hidden $<$<CONFIG:Release>:--strip-debug> ${shared}.o
    DEPENDS ${layer} ${layers}
    COMMAND_EXPAND_LISTS VERBATIM)

  set(target ${shared}_static)
  add_library(${target} STATIC ${CMAKE_CURRENT_BINARY_DIR}/${shared}.o)
  target_link_libraries(${target} INTERFACE ${flags})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${shared} LINKER_LANGUAGE C
                        ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}
                        PERCH_SYSTEM_FLAGS "${flags}")
  perch_name_for_users(${target} ${name})
endfunction()
