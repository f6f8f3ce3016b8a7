/* Which of a dataset's files a job reads: checking those as it opens, and confirming as it runs
 * that they have not changed. What read_range and read_rows touch, they check themselves. */
#ifndef PERCH_RUNTIME_STORE_FILES_H
#define PERCH_RUNTIME_STORE_FILES_H

#include "runtime/store/store.h"

/* For a catalog that failed to open with `status`: a wrong checksum, if that explains it. */
perch_status files_explain(const catalog *data, perch_status status, const perch_observer *observer,
                           perch_error *err);

/* A collective. Checks all that sampling reads, before the catalog is resolved. */
perch_status files_check_graph(const catalog *data, const perch_observer *observer,
                               perch_error *err);

/* Checks the rest, before and after a store is filled. A file that is read whole into memory is
 * hashed there, so that the disk is not read twice. The first is a collective. */
perch_status files_check_before_fill(const store *rows, const perch_observer *observer,
                                     perch_error *err);
perch_status files_check_after_fill(const store *rows, const perch_observer *observer,
                                    perch_error *err);

/* Every file that has been checked. */
perch_status files_confirm(const catalog *data, perch_error *err);

/* A source's columns, or the held slices of them. */
perch_status files_confirm_source(const catalog *data, size_t source, perch_error *err);

/* The offsets and owners. Readers trust those to keep them in bounds, so they ask before too. */
perch_status files_confirm_indexes(const catalog *data, perch_error *err);

#endif
