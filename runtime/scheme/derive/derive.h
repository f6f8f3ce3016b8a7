/* Arrays that a job needs and its dataset lacks. They are made when the job is opened, and are then
 * like any others: files for a dataset on disk, and memory for wrapped arrays. */
#ifndef PERCH_RUNTIME_SCHEME_DERIVE_DERIVE_H
#define PERCH_RUNTIME_SCHEME_DERIVE_DERIVE_H

#include "runtime/scheme/scheme.h"

/* The ends of each edge of the links' type. */
perch_status derive_links(scheme *sampling, const perch_observer *observer, perch_error *err);

/* That type's splits, which are made up if it has none. */
perch_status derive_link_splits(scheme *sampling, perch_error *err);

/* Gives each untimed mirror of a timed edge type its original's times. */
perch_status derive_mirror_times(scheme *sampling, const perch_observer *observer,
                                 perch_error *err);

/* For each edge type that needs them: lists without held-out edges and zero weights, in order of
 * time, with their times and weights. */
perch_status derive_lists(scheme *sampling, const perch_observer *observer, perch_error *err);

/* `hidden` has an empty buffer for each edge type. One that loses edges gets a bitset of their ids,
 * which serves for its added reverse too. */
perch_status find_hidden_edges(scheme *sampling, buffer *hidden, const perch_observer *observer,
                               perch_error *err);

#endif
