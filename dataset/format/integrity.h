/* Knowing that an array's file holds what the manifest says, and has done since it was opened.
 *
 * A write changes a file's state before its bytes. So whatever was read before one of these
 * calls succeeds was sound, and asking after reading is enough. Any thread may ask. Arrays in
 * memory and derived ones have nothing to ask about, and always pass. */
#ifndef PERCH_DATASET_FORMAT_INTEGRITY_H
#define PERCH_DATASET_FORMAT_INTEGRITY_H

#include "dataset/format/dataset.h"

/* Reads the file through unless it has been, under its present state, by this process or another.
 * After that it costs one fstat. */
perch_status array_check(const stored_array *array, const perch_observer *observer,
                         perch_error *err);

/* The same, but hashes `copy`, which is all of the data as it was read after array_settle. */
perch_status array_check_copy(const stored_array *array, const void *copy,
                              const perch_observer *observer, perch_error *err);
void array_settle(const stored_array *array);

/* As array_check for a file that has passed it; any other is not in use, and passes. */
perch_status array_confirm(const stored_array *array, perch_error *err);

/* Reads the file through whatever is known of it. */
perch_status array_verify(const stored_array *array, const perch_observer *observer,
                          perch_error *err);

/* The same, but takes the checksum that it finds as the array's. */
perch_status array_accept(stored_array *array, const perch_observer *observer, perch_error *err);

/* Has the files that a builder has written and hashed count as checked. */
void dataset_mark_checked(const perch_dataset *written);

#endif
