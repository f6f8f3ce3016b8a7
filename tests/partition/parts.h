/* A plain statement of what a dataset in parts must hold. */
#ifndef PERCH_TESTS_PARTITION_PARTS_H
#define PERCH_TESTS_PARTITION_PARTS_H

#include "dataset/format/dataset.h"
#include "tests/support/graph.h"

perch_dataset *open_dataset(const char *folder);
perch_status try_verify(const char *folder);

/* Compares every byte of `folder` with `whole`, and `report` with what is counted on the way. */
void assert_divided(const perch_dataset *whole, const char *folder, const json_t *report);

#endif
