/* The steps of machine_build that come after the link graph is complete. */
#ifndef PERCH_PLACEMENT_MACHINE_BUILD_H
#define PERCH_PLACEMENT_MACHINE_BUILD_H

#include "placement/machine/spec.h"

perch_status find_cliques(const machine_spec *spec, machine *host, perch_error *err);

/* Copies the spec's notes, and adds one for each kind of thing that was assumed. */
perch_status write_notes(const machine_spec *spec, machine *host, perch_error *err);

perch_status add_note(machine *host, perch_error *err, const char *format, ...) PRINTF_LIKE(3, 4);

#endif
