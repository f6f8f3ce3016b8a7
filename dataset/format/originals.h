/* The ids and labels that nodes had in the user's files. */
#ifndef PERCH_DATASET_FORMAT_ORIGINALS_H
#define PERCH_DATASET_FORMAT_ORIGINALS_H

#include "dataset/format/dataset.h"

/* A node type's originals or classes must be in ascending order, and within their text. */
perch_status check_names(const array_list *names, perch_error *err);

#endif
