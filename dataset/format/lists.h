/* Sorting an edge list into neighbour lists, in little memory whatever its size. */
#ifndef PERCH_DATASET_FORMAT_LISTS_H
#define PERCH_DATASET_FORMAT_LISTS_H

#include "dataset/format/dataset.h"
#include "dataset/format/writer.h"

enum { LIST_OFFSETS, LIST_SOURCES, LIST_IDS, LIST_ARRAYS };

/* "offsets", "sources", "ids" */
extern const char *const list_array_names[LIST_ARRAYS];

static inline stored_array *edge_type_array(edge_type *edges, int which)
{
    stored_array *const arrays[LIST_ARRAYS] = {&edges->offsets, &edges->sources, &edges->ids};
    return arrays[which];
}

typedef struct list_request {
    matrix edges;           /* [E, 2]: source, destination */
    int64_t withheld_count; /* the last so many get ids, and are in no list */
    int64_t source_count;
    int64_t destination_count;
    const char *count_origins[2]; /* why there are that many of each, for messages */
    bool undirected;
    bool reverse_all; /* with that: even the edges that have a reverse already */
    bool swap_ends;   /* the first column holds the destinations */
    int scratch_fd;   /* an empty file, which takes up to 12 bytes per entry for a while */
    const perch_observer *observer;
} list_request;

/* The caller gives each writer a descriptor and a path. Fills in the counts of `summary`. */
perch_status lists_build(const list_request *request, array_writer out[LIST_ARRAYS],
                         edge_type *summary, perch_error *err);

#endif
