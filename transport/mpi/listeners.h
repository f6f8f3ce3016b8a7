/* The TCP ports that MPI opens as it starts. Open MPI listens on every interface, whatever it is
 * told, and the UCX that it may load writes to memory for whoever connects. Neither can be given a
 * password, but the kernel can keep from them every packet that is not from a rank's host. */
#ifndef PERCH_TRANSPORT_MPI_LISTENERS_H
#define PERCH_TRANSPORT_MPI_LISTENERS_H

#include "base/arena.h"

typedef struct listener_list {
    int *sockets;
    size_t count;
} listener_list;

/* The IP sockets on which this process listens, but for those in `known`. */
perch_status listeners_find(listener_list known, arena *pool, listener_list *out, perch_error *err);

/* A collective of MPI_COMM_WORLD. */
perch_status listeners_confine(listener_list open, arena *pool, perch_error *err);

#endif
