/* What one read costs a reader, and so where it looks first. The stores and the cost model both
 * follow this order, which is why a plan's predictions hold when it runs. */
#ifndef PERCH_PLACEMENT_READ_PRICE_H
#define PERCH_PLACEMENT_READ_PRICE_H

#include "placement/coverage.h"

/* One read of a table's row, or one visit to a list. */
typedef struct read_kind {
    bool is_list;
    double bytes;    /* delivered */
    double entries;  /* drawn from a list */
    double probes;   /* further entries that are read to find times and weights */
    bool is_divided; /* the source lies in several places, so each row must be looked up first */
} read_kind;

/* The price of one read. Bytes that a GPU cannot read in place take two legs: a CPU reads them, and
 * they are then copied to the GPU. */
typedef struct price {
    double cpu_seconds;
    double gpu_seconds;
    double storage_reads;
    double network_bytes;
    struct {
        const route *path; /* NULL: no such leg */
        double bytes;
    } legs[2];
} price;

/* Readers are named as in resources.h. */
bool can_reach(const resources *usable, size_t reader, size_t memory_index);

/* A list may straddle the memories of a shard, so it is read only from one that is all in reach. */
bool reaches_all_of(const resources *usable, size_t reader, const replica *copy);

price price_from_memory(const resources *usable, size_t reader, size_t memory_index,
                        read_kind kind);

/* From a mapped file or the caller's array, whose page is on that NUMA node. */
price price_in_place(const resources *usable, size_t reader, size_t node, read_kind kind);

/* `storage` is the route from the files to the reader's NUMA node. */
price price_from_storage(const resources *usable, size_t reader, const route *storage,
                         read_kind kind);

/* From another host. `nic` is the route from the reader's NIC to its NUMA node, or NULL if the
 * machine has none. Hosts are taken to be alike, so what the owner does is charged to this one. */
price price_from_network(const resources *usable, size_t reader, const route *nic, read_kind kind,
                         bool one_sided);

/* What the host's ranks can bring in together, in bytes a second. */
double network_bandwidth(const resources *usable);

/* The host memory that a reader's CPU work is done in. */
size_t nearest_host_memory(const resources *usable, size_t reader);

/* Writes the replicas that the reader can reach some of, the cheapest first, and for a GPU
 * those that it reads in place before the rest. `order` has room for all of the coverage's. Returns
 * how many there are. */
size_t replicas_by_price(const coverage *covered, size_t reader, size_t *order);

#endif
