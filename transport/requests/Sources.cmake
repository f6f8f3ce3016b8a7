# Requests, and where they are listened for. UCX is loaded at run time, so only its headers count.
find_path(PERCH_UCX_INCLUDE_DIR ucp/api/ucp.h REQUIRED)
target_sources(perch_transport PRIVATE
               requests/calls.c requests/connections.c requests/exchange.c requests/handshake.c
               requests/letters.c requests/local.c requests/offers.c requests/serve.c
               requests/tcp.c requests/threads.c requests/ucx.c requests/ucx_library.c
               requests/watch.c requests/wire.c tcp/endpoint.c tcp/interfaces.c tcp/settings.c)
target_include_directories(perch_transport SYSTEM PUBLIC ${PERCH_UCX_INCLUDE_DIR})
target_link_libraries(perch_transport PUBLIC ${CMAKE_DL_LIBS})
