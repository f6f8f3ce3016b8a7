/* What the two ends of an edge list have in common. It takes a pass over the edges, so it is taken
 * only once something cheaper has raised a doubt. */
#ifndef PERCH_DATASET_IMPORT_SCHEMA_END_COUNTS_H
#define PERCH_DATASET_IMPORT_SCHEMA_END_COUNTS_H

#include "dataset/import/schema/schema.h"

typedef struct end_counts {
    int64_t edges; /* 0 until it is taken */
    int64_t distinct[2];

    /* The rest are 0 between two types. */
    int64_t shared;        /* ids at both ends */
    int64_t shared_listed; /* those that are text or very large */
    int64_t loops;
    int64_t rising; /* edges from a lower handle to a higher */
} end_counts;

/* `handles` are the edges' ends, before their ids are numbered. Does nothing the second time. */
perch_status end_counts_find(const schema *files, const schema_type *edges, const matrix *handles,
                             end_counts *out, perch_error *err);

#endif
