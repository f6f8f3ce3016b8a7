/* Checks of what arrays hold, as opposed to their shapes. */
#ifndef PERCH_DATASET_FORMAT_CHECK_H
#define PERCH_DATASET_FORMAT_CHECK_H

#include "dataset/format/dataset.h"

/* Reads every file of a folder through, the parts' slices aside, and compares its checksum. */
perch_status check_whole_files(const perch_dataset *dataset, const perch_observer *observer,
                               perch_error *err);

/* Of those files, none that has been checked may have changed since. */
perch_status confirm_whole_files(const perch_dataset *dataset, perch_error *err);

/* The offsets must climb from 0 to the number of entries. Gives the longest list's length. */
perch_status check_offsets(const edge_type *edges, int64_t *max_degree, perch_error *err);

/* Every element must be in [0, limit), and a file must pass array_check. */
perch_status check_id_range(const stored_array *ids, int64_t limit, perch_error *err);

static inline int64_t id_at(perch_dtype dtype, const void *ids, int64_t index)
{
    if (dtype == PERCH_U32)
        return ((const uint32_t *)ids)[index];
    return dtype == PERCH_I32 ? ((const int32_t *)ids)[index] : ((const int64_t *)ids)[index];
}

/* The error for an id out of range among an edge type's sources, or else its edge ids. */
perch_status refuse_damaged_lists(const edge_type *relation, bool edge_id, perch_error *err);

/* For offsets that contradict what they said before. Confirming the files then names theirs. */
perch_status refuse_changed_offsets(perch_error *err);

/* A node type's originals or classes must be in ascending order, and within their text. */
perch_status check_names(const array_list *names, perch_error *err);

/* The steps of `perch verify`. First the ids and names in all but the parts' folders, whose
 * checksums are known to be right. */
perch_status verify_common_ids(const perch_dataset *dataset, perch_error *err);

/* A part's checksums and then its ids, once those others have passed. */
perch_status verify_part(const perch_dataset *dataset, size_t part, const perch_observer *observer,
                         perch_error *err);

#endif
