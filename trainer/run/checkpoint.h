/* Checkpoints. docs/training.md describes the file. */
#ifndef PERCH_TRAINER_RUN_CHECKPOINT_H
#define PERCH_TRAINER_RUN_CHECKPOINT_H

#include "trainer/run/history.h"

/* Only the first rank writes. */
perch_status checkpoint_save(const trainer *self, const progress *reached, perch_error *err);

/* A checkpoint that has been read. Zero it first, and free it whatever the result. */
typedef struct checkpoint {
    buffer file;
    json_t *header; /* NULL: there was none */
    bool is_first_version;
} checkpoint;

/* Before trainer_build. The first rank reads the file, if there is one, and tells the others. It is
 * refused without `train.resume`, if it is damaged, or if a run with other data or settings wrote
 * it. */
perch_status checkpoint_read(checkpoint *out, trainer *self, perch_error *err);

/* After trainer_build: gives the model its values. */
perch_status checkpoint_restore(const checkpoint *saved, trainer *self, progress *reached,
                                perch_error *err);
void checkpoint_free(checkpoint *saved);

/* After that, for a checkpoint of version 1: gathers the running statistics that it lacks, and
 * measures its weights again. */
perch_status migrate_run(trainer *self, progress *reached, held_out *valid,
                         const perch_observer *observer, perch_error *err);

#endif
