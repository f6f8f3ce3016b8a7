/* Keeping the order of times that a double cannot tell apart. */
#ifndef PERCH_DATASET_IMPORT_CONVERT_CLOSE_TIMES_H
#define PERCH_DATASET_IMPORT_CONVERT_CLOSE_TIMES_H

#include "dataset/import/convert/convert.h"

/* Tells whether a converted job of times gave one value to two that the file has as distinct. */
perch_status times_were_merged(dataset_builder *work, text_table *table, const field_job *job,
                               bool *merged, perch_error *err);

#endif
