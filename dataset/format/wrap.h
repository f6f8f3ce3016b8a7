/* Making a dataset of the caller's own arrays. */
#ifndef PERCH_DATASET_FORMAT_WRAP_H
#define PERCH_DATASET_FORMAT_WRAP_H

#include "base/error.h"

#include <perch/array.h>

/* Checks that an array from the caller is well formed, aligned and in host memory. */
perch_status check_caller_array(const perch_array *array, const char *name, perch_error *err);

#endif
