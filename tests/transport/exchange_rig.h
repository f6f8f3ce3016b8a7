/* What the tests of the exchange share: a rank that has one open, and a handler to talk to. */
#ifndef PERCH_TESTS_EXCHANGE_RIG_H
#define PERCH_TESTS_EXCHANGE_RIG_H

#include "tests/support/ranks.h"
#include "transport/requests/exchange.h"

/* How the ranks are dealt over hosts: all on one, each on its own, or two on each. The last is
 * each on its own, with UCX in place of TCP. */
typedef enum layout { ONE_HOST, OWN_HOSTS, PAIRS, OVER_UCX } layout;

typedef struct rig {
    int32_t rank;
    communicator ranks;
    rank_map all;
    int32_t hosts[MOST_TEST_RANKS];
    arena pool;
    tcp_options network;
    bool uses_ucx;
    exchange *line;
    _Atomic int64_t served;
    atomic_bool is_held; /* the handler waits until it is not */
    atomic_bool is_seated[EXCHANGE_THREADS];
} rig;

/* For a timeout that no test is meant to reach. */
#define AMPLE_SECONDS 60.0

/* By which a busy machine may make a rank late. */
#define SLACK_SECONDS 10.0

void rig_prepare(rig *self, const perch_group *group, layout hosts, double timeout);
perch_status rig_try_open(rig *self);
void rig_open(rig *self, const perch_group *group, layout hosts, double timeout);
void rig_close(rig *self);

/* A request is this and then the pattern of `seed`. Its reply is the pattern of `seed` plus the
 * serving rank. */
typedef struct order {
    uint64_t seed;
    uint64_t reply_bytes;
    uint32_t nap_microseconds;
    perch_status refusal;
} order;

typedef struct errand {
    call made;
    order asked;
} errand;

void errand_start(rig *self, errand *trip, int32_t peer, order asked, size_t request_bytes);

/* Asserts that a reply which arrives is the right one. It frees the errand's buffers. */
perch_status errand_await(rig *self, errand *trip);
perch_status ask_for(rig *self, int32_t peer, order asked);

void nap(double seconds);

/* Naps, and returns the share of a core that the process used meanwhile. */
double busy_share(double seconds);

size_t count_entries(const char *folder);

/* A test that is run for the two channels with sockets, or for all, with the layout as its state.
 */
#define ON_ALL_CARRIERS(test) ON_BOTH_CARRIERS(test), ON_LAYOUT(test, OVER_UCX)
#define ON_BOTH_CARRIERS(test) ON_LAYOUT(test, ONE_HOST), ON_LAYOUT(test, OWN_HOSTS)
#define ON_LAYOUT(test, hosts)                                                                     \
    {                                                                                              \
#test " on " #hosts, test, NULL, NULL, &(layout){hosts },                                  \
    }
#define LAYOUT(context) (*(const layout *)(context))

#endif
