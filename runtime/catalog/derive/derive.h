/* Arrays that a job needs and its dataset lacks. They are made when the job is opened, and are then
 * like any others: files for a dataset on disk, and memory for wrapped arrays. */
#ifndef PERCH_RUNTIME_CATALOG_DERIVE_H
#define PERCH_RUNTIME_CATALOG_DERIVE_H

#include "runtime/catalog/catalog.h"

/* The ends of each edge of the links' type. */
perch_status derive_links(catalog *data, const perch_observer *observer, perch_error *err);

/* That type's splits, which are made up if it has none. */
perch_status derive_link_splits(catalog *data, perch_error *err);

/* Gives each untimed mirror of a timed edge type its original's times. */
perch_status derive_mirror_times(catalog *data, const perch_observer *observer, perch_error *err);

/* For each edge type that needs them: lists without held-out edges and zero weights, in order of
 * time, with their times and weights. */
perch_status derive_lists(catalog *data, const perch_observer *observer, perch_error *err);

#endif
