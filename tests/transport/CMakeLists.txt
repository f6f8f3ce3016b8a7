# The tests of requests, reads and collectives between ranks.
if(TARGET perch_mpi)
  perch_test(transport/mpi USES perch::mpi)
  perch_test(transport/source_filter USES perch_adapter)
  add_test(NAME api/mpi_exports COMMAND bash ${PROJECT_SOURCE_DIR}/tests/api/exports.sh
                                        $<TARGET_FILE:perch_mpi> ${PROJECT_SOURCE_DIR}/include)
  set_tests_properties(api/mpi_exports PROPERTIES LABELS slow)
endif()

add_library(test_exchange_rig OBJECT exchange_rig.c)
target_link_libraries(test_exchange_rig PUBLIC test_support perch_transport)
perch_test(transport/exchange USES test_exchange_rig test_ranks LABELS threaded)
perch_test(transport/exchange_failure USES test_exchange_rig test_ranks LABELS threaded)
perch_test(transport/exchange_guard USES test_exchange_rig test_ranks LABELS threaded)
perch_test(transport/exchange_strangers USES test_exchange_rig test_ranks LABELS threaded)
perch_test(transport/exchange_hosts USES test_exchange_rig test_ranks)
perch_test(transport/exchange_manners USES test_exchange_rig test_ranks)
target_link_options(test_transport_exchange_manners PRIVATE
                    -Wl,--wrap=calloc,--wrap=mmap,--wrap=dlopen)
perch_test(transport/verbs USES perch_transport test_ranks)
file(CONFIGURE OUTPUT unloadable/libibverbs.so.1 CONTENT "")
add_test(NAME transport/verbs/without_library COMMAND test_transport_verbs)
set_tests_properties(transport/verbs/without_library PROPERTIES
                     ENVIRONMENT LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR}/unloadable)

if(TARGET test_transport_mpi)
  add_test(NAME transport/mpi/large COMMAND test_transport_mpi)
  set_tests_properties(transport/mpi/large PROPERTIES LABELS large ENVIRONMENT PERCH_LARGE_TESTS=1)
endif()
