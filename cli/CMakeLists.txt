set(style "")
perch_embed(style "const char page_style" output/page/style.css)
file(CONFIGURE OUTPUT page_style.c CONTENT "${style}" @ONLY)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_executable(perch_cli ${sources} ${CMAKE_CURRENT_BINARY_DIR}/page_style.c)
target_link_libraries(perch_cli PRIVATE perch_trainer PkgConfig::PERCH_ZIP ${CMAKE_DL_LIBS})
if(TARGET perch_mpi)
  add_dependencies(perch_cli perch_mpi) # it is loaded, not linked
endif()
set_target_properties(perch_cli PROPERTIES OUTPUT_NAME perch)
