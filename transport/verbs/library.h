/* libibverbs, loaded when it is first needed.
 *
 * ibv_post_send, ibv_poll_cq and ibv_req_notify_cq are inline functions that only call through the
 * device's own table, so they are used as they are. The others go through `ibv`. */
#ifndef PERCH_TRANSPORT_VERBS_LIBRARY_H
#define PERCH_TRANSPORT_VERBS_LIBRARY_H

#include "base/error.h"

#include <infiniband/verbs.h>

/* Each is a member's name and a symbol. Where the header also has a macro of that name, as for
 * ibv_query_port, this is the function behind it. */
#define VERBS_FUNCTIONS(X)                                                                         \
    X(ack_cq_events, ibv_ack_cq_events)                                                            \
    X(alloc_pd, ibv_alloc_pd)                                                                      \
    X(close_device, ibv_close_device)                                                              \
    X(create_comp_channel, ibv_create_comp_channel)                                                \
    X(create_cq, ibv_create_cq)                                                                    \
    X(create_qp, ibv_create_qp)                                                                    \
    X(dealloc_pd, ibv_dealloc_pd)                                                                  \
    X(dereg_mr, ibv_dereg_mr)                                                                      \
    X(destroy_comp_channel, ibv_destroy_comp_channel)                                              \
    X(destroy_cq, ibv_destroy_cq)                                                                  \
    X(destroy_qp, ibv_destroy_qp)                                                                  \
    X(fork_init, ibv_fork_init)                                                                    \
    X(free_device_list, ibv_free_device_list)                                                      \
    X(get_cq_event, ibv_get_cq_event)                                                              \
    X(get_device_list, ibv_get_device_list)                                                        \
    X(is_fork_initialized, ibv_is_fork_initialized)                                                \
    X(modify_qp, ibv_modify_qp)                                                                    \
    X(open_device, ibv_open_device)                                                                \
    X(query_device, ibv_query_device)                                                              \
    X(query_gid_ex, _ibv_query_gid_ex)                                                             \
    X(query_port, ibv_query_port)                                                                  \
    X(query_pkey, ibv_query_pkey)                                                                  \
    X(reg_mr, ibv_reg_mr_iova2)                                                                    \
    X(wc_status_str, ibv_wc_status_str)

typedef struct verbs_library {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is within a declarator */
#define DECLARE(name, symbol) __typeof__(symbol) *name;
    VERBS_FUNCTIONS(DECLARE)
#undef DECLARE
} verbs_library;

/* Filled in by the first verbs_library_load that succeeds. */
extern verbs_library ibv;

/* PERCH_EUNSUPPORTED if it is absent or too old. */
perch_status verbs_library_load(perch_error *err);

#endif
