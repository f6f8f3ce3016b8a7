/* The reference trainer: GraphSAGE, GCN and GAT that classify nodes or predict links, through
 * perch's public API. */
#ifndef PERCH_TRAINER_RUN_TRAINER_H
#define PERCH_TRAINER_RUN_TRAINER_H

#include "trainer/tasks/task.h"

#include <perch/loader.h>

/* Changes the job so that batches carry no tables that the trainer can read in place, and so that
 * links have negatives, and opens it. `dataset` is NULL for the job's own. `command` is the command
 * line that asked for this, if there was one, for advice to build on. Call trainer_close whatever
 * the result. */
perch_status trainer_open(trainer *out, perch_job *job, perch_dataset *dataset, const char *command,
                          const perch_observer *observer, perch_error *err);
void trainer_close(trainer *self);

/* trainer_open in two halves, between which a checkpoint can decide `keeps_gaps`. */
perch_status trainer_open_job(trainer *out, perch_job *job, perch_dataset *dataset,
                              const char *command, const perch_observer *observer,
                              perch_error *err);
perch_status trainer_build(trainer *self, const perch_observer *observer, perch_error *err);

/* The start of trainer_build, as far as the model's shape: nothing can be trained. */
perch_status trainer_shape_model(trainer *self, const perch_observer *observer, perch_error *err);

/* The loader is NULL for a mode that trains on the whole graph. */
perch_status open_training_batches(const trainer *self, int64_t epoch, int64_t batch,
                                   perch_loader **out, perch_error *err);

/* This rank's batch, on the CPU, in the step that starts at the epoch's batch `first`. It is NULL
 * without a loader, or if the epoch has none left for this rank. */
perch_status next_training_batch(const trainer *self, perch_loader *loader, int64_t first,
                                 perch_batch **out, perch_error *err);

/* Sets the model's gradient to that of the batch's mean loss, and adds the batch to `*total`. A
 * mode that trains on the whole graph has no batch, and gives this rank's share of both. */
perch_status trainer_gradient(trainer *self, const perch_batch *batch, loss_totals *total,
                              perch_error *err);

/* One step of Adam on the union of the ranks' batches, all of which are added to `*total`. Among
 * several ranks, `batch` may be NULL, as it is for the whole graph. Fails if the loss is no longer
 * finite; any failure leaves the weights and `*total` as they were. */
perch_status trainer_step(trainer *self, const perch_batch *batch, loss_totals *total,
                          perch_error *err);

/* A step that only adds to the running statistics of `weights`, and forgets none of them. */
perch_status trainer_observe(trainer *self, const perch_batch *batch, model_array weights,
                             perch_error *err);

/* Or of links. */
int64_t batch_root_count(const trainer *self, const perch_batch *batch);

#endif
