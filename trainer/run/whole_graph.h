/* Opening the whole graph, to train or to evaluate on it. */
#ifndef PERCH_TRAINER_RUN_WHOLE_GRAPH_H
#define PERCH_TRAINER_RUN_WHOLE_GRAPH_H

#include "trainer/model/state.h"

/* Does nothing unless the model trains, or is evaluated, on it. In a mode that trains on it, first
 * refuses a job that would not fit its budget. */
perch_status whole_graph_open(trainer *self, perch_error *err);

/* perch_graph_report's answer. */
perch_status whole_graph_report(const trainer *self, json_t **out, perch_error *err);

#endif
