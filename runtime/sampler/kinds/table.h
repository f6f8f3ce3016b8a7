/* The table of the kinds of sampling. */
#ifndef PERCH_RUNTIME_SAMPLER_KINDS_TABLE_H
#define PERCH_RUNTIME_SAMPLER_KINDS_TABLE_H

#include "runtime/sampler/kinds/kind.h"

/* Gives each edge type of a resolved scheme its kind. */
void choose_kinds(scheme *sampling);

/* The most that any of the scheme's kinds needs. */
typedef struct kind_scratch {
    size_t for_a_chunk;
    size_t for_an_edge;
} kind_scratch;

kind_scratch scratch_of_kinds(const scheme *sampling);

#endif
