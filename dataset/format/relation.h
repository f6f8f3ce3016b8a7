/* Making an edge type of an edge list, with whatever reverses were asked for. */
#ifndef PERCH_DATASET_FORMAT_RELATION_H
#define PERCH_DATASET_FORMAT_RELATION_H

#include "dataset/format/lists.h"

/* Where an edge type's arrays are written: a builder's folder, or memory. */
typedef struct array_sink {
    void *context;
    perch_status (*scratch)(void *context, int *fd, perch_error *err);
    void (*release)(void *context, int scratch_fd);
    perch_status (*start)(void *context, const char *type, const char *name, array_writer *writer,
                          stored_array *array, perch_error *err);
    perch_status (*finish)(void *context, array_writer *writer, stored_array *array,
                           perch_error *err);
} array_sink;

/* Adds the edge type that `edges` names and orients, and its mirror if `order` is undirected and
 * the ends differ in type. Sets the order's scratch file itself. A failure adds neither. */
perch_status relation_add(perch_dataset *dataset, edge_type edges, list_request request,
                          const array_sink *sink, perch_error *err);

#endif
