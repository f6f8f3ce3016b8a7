/* A catalog is what a job reads: its dataset as this rank has it, and the tables and lists that
 * stores hold. Each of those is a *source* of rows. */
#ifndef PERCH_RUNTIME_CATALOG_H
#define PERCH_RUNTIME_CATALOG_H

#include "kernels/allowed.h"
#include "kernels/kernels.h"
#include "placement/workload.h"
#include "runtime/parts/view.h"

typedef struct catalog_entry {
    size_t type; /* the node type whose ids index it; of an edge table, the edge type */
    const stored_array *columns[MAX_COLUMNS]; /* NULL for those that the job does not read */
} catalog_entry;

/* A table's rows for one type's nodes or edges, which batches carry. */
typedef struct batch_table {
    size_t source;
    bool of_edges;
    size_t type;
} batch_table;

typedef struct catalog {
    arena pool;
    perch_job *job_holder;
    job_settings job;
    perch_dataset *handle;  /* the caller's dataset, or the job's */
    perch_dataset *dataset; /* that, or else the view of its parts */
    parts_view *divided;    /* NULL if every array is whole */
    cluster *peers;
    const kernels *compute;

    /* Two views of the same sources: each edge type's lists under its own index, then the tables.
     */
    row_source *sources;
    catalog_entry *entries;
    size_t count;
    batch_table *carried; /* by batches */
    size_t carried_count;
    bool edge_ids; /* asked for, or needed for an edge table */
} catalog;

/* `dataset` is NULL to open the job's own. Call catalog_close whatever the result. */
perch_status catalog_open(catalog *out, const perch_job *job, perch_dataset *dataset,
                          cluster *peers, perch_error *err);

void catalog_close(catalog *data);

/* Whether other ranks hold some parts. */
static inline bool catalog_has_remote_parts(const catalog *data)
{
    return data->divided && data->divided->parts.held.count < data->divided->parts.count;
}

/* The source's first column if that is divided, else NULL. */
static inline const dist_array *dist_array_of(const catalog *data, size_t source)
{
    return data->entries[source].columns[0]->dist;
}

/* The edge type whose tables an edge type's ids index: itself, or the one that it mirrors. */
static inline size_t table_owner(const catalog *data, size_t relation)
{
    const int64_t original = data->dataset->edges[relation].reverse_of;
    return original == NOT_A_REVERSE ? relation : (size_t)original;
}

/* Whether an edge type's ids are wanted and are positions in the dataset, which a copy of some
 * lists does not preserve. A GPU then needs to know where each list came from. */
bool catalog_needs_origins(const catalog *data, size_t source);

/* In bytes, over all the sources. */
size_t catalog_widest_row(const catalog *data);

/* An owner's table for "NAME" or "TYPE/NAME", or NULL. */
const stored_array *table_of(array_owner owner, const char *name);

static inline array_owner node_owner(const catalog *data, size_t type)
{
    return dataset_owner_at(data->dataset, type);
}

static inline array_owner edge_owner(const catalog *data, size_t relation)
{
    return dataset_owner_at(data->dataset,
                            data->dataset->node_type_count + table_owner(data, relation));
}

/* Fails, suggesting names, unless some type has that table and all that do have one column. */
perch_status check_column(const catalog *data, placed_text name, const char *key, bool of_nodes,
                          bool of_edges, perch_error *err);

/* The step of catalog_open that finds the tables. Their sources come after those of the lists,
 * which are left for the sampling scheme to fill in. */
perch_status find_tables(catalog *data, perch_error *err);

/* The source of a table that the job reads, by "NAME" or "TYPE/NAME". */
perch_status catalog_table(const catalog *data, const char *name, size_t *source, perch_error *err);

/* Lets go of the pages of mapped files that planning has touched. */
void catalog_release_pages(const catalog *data);

#endif
