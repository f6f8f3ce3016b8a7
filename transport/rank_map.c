#include "transport/rank_map.h"

#include "base/mix.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

const char *const peer_route_names[] = {"auto", "shm", "rdma", "tcp", "ucx", NULL};

typedef struct introduction {
    uint64_t machine;
    uint8_t token[TOKEN_BYTES];
} introduction;

uint64_t network_identity(void)
{
    char boot[64] = {0};
    const int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    const ssize_t boot_bytes = fd < 0 ? 0 : read(fd, boot, sizeof boot);
    if (fd >= 0)
        close(fd);
    struct stat network = {0};
    stat("/proc/self/ns/net", &network);
    return mix(XXH3_64bits_withSeed(boot, sizeof boot, (uint64_t)boot_bytes), network.st_ino);
}

/* Ranks are on one machine if they could hand each other memory over a local socket: they have the
 * same kernel, network, name and user. */
static uint64_t machine_identity(void)
{
    char name[HOST_NAME_MAX + 1] = {0};
    gethostname(name, HOST_NAME_MAX);
    return mix(XXH3_64bits_withSeed(name, sizeof name, network_identity()), geteuid());
}

perch_status rank_map_gather(const communicator *ranks, peer_route route, arena *pool,
                             rank_map *out, perch_error *err)
{
    const int32_t count = ranks->group.ranks;
    introduction mine = {machine_identity()};
    introduction *all = arena_alloc(pool, (size_t)count, sizeof *all);
    int32_t *machines = arena_alloc(pool, (size_t)count, sizeof *machines);
    int32_t *hosts = arena_alloc(pool, (size_t)count, sizeof *hosts);
    if (!all || !machines || !hosts)
        return fail_memory(err, "the list of ranks");
    if (count > 1 && getrandom(mine.token, sizeof mine.token, 0) != sizeof mine.token)
        return fail_errno(err, "cannot draw the run's token");
    TRY(comm_allgather(ranks, &mine, sizeof mine, all, err));
    for (int32_t rank = 0; rank < count; rank++) {
        while (all[machines[rank]].machine != all[rank].machine)
            machines[rank]++;
        hosts[rank] = route == ROUTE_RDMA || is_by_requests(route) ? rank : machines[rank];
        if (route == ROUTE_SHM && machines[rank] != 0)
            return fail(err, PERCH_EINVAL,
                        "cluster.route is shm, but ranks 0 and %d are on different hosts", rank);
    }
    *out = (rank_map){ranks->group.rank, count, machines, hosts};
    memcpy(out->token, all[0].token, sizeof out->token);
    return PERCH_OK;
}

local_rank local_rank_of(const rank_map *all, const int32_t *grouping, int32_t rank)
{
    local_rank local = {0};
    for (int32_t other = 0; other < all->ranks; other++) {
        local.index += grouping[other] == grouping[rank] && other < rank;
        local.count += grouping[other] == grouping[rank];
    }
    return local;
}
