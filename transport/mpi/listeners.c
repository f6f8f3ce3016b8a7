#include "transport/mpi/listeners.h"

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

/* Counts this host's addresses, and stores the first `room` of them. */
static int own_addresses(const struct ifaddrs *first, source_address *out, int room)
{
    int count = 0;
    for (const struct ifaddrs *entry = first; entry; entry = entry->ifa_next) {
        source_address address;
        if (source_address_of(entry->ifa_addr, &address) && count++ < room)
            out[count - 1] = address;
    }
    return count;
}

/* A host with fewer than others is padded with zeros, from which nothing connects. */
static perch_status gather_addresses(const struct ifaddrs *own, arena *pool, source_list *out,
                                     perch_error *err)
{
    int rank;
    int ranks;
    int most = own_addresses(own, NULL, 0);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    TRY(check_mpi(MPI_Allreduce(MPI_IN_PLACE, &most, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD),
                  "MPI_Allreduce", err));
    out->count = (size_t)ranks * (size_t)most;
    if (!(out->items = arena_alloc(pool, out->count + 1, sizeof *out->items)))
        return fail_memory(err, "the ranks' addresses");
    own_addresses(own, out->items + (size_t)rank * (size_t)most, most);
    return check_mpi(MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, out->items,
                                   most * (int)sizeof *out->items, MPI_BYTE, MPI_COMM_WORLD),
                     "MPI_Allgather", err);
}

perch_status listeners_confine(listener_list open, arena *pool, perch_error *err)
{
    struct ifaddrs *own;
    if (getifaddrs(&own) != 0)
        return fail_errno(err, "cannot list the network's interfaces");
    source_list hosts;
    const perch_status status = gather_addresses(own, pool, &hosts, err);
    freeifaddrs(own);
    TRY(status);
    /* A sandbox that has no filters is no reason to refuse the job. */
    for (size_t i = 0; i < open.count; i++)
        source_filter_attach(open.sockets[i], hosts);
    return PERCH_OK;
}
