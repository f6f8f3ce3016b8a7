/* The builders and batches that a runtime lends to the piece-level API. Their buffers are sized by
 * the caller's requests, and so lie outside the budgets, like the caller's own. */
#ifndef PERCH_RUNTIME_SESSION_POOL_H
#define PERCH_RUNTIME_SESSION_POOL_H

#include "runtime/session/session.h"

/* `device` is NULL for the CPU. */
perch_status borrow_builder(perch_runtime *runtime, gpu *device, builder **out, perch_error *err);
void return_builder(perch_runtime *runtime, builder *borrowed);

/* Releasing the batch returns it. */
perch_status borrow_batch(perch_runtime *runtime, gpu *device, perch_batch **out, perch_error *err);

void pool_empty(perch_runtime *runtime);

#endif
