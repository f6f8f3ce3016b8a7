/* The first layer's input rows: a type's features, or for a type that has none, derived rows.
 *
 * What is worked out once from the whole graph would show a timed root its future, and a link
 * itself. So for those jobs the rows are made from each batch, which holds only what may be seen.
 */
#ifndef PERCH_TRAINER_MODEL_INPUTS_H
#define PERCH_TRAINER_MODEL_INPUTS_H

#include "trainer/backend/rank_group.h"
#include "trainer/model/sublayer.h"

typedef struct input_set {
    backend *on;
    const graph_schema *graph;
    uint64_t seed;
    row_source *by_type;
    struct derived_input *derived; /* by type */
} input_set;

/* Chooses and logs each type's input, and sets the widths that `graph` lacks. */
perch_status inputs_choose(input_set *out, backend *on, graph_schema *graph,
                           train_settings *settings, const perch_observer *observer,
                           perch_error *err);

/* Makes the rows that come from the whole graph. */
perch_status inputs_make(input_set *inputs, rank_group *ranks, perch_error *err);

/* Makes those that come from the batch. */
perch_status inputs_for_batch(input_set *inputs, const perch_batch *batch, perch_error *err);

void inputs_free(input_set *inputs);

#endif
