/* Running foreign code in a child process, where it may print, catch signals, seed rand() or crash
 * without the caller's process noticing, and where it can be stopped. */
#ifndef PERCH_DATASET_PARTITION_METHODS_SUBPROCESS_H
#define PERCH_DATASET_PARTITION_METHODS_SUBPROCESS_H

#include "base/error.h"

typedef struct subprocess {
    const char *name;

    /* Sees a copy of the caller's memory. Only what it puts in `answer` comes back. */
    perch_status (*run)(const void *context, void *answer, perch_error *err);
    const void *context;
    size_t answer_bytes;
    uint64_t memory; /* the most that it may add, which is checked as it runs */
    const perch_observer *observer;
} subprocess;

/* PERCH_EBUDGET: it took more than its memory. PERCH_ENOMEM: it was killed, as the kernel does. */
perch_status run_subprocess(const subprocess *task, void *answer, perch_error *err);

#endif
