#include "transport/mpi/listeners.h"

#include "base/file.h"
#include "base/number.h"
#include "transport/mpi/rounds.h"

#include <ifaddrs.h>
#include <linux/filter.h>
#include <netinet/in.h>
#include <netinet/ip.h>
#include <stdlib.h>

#define WHAT "the ranks' addresses"

/* The most that fit the 20 KiB which older kernels allow a socket's filter. */
enum { MOST_RANGES = 400 };

/* In the host's byte order, which is how a filter loads them. */
typedef struct address_list {
    uint32_t *items;
    size_t count;
} address_list;

static int option_of(int socket, int option)
{
    int value = 0;
    getsockopt(socket, SOL_SOCKET, option, &value, &(socklen_t){sizeof value});
    return value;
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
            option_of((int)fd, SO_DOMAIN) == AF_INET && !has_socket(known, (int)fd))
            out->sockets[out->count++] = (int)fd;
    }
    return PERCH_OK;
}

/* Counts this host's addresses, and stores the first `room` of them. */
static int own_addresses(const struct ifaddrs *first, uint32_t *out, int room)
{
    int count = 0;
    for (const struct ifaddrs *entry = first; entry; entry = entry->ifa_next) {
        const struct sockaddr_in *address = (const void *)entry->ifa_addr;
        if (address && address->sin_family == AF_INET && count++ < room)
            out[count - 1] = ntohl(address->sin_addr.s_addr);
    }
    return count;
}

static int compare_addresses(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) -
           (*(const uint32_t *)a < *(const uint32_t *)b);
}

/* Sorted. A host with fewer than others is padded with 0.0.0.0, from which nothing connects. */
static perch_status gather_addresses(const struct ifaddrs *own, arena *pool, address_list *out,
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
        return fail_memory(err, WHAT);
    own_addresses(own, out->items + (size_t)rank * (size_t)most, most);
    TRY(check_mpi(MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, out->items, most, MPI_UINT32_T,
                                MPI_COMM_WORLD),
                  "MPI_Allgather", err));
    qsort(out->items, out->count, sizeof *out->items, compare_addresses);
    return PERCH_OK;
}

/* Passes the sorted addresses, as ranges that span any gap of up to `gap`. False if too many. */
static bool write_filter(address_list hosts, uint64_t gap, struct sock_fprog *out)
{
    const uint32_t source = (uint32_t)(SKF_NET_OFF + (int)offsetof(struct iphdr, saddr));
    struct sock_filter *step = out->filter;
    *step++ = (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, source);
    for (size_t i = 0, ranges = 0; i < hosts.count; i++) {
        if (++ranges > MOST_RANGES)
            return false;
        *step++ = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, hosts.items[i], 0, 2);
        while (i + 1 < hosts.count && hosts.items[i + 1] - hosts.items[i] <= gap)
            i++;
        *step++ = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, hosts.items[i], 1, 0);
        *step++ = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, UINT32_MAX);
    }
    *step++ = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, 0);
    out->len = (unsigned short)(step - out->filter);
    return true;
}

perch_status listeners_confine(listener_list open, arena *pool, perch_error *err)
{
    struct ifaddrs *own;
    if (getifaddrs(&own) != 0)
        return fail_errno(err, "cannot list the network's interfaces");
    address_list hosts;
    const perch_status status = gather_addresses(own, pool, &hosts, err);
    freeifaddrs(own);
    TRY(status);
    struct sock_filter steps[3 * MOST_RANGES + 2];
    struct sock_fprog filter = {.filter = steps};
    for (uint64_t gap = 1; !write_filter(hosts, gap, &filter);)
        gap *= 2;
    /* A sandbox that has no filters is no reason to refuse the job. */
    for (size_t i = 0; i < open.count; i++)
        setsockopt(open.sockets[i], SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter);
    return PERCH_OK;
}
