/* One store for all the ranks of a host. The first lays it out and allocates its host memory, which
 * the others map; each GPU's memory is allocated by the first rank on that GPU. All then fill it.
 *
 * Every call is a collective of all ranks, including those that have a host to themselves. */
#ifndef PERCH_RUNTIME_STORE_SHARING_H
#define PERCH_RUNTIME_STORE_SHARING_H

#include "runtime/store/store.h"

/* Gives the others the first rank's caches, views and homes. */
perch_status share_layout(store *rows, perch_error *err);

/* Maps into the others the arrays that the first rank has allocated since the last call. */
perch_status share_arrays(store *rows, perch_error *err);

/* Maps the stripes that this rank's GPU reads and other ranks have allocated. */
perch_status share_gpu_stripes(store *rows, perch_error *err);

#endif
