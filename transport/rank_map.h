/* Who the ranks are: which of them share a machine, and which share memory. */
#ifndef PERCH_TRANSPORT_RANK_MAP_H
#define PERCH_TRANSPORT_RANK_MAP_H

#include "transport/communicator.h"

/* How rows travel from a peer: shared, read one-sidedly, or requested by one of two carriers. */
typedef enum peer_route { ROUTE_AUTO, ROUTE_SHM, ROUTE_RDMA, ROUTE_TCP, ROUTE_UCX } peer_route;

/* As a setting, `ucx` too means TCP unless `cluster.requests` chooses UCX. */
static inline bool is_by_requests(peer_route way)
{
    return way == ROUTE_TCP || way == ROUTE_UCX;
}

/* As `cluster.route` spells them, and then NULL. */
extern const char *const peer_route_names[];

enum { TOKEN_BYTES = 16 };

/* Machines and hosts are each named by their lowest rank. */
typedef struct rank_map {
    int32_t rank;
    int32_t ranks;
    const int32_t *machines; /* by rank */
    /* By rank. The ranks of a host share its stores. They are those of a machine, unless the route
     * is forced to be a network's, which makes each rank a host of its own. */
    const int32_t *hosts;
    uint8_t token[TOKEN_BYTES]; /* random, and known only to the ranks */
} rank_map;

/* The same for processes that have one kernel and one network namespace. */
uint64_t network_identity(void);

/* A collective. PERCH_EINVAL if the route is shared memory and the ranks have none. */
perch_status rank_map_gather(const communicator *ranks, peer_route route, arena *pool,
                             rank_map *out, perch_error *err);

static inline bool shares_host_with(const rank_map *all, int32_t peer)
{
    return all->hosts[peer] == all->hosts[all->rank];
}

/* A rank's position among those with the same entry in `machines` or `hosts`, and their number. */
typedef struct local_rank {
    int32_t index;
    int32_t count;
} local_rank;

local_rank local_rank_of(const rank_map *all, const int32_t *grouping, int32_t rank);

#endif
