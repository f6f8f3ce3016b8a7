/* Measuring the model on held-out links, none of which has any effect on another's scores. */
#ifndef PERCH_TRAINER_EVAL_LINKS_H
#define PERCH_TRAINER_EVAL_LINKS_H

#include "trainer/eval/splits.h"

/* Where each rival needs a subgraph of its own, the MRR is NaN unless `is_final`. */
perch_status evaluate_links(trainer *self, const held_out *split, model_array weights,
                            bool is_final, const perch_observer *observer, figures *out,
                            perch_error *err);

#endif
