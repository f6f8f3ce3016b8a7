/* Copying one array into a draft of several parts: whole, or dealt among them. */
#ifndef PERCH_DATASET_PARTITION_DEAL_H
#define PERCH_DATASET_PARTITION_DEAL_H

#include "base/checked.h"
#include "dataset/format/draft.h"

#define DEAL_BYTES (4 * MIB) /* all parts' write buffers together */

/* An array goes in "common/TYPE/SUBFOLDER" or "part-N/TYPE/SUBFOLDER". */
typedef struct array_place {
    draft *work;
    const char *type;
    const char *subfolder;
} array_place;

/* Start a file, and give its writer the dtype and width of `like`. Both are ended by
 * draft_finish_array, and the description then has the path at which the draft holds the file. */
perch_status start_common(array_place place, const stored_array *like, array_writer *writer,
                          stored_array *out, perch_error *err);
perch_status start_piece(array_place place, size_t part, const stored_array *like,
                         array_writer *writer, stored_array *divided, perch_error *err);

/* Describes a divided array whose pieces are yet to be started. */
perch_status start_divided(draft *work, const stored_array *like, stored_array *out,
                           perch_error *err);

perch_status copy_whole(array_place place, const stored_array *array, stored_array *out,
                        perch_error *err);

/* Row i goes to the part that row i of `owners` names. */
perch_status deal_rows(array_place place, const stored_array *array, const stored_array *owners,
                       stored_array *out, perch_error *err);

/* `array` is the sources or the ids of `edges`, and each list goes to its node's part. */
perch_status deal_lists(array_place place, const stored_array *array, const edge_type *edges,
                        const uint8_t *owners, stored_array *out, perch_error *err);

#endif
