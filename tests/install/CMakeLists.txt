# What can be checked without building perch again; `./dev check install` does the rest.
if(NOT PERCH_INSTALL OR PERCH_SANITIZE)
  return()
endif()

foreach(mode prefix deb subdirectory)
  add_test(NAME install/${mode}
           COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/check.sh ${mode} ${PROJECT_BINARY_DIR})
  set_tests_properties(install/${mode} PROPERTIES LABELS slow SKIP_RETURN_CODE 77 TIMEOUT 600)
endforeach()
