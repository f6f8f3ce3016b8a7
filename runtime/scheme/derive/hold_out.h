/* The edges that a job leaves out of its graph. */
#ifndef PERCH_RUNTIME_SCHEME_DERIVE_HOLD_OUT_H
#define PERCH_RUNTIME_SCHEME_DERIVE_HOLD_OUT_H

#include "runtime/scheme/derive/stream.h"

/* `hidden` has an empty buffer for each edge type. One that loses edges gets a bitset of their ids,
 * which serves for its added reverse too. */
perch_status find_hidden_edges(scheme *sampling, buffer *hidden, const perch_observer *observer,
                               perch_error *err);

#endif
