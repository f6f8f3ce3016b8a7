/* One-sided reads of other hosts' memory, over libibverbs. The owner's CPU is not involved. */
#ifndef PERCH_TRANSPORT_VERBS_H
#define PERCH_TRANSPORT_VERBS_H

#include "transport/rank_map.h"

typedef struct verbs verbs;

/* What a fabric may ask of its traffic. All zeros is what most do. */
typedef struct fabric_options {
    uint8_t traffic_class;
    uint8_t service_level;
    uint16_t partition_key;   /* 0 to choose */
    bool is_strictly_ordered; /* on PCIe, which otherwise may reorder the NIC's accesses */
} fabric_options;

typedef struct near_nic {
    const char *name;
    double distance; /* from this rank */
} near_nic;

/* Ranks take the nearest of those that have an active port, and equally near ones by `turn`. */
typedef struct nic_choice {
    const near_nic *nics;
    size_t count;
    size_t turn;
} nic_choice;

typedef struct verbs_options {
    const rank_map *all; /* must outlive it */
    const char *nic;     /* `cluster.nic`, as "mlx5_0" or "mlx5_0:1"; or NULL, and then: */
    nic_choice nearest;
    int gid; /* `cluster.gid`, or -1 to choose */
    const perch_observer *observer;
    fabric_options fabric;
} verbs_options;

/* A collective, which connects every two ranks of different hosts that can read one another. That a
 * rank has no device, or cannot reach some peer, is no failure: see verbs_reaches. A `nic`, `gid`
 * or partition key that some rank cannot use fails them all. The communicator must outlive the
 * result, whose waits also heed the communicator's `health`, from any thread. In a forked child,
 * calls give PERCH_EFORKED, and closing leaves the parent's connections alone. */
perch_status verbs_open(const communicator *ranks, const verbs_options *options, verbs **out,
                        perch_error *err);

/* Also ends every exposure. No read may be under way, and no RDMA buffer open. NULL is allowed. */
void verbs_close(verbs *self);

/* PERCH_EUNSUPPORTED, saying why not, unless trial reads have worked in both directions. */
perch_status verbs_reaches(const verbs *self, int32_t peer, perch_error *err);

/* Whether this rank has a device open. */
bool verbs_has_device(const verbs *self);

/* What a peer needs to read some memory. It is plain data, to be sent as it is. */
typedef struct region {
    uint64_t address;
    uint64_t bytes;
    uint64_t key;
} region;

/* Lets peers read the bytes, and never write them. The pages are locked where they lie, so they
 * must be placed and filled first. PERCH_ENOMEM names the limit on locked memory and the need.
 * PERCH_EUNSUPPORTED: there is no device, or it cannot take such memory or so much at once. */
perch_status verbs_expose(verbs *self, const void *data, uint64_t bytes, const char *what,
                          region *out, perch_error *err);

/* Memory that reads may land in. Any thread may open and close its own. */
typedef struct rdma_buffer rdma_buffer;
perch_status rdma_buffer_open(verbs *self, void *data, size_t bytes, rdma_buffer **out,
                              perch_error *err);
void rdma_buffer_close(rdma_buffer *target);

/* Reads row places[i] of a region to out + i * row_bytes. It and its arrays must stay put from
 * verbs_start until verbs_await returns, after which nothing lands, whatever the result. */
typedef struct row_read {
    int32_t peer;
    region from;
    size_t row_bytes; /* any size, even beyond the device's largest message */
    const int64_t *places;
    int64_t count;
    rdma_buffer *target;
    void *out; /* within it */

    /* The module's own. */
    struct read_state {
        struct row_read *next; /* in the peer's queue */
        int64_t row;           /* this and the next are how far it has been posted */
        uint64_t within_row;
        unsigned chains; /* under way */
        bool is_submitted;
        bool is_queued;
        perch_status status;
    } state;
} row_read;

/* Any number of threads may have any number of reads under way, from any peers, and await them in
 * any order. PERCH_EPEER names a peer that refused a read, or made no progress for the timeout, and
 * every later read from it fails too. PERCH_ERANGE is for a place outside the region. */
void verbs_start(verbs *self, row_read *read);
perch_status verbs_await(verbs *self, row_read *read, perch_error *err);

#endif
