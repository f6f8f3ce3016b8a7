/* Copying one array into a dataset of several parts: whole, or scattered among them. */
#ifndef PERCH_DATASET_PARTITION_SCATTER_H
#define PERCH_DATASET_PARTITION_SCATTER_H

#include "base/checked.h"
#include "dataset/format/builder.h"

#define SCATTER_BYTES (4 * MIB) /* all parts' write buffers together */

/* An array goes in "common/TYPE/SUBFOLDER" or "part-N/TYPE/SUBFOLDER". */
typedef struct array_place {
    dataset_builder *work;
    const char *type;
    const char *subfolder;
    bool of_edges;
} array_place;

/* Each starts a file with the name, dtype and width of `like`, for builder_finish_array to end. */
perch_status start_common(array_place place, const stored_array *like, array_writer *out,
                          perch_error *err);
perch_status start_slice(array_place place, size_t part, const stored_array *like,
                         array_writer *out, perch_error *err);

/* Describes a divided array whose slices are yet to be started. */
perch_status start_divided(dataset_builder *work, const stored_array *like, stored_array *out,
                           perch_error *err);

perch_status copy_whole(array_place place, const stored_array *array, stored_array *out,
                        perch_error *err);

/* Row i goes to the part that row i of `owners` names. */
perch_status scatter_rows(array_place place, const stored_array *array, const stored_array *owners,
                          stored_array *out, perch_error *err);

/* `array` is the sources or the ids of `edges`, and each list goes to its node's part. */
perch_status scatter_lists(array_place place, const stored_array *array, const edge_type *edges,
                           const uint8_t *owners, stored_array *out, perch_error *err);

#endif
