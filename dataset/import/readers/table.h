/* Choosing the reader of a source's format. */
#ifndef PERCH_DATASET_IMPORT_READERS_TABLE_H
#define PERCH_DATASET_IMPORT_READERS_TABLE_H

#include "dataset/import/source/source.h"

/* A source_reader. `path` is NULL if the options name the files. */
perch_status read_any_format(import_source *source, const void *path, perch_error *err);

#endif
