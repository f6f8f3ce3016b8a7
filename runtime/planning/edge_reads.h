#ifndef PERCH_RUNTIME_PLANNING_EDGE_READS_H
#define PERCH_RUNTIME_PLANNING_EDGE_READS_H

#include "placement/hotness.h"
#include "runtime/scheme/scheme.h"

/* Completes an estimate with the reads of edge tables' rows, from those of the lists: each visit to
 * a list is taken to draw the last hop's fanout. */
perch_status estimate_edge_reads(const scheme *sampling, estimate *out, perch_error *err);

#endif
