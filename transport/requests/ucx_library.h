/* UCX, loaded when it is first needed, and kept from doing what a library's guest should not. */
#ifndef PERCH_TRANSPORT_UCX_LIBRARY_H
#define PERCH_TRANSPORT_UCX_LIBRARY_H

#include "base/error.h"

#include <ucp/api/ucp.h>

#define UCX_FUNCTIONS(X)                                                                           \
    X(ucp_am_send_nbx)                                                                             \
    X(ucp_cleanup)                                                                                 \
    X(ucp_config_modify)                                                                           \
    X(ucp_config_read)                                                                             \
    X(ucp_config_release)                                                                          \
    X(ucp_ep_close_nbx)                                                                            \
    X(ucp_ep_create)                                                                               \
    X(ucp_init_version)                                                                            \
    X(ucp_request_check_status)                                                                    \
    X(ucp_request_free)                                                                            \
    X(ucp_worker_arm)                                                                              \
    X(ucp_worker_create)                                                                           \
    X(ucp_worker_destroy)                                                                          \
    X(ucp_worker_get_address)                                                                      \
    X(ucp_worker_get_efd)                                                                          \
    X(ucp_worker_progress)                                                                         \
    X(ucp_worker_release_address)                                                                  \
    X(ucp_worker_set_am_recv_handler)                                                              \
    X(ucp_worker_signal)                                                                           \
    X(ucs_status_string)

/* Valid once ucx_start has succeeded. */
extern struct ucx_functions {
#define DECLARE(name) __typeof__(name) *(name);
    UCX_FUNCTIONS(DECLARE)
#undef DECLARE
} ucx;

enum { UCX_FRAGMENT_BYTES = 256 << 10, UCX_MESSAGE_ID = 0 };

/* A worker for active messages that can be slept on, for one thread at a time. */
typedef struct ucx_instance {
    ucp_context_h context;
    ucp_worker_h worker;
    bool is_counted; /* among those that are running */
} ucx_instance;

/* `station` starts zeroed, and is to be stopped even if this fails. The environment is changed
 * while it runs, so no other thread may be using that. Without a worker, nothing can connect. */
perch_status ucx_start(ucx_instance *instance, bool with_worker, perch_error *err);
void ucx_stop(ucx_instance *instance);

/* Fails with "UCX cannot WHAT" unless `code` is UCS_OK. */
perch_status ucx_check(ucs_status_t code, const char *what, perch_error *err);

#endif
