/* Shared by the two halves of the reader of hwloc's XML. */
#ifndef PERCH_PLACEMENT_MACHINE_READERS_HWLOC_H
#define PERCH_PLACEMENT_MACHINE_READERS_HWLOC_H

#include "placement/machine/readers/readers.h"

static inline bool is_object(const xml_element *element, const char *type)
{
    return xml_is(element, "object") && same_text(xml_value(element, "type"), type);
}

/* Reads the NVLink and XGMI matrices, once the GPUs are in order. */
perch_status read_hwloc_links(machine_spec *spec, const xml_element *root, perch_error *err);

#endif
