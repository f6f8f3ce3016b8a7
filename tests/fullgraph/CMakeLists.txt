add_library(test_trials OBJECT oracle.c trial.c)
target_link_libraries(test_trials PUBLIC test_support perch_runtime)
set(uses test_trials test_cluster test_graphs test_ranks)

perch_test(fullgraph/alone USES ${uses} LABELS threaded)
perch_test(fullgraph/ranks USES ${uses} LABELS threaded)
perch_test(fullgraph/cost USES ${uses})
perch_test(fullgraph/failure USES ${uses} LABELS threaded)
target_link_options(test_fullgraph_failure PRIVATE -Wl,--wrap=cluster_await_whole)
