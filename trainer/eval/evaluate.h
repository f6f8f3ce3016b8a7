/* Measuring the model on a held-out split: exactly where that has a meaning, and otherwise on
 * batches that are sampled as the job says, the same ones each time. Ranks divide the work
 * among them, and all get the same figures. */
#ifndef PERCH_TRAINER_EVAL_EVALUATE_H
#define PERCH_TRAINER_EVAL_EVALUATE_H

#include "trainer/eval/splits.h"

/* Unless `is_final`, it leaves out an MRR that would cost too much after every epoch. */
perch_status evaluate(trainer *self, held_out *split, model_array weights, bool is_final,
                      const perch_observer *observer, metrics *out, perch_error *err);

/* What that does for links (links.c), and for plain GraphSAGE's exact classes (layerwise.c). */
perch_status evaluate_links(evaluation *job, bool is_final, metrics *out, perch_error *err);
perch_status classify_layerwise(evaluation *job, perch_error *err);

/* Gives the class of every node of the roots' type under the best weights, as int32_t in an empty
 * `room`, and measures those that are in `split`. */
perch_status predict_classes(trainer *self, held_out *split, const perch_observer *observer,
                             buffer *room, metrics *out, perch_error *err);

#endif
