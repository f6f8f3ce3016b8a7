/* Working out what each array of a source is, and that their sizes agree, before any is written. */
#ifndef PERCH_DATASET_IMPORT_SURVEY_H
#define PERCH_DATASET_IMPORT_SURVEY_H

#include "dataset/import/source.h"

typedef enum import_role {
    ROLE_NONE, /* edge_index, a count, or something left out */
    ROLE_NODE_TABLE,
    ROLE_EDGE_TABLE,
    ROLE_SPLIT_IDS,
    ROLE_SPLIT_MASK,
} import_role;

typedef struct survey {
    bool has_edges;
    matrix edges; /* [E, 2] */
    int64_t nodes;
    const char *count_origin; /* follows "there are N nodes" in a message */
    import_role *roles;       /* one per array of the source */
} survey;

perch_status survey_source(const import_source *source, survey *out, perch_error *err);

#endif
