/* Reading the manifest's entry for one array. */
#ifndef PERCH_DATASET_FORMAT_MANIFEST_ARRAY_H
#define PERCH_DATASET_FORMAT_MANIFEST_ARRAY_H

#include "base/document.h"
#include "dataset/format/dataset.h"

enum { ANY_ROWS = -1 };

/* How a dataset of several parts must keep the array. In one of a single part, all are whole. */
typedef enum array_form { WHOLE, DIVIDED, DIVIDED_IF_WIDE } array_form;

perch_status read_array(perch_dataset *dataset, const doc_node *entry, int64_t rows,
                        array_form form, stored_array *array, perch_error *err);

#endif
