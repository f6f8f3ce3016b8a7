/* Writing a source's types and arrays into its output. */
#ifndef PERCH_DATASET_IMPORT_ASSEMBLE_ASSEMBLE_H
#define PERCH_DATASET_IMPORT_ASSEMBLE_ASSEMBLE_H

#include "dataset/import/source/source.h"

perch_status assemble(import_source *source, perch_error *err);

/* The same, for a source of several parts. */
perch_status assemble_in_parts(import_source *source, perch_error *err);

#endif
