/* Shared by the two halves of the reader of YAML descriptions. */
#ifndef PERCH_PLACEMENT_MACHINE_READERS_YAML_H
#define PERCH_PLACEMENT_MACHINE_READERS_YAML_H

#include "placement/machine/figure_text.h"
#include "placement/machine/readers/readers.h"

#define KEYS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Leaves `out` as it is if `node` is NULL. */
static inline perch_status read_int(const doc_node *node, int least, int most, int *out,
                                    perch_error *err)
{
    int64_t value = *out;
    if (node)
        TRY(doc_integer(node, least, most, &value, err));
    *out = (int)value;
    return PERCH_OK;
}

/* Reads `nvswitch`, `links`, `lane_bandwidth` and `sockets`, once the components are known. */
perch_status read_yaml_links(machine_spec *spec, const doc_node *root, perch_error *err);

#endif
