/* The manifest, perch.yaml. docs/datasets.md describes the format. */
#ifndef PERCH_DATASET_FORMAT_MANIFEST_H
#define PERCH_DATASET_FORMAT_MANIFEST_H

#include "dataset/format/dataset.h"

#include <inttypes.h>
#include <stdio.h>

#define MANIFEST_FORMAT "perch-dataset"

/* The last line, with the checksum of all before it. A manifest that is cut short lacks it. */
#define MANIFEST_ENDING "xxh3: \"%016" PRIx64 "\"\n"

/* Fills an empty dataset's description, and checks that line. Opens no array. */
perch_status manifest_read(const char *path, perch_dataset *dataset, perch_error *err);

/* The same, from its text. */
perch_status manifest_parse(const char *text, const char *path, perch_dataset *dataset,
                            perch_error *err);

/* A file_writer for a perch_dataset. */
perch_status manifest_write(FILE *stream, const void *dataset, perch_error *err);

#endif
