/* Exact inference for plain GraphSAGE, straight from the store. It goes a layer at a time, so each
 * node's hidden row is computed once however many others need it, and only if one does. Ranks
 * divide each layer among them, and all get the result. */
#ifndef PERCH_TRAINER_EVAL_LAYERWISE_H
#define PERCH_TRAINER_EVAL_LAYERWISE_H

#include "trainer/model/state.h"

typedef struct node_list {
    buffer ids;
    int64_t count;
} node_list;

/* The nodes that some targets depend on, which are found at its first use. Zero it first. */
typedef struct layerwise {
    arena pool;
    size_t type_count;
    /* By type, the nodes whose rows each layer must give; the last layer's are the targets. */
    node_list *nodes[MAX_LAYERS];
} layerwise;

/* `targets` are of the roots' type, and the same in every call; without `data` they are 0, 1, 2 and
 * so on. `classes` gets the result for each, unless it is NULL. */
perch_status evaluate_layerwise(layerwise *needed, trainer *self, const perch_array *targets,
                                model_array weights, const perch_observer *observer,
                                int32_t *classes, score *out, perch_error *err);
void layerwise_free(layerwise *needed);

#endif
