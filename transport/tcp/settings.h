/* What a user may say of where ranks listen. */
#ifndef PERCH_TRANSPORT_TCP_SETTINGS_H
#define PERCH_TRANSPORT_TCP_SETTINGS_H

#include "base/error.h"

/* `cluster.interface` and `cluster.ports`; either may be NULL. */
typedef struct tcp_options {
    const char *interfaces;
    const char *ports;
} tcp_options;

/* Both are 0 to let the kernel choose. */
typedef struct port_range {
    uint16_t first;
    uint16_t last;
} port_range;

#define PORT_RANGE_FORM "a port, or a range such as 20000-20063"

bool parse_port_range(const char *text, port_range *out);

typedef struct tcp_setting {
    const char *text;   /* NULL: nothing is said */
    const char *source; /* the key or the variable that says it */
} tcp_setting;

/* Each takes the value of its key, or NULL. Without one it takes UCX's variable, with which
 * clusters are set up for other programs too. Interfaces are separated by commas. */
tcp_setting interfaces_setting(const char *given);
tcp_setting ports_setting(const char *given);

bool names_interface(tcp_setting interfaces, const char *name);
perch_status ports_of(tcp_setting ports, port_range *out, perch_error *err);

#endif
