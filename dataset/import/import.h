/* `perch import`: seeing a source through to a dataset. */
#ifndef PERCH_DATASET_IMPORT_IMPORT_H
#define PERCH_DATASET_IMPORT_IMPORT_H

#include "dataset/import/source/source.h"

/* Runs a reader and `assemble`, and describes the result. */
typedef perch_status (*source_reader)(import_source *source, const void *context, perch_error *err);
perch_status import_with(source_reader read, const void *context,
                         const perch_import_options *options, const perch_observer *observer,
                         char **json, perch_error *err);

#endif
