/* Looking at machines through short texts, which make assertions easy to read. */
#ifndef PERCH_TESTS_MACHINE_HELPERS_H
#define PERCH_TESTS_MACHINE_HELPERS_H

#include "tests/support/check.h"

#include "placement/machine/machine.h"

machine *machine_at(const char *path);
machine *machine_from(const char *text);

/* "[[0,3],[1,2]]" */
const char *cliques_of(const machine *host);

route route_between(const machine *host, const char *from, const char *to);

/* The components on the route, such as "vram0 gpu0 fabric gpu1". */
const char *path_between(const machine *host, const char *from, const char *to);

bool has_note(const machine *host, const char *words);

/* Every route must be an unbroken chain of links that keeps out of other GPUs. */
void assert_routes_are_sound(const machine *host);

/* Writing the machine as YAML and reading that must change no component, link or figure. */
void assert_round_trip(const machine *host);

/* The index of the GPU at a PCI address, however that is padded, or -1. */
int machine_find_gpu(const machine *host, const char *pci);

#endif
