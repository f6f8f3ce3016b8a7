perch_layer(transport EXCEPT mpi USES perch_base ${CMAKE_DL_LIBS})

# UCX and libibverbs are loaded at run time, so only their headers are needed.
find_path(PERCH_UCX_INCLUDE_DIR ucp/api/ucp.h REQUIRED)
find_path(PERCH_VERBS_INCLUDE_DIR infiniband/verbs.h REQUIRED)
target_include_directories(perch_transport SYSTEM PUBLIC ${PERCH_UCX_INCLUDE_DIR}
                           ${PERCH_VERBS_INCLUDE_DIR})

add_subdirectory(mpi)
