/* The rows that other hosts keep in memory, and that can therefore be read without them. */
#ifndef PERCH_RUNTIME_STORE_EXPORTS_H
#define PERCH_RUNTIME_STORE_EXPORTS_H

#include "runtime/store/store.h"

/* A collective. Exposes this rank's tables, and fills in each home's `exports` if there is locked
 * memory for that many threads to read them. */
perch_status store_exchange_exports(store *rows, size_t readers, const perch_observer *observer,
                                    perch_error *err);

#endif
