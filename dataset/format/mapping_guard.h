/* Surviving a mapped file that is cut short. Touching a page that the file has lost, or that the
 * disk cannot read, raises SIGBUS. If the program's handler passes that on, a guarded mapping turns
 * into zeros, and its reader, which must ask afterwards, throws away what it made. */
#ifndef PERCH_DATASET_FORMAT_MAPPING_GUARD_H
#define PERCH_DATASET_FORMAT_MAPPING_GUARD_H

#include <stdbool.h>
#include <stddef.h>

typedef struct mapping_guard mapping_guard;

/* NULL if too many mappings are guarded already. */
mapping_guard *guard_mapping(void *start, size_t bytes);
bool guard_has_tripped(const mapping_guard *guard);

/* Call it before unmapping. NULL is allowed. */
void guard_release(mapping_guard *guard);

#endif
