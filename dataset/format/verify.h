/* The steps of `perch verify`, which accepting a dataset and verifying it in a group take too. */
#ifndef PERCH_DATASET_FORMAT_VERIFY_H
#define PERCH_DATASET_FORMAT_VERIFY_H

#include "dataset/format/dataset.h"

/* The ids and names in all but the parts' folders, whose checksums are known to be right. */
perch_status verify_common_ids(const perch_dataset *dataset, perch_error *err);

/* A part's checksums and then its ids, once those others have passed. */
perch_status verify_part(const perch_dataset *dataset, size_t part, const perch_observer *observer,
                         perch_error *err);

#endif
