# The Python package. In a build folder it is usable with PYTHONPATH=build/python.
find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module)
find_path(PERCH_DLPACK_INCLUDE_DIR dlpack/dlpack.h)
if(NOT Python_FOUND OR NOT PERCH_DLPACK_INCLUDE_DIR)
  set(lack "The Python package needs the headers of Python 3.11 or later, and of DLPack (libdlpack-dev)")
  if(SKBUILD)
    message(FATAL_ERROR ${lack})
  endif()
  message(NOTICE "${lack}, and is left out")
  return()
endif()

file(GLOB native CONFIGURE_DEPENDS native/*.c)
add_library(perch_python MODULE ${native})
target_compile_definitions(perch_python PRIVATE Py_LIMITED_API=0x030B0000)
target_include_directories(perch_python SYSTEM PRIVATE ${PERCH_DLPACK_INCLUDE_DIR})
target_link_libraries(perch_python PRIVATE perch::perch PkgConfig::PERCH_XXHASH Python::Module)
set(package ${CMAKE_CURRENT_BINARY_DIR}/perch)
set_target_properties(perch_python PROPERTIES PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so
                      LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN/lib)

# The same layout as a wheel's, in which the package's folder is the prefix.
file(MAKE_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS perch/*.py perch/*.pyi perch/py.typed perch/pyg)
foreach(path ${sources} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  cmake_path(GET path FILENAME name)
  file(CREATE_LINK ${path} ${package}/${name} SYMBOLIC)
endforeach()

if(SKBUILD)
  install(TARGETS perch_python LIBRARY DESTINATION . COMPONENT python)
endif()
