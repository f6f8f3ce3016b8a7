/* Importing in tests, and reading the result back as short texts. */
#ifndef PERCH_TESTS_IMPORT_H
#define PERCH_TESTS_IMPORT_H

#include "dataset/format/dataset.h"
#include "tests/support/graph.h"

/* Imports into a new folder. A success must verify, and a failure must leave nothing behind. */
perch_status import_options(perch_import_options options);
#define IMPORT(...) import_options((perch_import_options){__VA_ARGS__})

/* These are of the last import. */
const char *imported_path(void);
const json_t *imported_report(void);
const perch_dataset *imported(void);

/* Imports, which must succeed, and gives the fingerprint. */
const char *fingerprint_after(perch_status status);
#define FINGERPRINT(...) fingerprint_after(IMPORT(__VA_ARGS__))

/* "source:id" for each entry, with "|" after each list. */
const char *lists_as_text(const char *type);

/* The values of "TYPE/NAME" between spaces. */
const stored_array *imported_array(array_role role, const char *name);
const char *values_as_text(array_role role, const char *name);
const char *originals_as_text(const char *type);

/* Each returns `path`. */
const char *write_gzip(const char *path, const char *text);
const char *zip_files(const char *path, const char *folder, const char *const *names);

#endif
