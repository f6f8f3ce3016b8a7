/* Writing a dataset in parts, once it is known which part owns each node. */
#ifndef PERCH_DATASET_PARTITION_WRITE_H
#define PERCH_DATASET_PARTITION_WRITE_H

#include "dataset/format/builder.h"

#define TRAIN_SPLIT "train"

/* Writes all of `output` or nothing. `whole` is a folder of one part, or wrapped arrays, and
 * `owners[type][node]` is below `parts`, which is from 2 to MOST_PARTS. `report`, which may be
 * NULL, gets `edge_cut` and `parts`, each with `nodes`, `edges`, `train` and `halo`. */
perch_status partition_write(const perch_dataset *whole, const uint8_t *const *owners, size_t parts,
                             const char *output, const perch_observer *observer, json_t **report,
                             perch_error *err);

/* Its steps, for a caller that has work to do between them. */

/* Refuses what could not be written, whatever the owners. */
perch_status partition_check(const perch_dataset *whole, size_t parts, perch_error *err);

/* The least `memory` that partition_fill takes, the owners aside. More saves it passes. */
uint64_t partition_fill_bytes(const perch_dataset *whole);

/* Fills an empty builder, and leaves it to be committed. */
perch_status partition_fill(dataset_builder *work, const perch_dataset *whole,
                            const uint8_t *const *owners, size_t parts, uint64_t memory,
                            json_t **report, perch_error *err);

#endif
