/* A process's share of this host, beside the others that its launcher started there. Ranks that
 * form a group need none of this: they ask one another. */
#ifndef PERCH_PLACEMENT_MACHINE_HOST_SHARE_H
#define PERCH_PLACEMENT_MACHINE_HOST_SHARE_H

#include "placement/machine/machine.h"

typedef struct host_share {
    uint64_t processes; /* on the host, this one included */
    uint64_t cpus;      /* at least 1 */
} host_share;

/* From the launcher's environment. Without one, or of a described machine, the share is all. */
host_share share_of_host(const machine *host);

#endif
