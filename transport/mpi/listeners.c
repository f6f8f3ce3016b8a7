#include "transport/mpi/listeners.h"

#include "base/allgather.h"
#include "base/file.h"
#include "base/number.h"
#include "transport/mpi/rounds.h"
#include "transport/mpi/source_filter.h"

#include <ifaddrs.h>

static int option_of(int socket, int option)
{
    int value = 0;
    getsockopt(socket, SOL_SOCKET, option, &value, &(socklen_t){sizeof value});
    return value;
}

static bool is_of_internet(int socket)
{
    const int family = option_of(socket, SO_DOMAIN);
    return family == AF_INET || family == AF_INET6;
}

static bool has_socket(listener_list list, int socket)
{
    for (size_t i = 0; i < list.count; i++)
        if (list.sockets[i] == socket)
            return true;
    return false;
}

perch_status listeners_find(listener_list known, arena *pool, listener_list *out, perch_error *err)
{
    char **names;
    size_t count;
    TRY(folder_list(pool, "/proc/self/fd", &names, &count, err));
    *out = (listener_list){arena_alloc(pool, count + 1, sizeof *out->sockets)};
    if (!out->sockets)
        return fail_memory(err, "a list of sockets");
    for (size_t i = 0; i < count; i++) {
        int64_t fd;
        if (parse_integer(names[i], &fd) && option_of((int)fd, SO_ACCEPTCONN) &&
            is_of_internet((int)fd) && !has_socket(known, (int)fd))
            out->sockets[out->count++] = (int)fd;
    }
    return PERCH_OK;
}

static perch_status list_addresses(const struct ifaddrs *first, arena *pool, source_list *out,
                                   perch_error *err)
{
    for (const struct ifaddrs *entry = first; entry; entry = entry->ifa_next) {
        if (!(out->items = arena_grow(pool, out->items, out->count, sizeof *out->items)))
            return fail_memory(err, "the ranks' addresses");
        out->count += source_address_of(entry->ifa_addr, &out->items[out->count]);
    }
    return PERCH_OK;
}

static perch_status gather_over_world(void *context, const void *mine, size_t bytes, void *all,
                                      perch_error *err)
{
    (void)context;
    return check_mpi(
        MPI_Allgather(mine, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE, MPI_COMM_WORLD),
        "MPI_Allgather", err);
}

perch_status listeners_confine(listener_list open, arena *pool, perch_error *err)
{
    struct ifaddrs *first;
    if (getifaddrs(&first) != 0)
        return fail_errno(err, "cannot list the network's interfaces");
    source_list own = {0};
    const perch_status status = list_addresses(first, pool, &own, err);
    freeifaddrs(first);
    TRY(status);
    fixed_allgather world = {gather_over_world};
    MPI_Comm_size(MPI_COMM_WORLD, &world.ranks);
    void *addresses;
    size_t bytes;
    TRY(allgather_joined(world, (byte_span){own.items, own.count * sizeof *own.items}, pool,
                         &addresses, &bytes, err));
    const source_list hosts = {addresses, bytes / sizeof *own.items};
    /* A sandbox that has no filters is no reason to refuse the job. */
    for (size_t i = 0; i < open.count; i++)
        source_filter_attach(open.sockets[i], hosts);
    return PERCH_OK;
}
