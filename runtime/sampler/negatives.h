/* Drawing pairs of nodes to contrast with a batch's links. */
#ifndef PERCH_RUNTIME_SAMPLER_NEGATIVES_H
#define PERCH_RUNTIME_SAMPLER_NEGATIVES_H

#include "runtime/scheme/scheme.h"

enum { NEGATIVES_AT_A_TIME = 512 };

typedef struct wanted_negative {
    uint64_t stream;
    int64_t time;    /* of the link that it goes with */
    int64_t ends[2]; /* a source and a destination. For a triplet, the source is given and stays */
} wanted_negative;

/* Up to NEGATIVES_AT_A_TIME, none of which depends on another. */
perch_status draw_negatives(const scheme *sampling, wanted_negative *wanted, int64_t count,
                            perch_error *err);

/* The same for rivals, whose `ends` are given as their links'. Each gets another destination,
 * unless it is the only one that can be found. */
perch_status draw_rivals(const scheme *sampling, wanted_negative *wanted, int64_t count,
                         perch_error *err);

#endif
