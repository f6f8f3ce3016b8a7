/* Judging an edge list once it is read. What was only assumed of it stands unless the file has the
 * marks of another reading, and then the user is asked. */
#ifndef PERCH_DATASET_IMPORT_SCHEMA_ENDS_CHECK_H
#define PERCH_DATASET_IMPORT_SCHEMA_ENDS_CHECK_H

#include "dataset/import/schema/columns.h"

/* With fewer edges, any of these marks may be chance. */
enum { ENOUGH_EDGES = 4 };

/* What the two ends have in common. It takes a pass over the edges, so it is found only once
 * something cheaper has raised a doubt. */
typedef struct end_counts {
    int64_t edges; /* 0 until it is found */
    int64_t distinct[2];

    /* The rest are 0 between two types. */
    int64_t shared;        /* ids at both ends */
    int64_t shared_listed; /* those that are text or very large */
    int64_t loops;
    int64_t rising; /* edges from a lower handle to a higher */
} end_counts;

typedef struct edge_list {
    const schema_file *file;
    const text_table *table;
    const column_choice *choice;
    const field_job *job;
    matrix handles;
    int64_t count;
    end_counts counts;
} edge_list;

/* Fills in `counts`, unless that is done. */
perch_status count_ends(edge_list *list, perch_error *err);

/* Whether the first rows count both ends in one sequence as they meet them, as a crawl does. Things
 * that are counted apart would both start at the same number. */
bool is_numbered_as_met(const edge_list *list);

/* Is the first row an edge, are the right columns the ends, and are the ends one type of node? */
perch_status check_first_row(const edge_list *list, perch_error *err);
perch_status check_end_columns(edge_list *list, perch_error *err);
perch_status check_end_types(edge_list *list, perch_error *err);

#endif
