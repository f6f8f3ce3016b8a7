/* What is learnt: the classes of nodes, or links. */
#ifndef PERCH_TRAINER_TASKS_TASK_H
#define PERCH_TRAINER_TASKS_TASK_H

#include "trainer/model/state.h"

#include <string.h>

typedef struct task_state {
    buffer classes;  /* int32_t per node of the roots' type; none for links */
    buffer labels;   /* int32_t per class, ascending: its value in the table */
    bool keeps_gaps; /* every number up to the largest label is a class */

    /* For a mode that trains on the whole graph. */
    buffer root_repeats; /* uint32_t: how often each of this rank's rows is a root */
    int64_t roots;       /* over all ranks */
    int64_t labelled_roots;

    buffer link_gradients[ENDS]; /* by sublayer of the last layer */
} task_state;

/* Without `data`, the nodes are 0, 1, 2 and so on. */
static inline int64_t node_at(const perch_array *nodes, int64_t index)
{
    return nodes->data ? ((const int64_t *)nodes->data)[index] : index;
}

/* The name in "NAME" or "TYPE/NAME". */
static inline const char *without_type(const char *split)
{
    return strchr(split, '/') ? strchr(split, '/') + 1 : split;
}

#endif
