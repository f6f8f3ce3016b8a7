# The library as a guest in another program: its names, threads, children and leaks.
add_library(test_tour OBJECT tour.c)
target_link_libraries(test_tour PUBLIC test_support perch)
perch_test(api/threads USES test_tour test_graphs LABELS threaded)
perch_test(api/describe USES test_graphs test_shop)
# A sanitizer holds on to freed memory, and its own locks do not survive a fork among busy threads.
perch_test(api/leaks USES test_tour test_graphs LABELS slow)
perch_test(api/fork USES test_tour test_graphs LABELS slow)
perch_test(api/locale USES test_graphs perch LABELS slow)

foreach(layer base device kernels transport placement lua dataset runtime)
  list(APPEND library_objects $<TARGET_OBJECTS:perch_${layer}>)
endforeach()
add_test(NAME api/exports COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/exports.sh $<TARGET_FILE:perch>
                                  ${PROJECT_SOURCE_DIR}/include ${library_objects} COMMAND_EXPAND_LISTS)
add_test(NAME api/reference COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/reference.sh ${PROJECT_SOURCE_DIR})
add_test(NAME api/includes COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/includes.sh ${PROJECT_SOURCE_DIR})
add_test(NAME api/includes/planted COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/includes_test.sh)
set_tests_properties(api/exports api/reference api/includes api/includes/planted
                     PROPERTIES LABELS slow)

enable_language(CXX)
add_executable(test_api_from_cpp from_cpp.cpp)
target_link_libraries(test_api_from_cpp PRIVATE perch::perch PkgConfig::CMOCKA)
target_compile_features(test_api_from_cpp PRIVATE cxx_std_17)
add_test(NAME api/from_cpp COMMAND test_api_from_cpp)
