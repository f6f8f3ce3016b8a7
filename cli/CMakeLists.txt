set(style "")
perch_embed(style "const char page_style" page/style.css)
file(CONFIGURE OUTPUT page_style.c CONTENT "${style}" @ONLY)

add_executable(perch_cli
  arguments.c bench.c bench_graph.c bench_report.c datasets.c import.c doctor.c feed.c job.c launch.c main.c
  npz.c partition.c plan.c plan_text.c ranks.c sample.c show.c terminal.c topo.c train.c
  page/cliques.c page/curves.c page/details.c page/layout.c page/links.c page/machine.c
  page/markup.c page/page.c page/parts.c page/summary.c page/view.c
  ${CMAKE_CURRENT_BINARY_DIR}/page_style.c)
target_sources(perch_cli PRIVATE completion.c manual.c script.c)
target_link_libraries(perch_cli PRIVATE perch_trainer PkgConfig::PERCH_ZIP ${CMAKE_DL_LIBS})
if(TARGET perch_mpi)
  add_dependencies(perch_cli perch_mpi) # it is loaded, not linked
endif()
set_target_properties(perch_cli PROPERTIES OUTPUT_NAME perch)
