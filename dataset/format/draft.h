/* A dataset being written. It grows in a hidden folder and is put in place when whole, so a failure
 * or a crash leaves nothing that looks like a dataset. */
#ifndef PERCH_DATASET_FORMAT_DRAFT_H
#define PERCH_DATASET_FORMAT_DRAFT_H

#include "dataset/format/relation.h"
#include "dataset/format/staging.h"

typedef struct draft {
    perch_dataset *dataset; /* its description so far, and an arena for the writer's use */
    const perch_observer *observer;
    staging place;
    int *fds;
    size_t fd_count;
} draft;

/* Fails if `destination` exists and is not an empty folder. Call draft_end whatever the result. */
perch_status draft_begin(draft *out, const char *destination, const perch_observer *observer,
                         perch_error *err);

/* Has `fd` closed when the draft ends, or at once on failure. */
perch_status draft_keep_fd(draft *work, int fd, perch_error *err);

/* Closes one sooner, which gives a scratch file's room back. */
void draft_release(draft *work, int fd);

/* Refuses `bytes` that the disk has no room for, where a count in a small file could fill it. */
perch_status draft_check_room(const draft *work, uint64_t bytes, const char *what,
                              perch_error *err);

/* A nameless file on the same disk, gone when the draft ends. */
perch_status draft_scratch(draft *work, int *fd, perch_error *err);

/* Starts an array in a scratch file. `path` is what messages call it. */
perch_status draft_scratch_array(draft *work, const char *path, perch_dtype dtype, int64_t width,
                                 array_writer *out, perch_error *err);

/* Starts "TYPE/SUBFOLDER/NAME.npy". The caller then sets the writer's shape. */
perch_status draft_start_array(draft *work, const char *type, const char *subfolder,
                               const char *name, array_writer *writer, stored_array *array,
                               perch_error *err);

/* Completes and closes the file, and completes the description in `array`. */
perch_status draft_finish_array(draft *work, const array_writer *writer, stored_array *array,
                                perch_error *err);

/* Has relation_add write into the draft. */
array_home draft_home(draft *work);

/* Writes the manifest and puts the dataset in place. */
perch_status draft_commit(draft *work, perch_error *err);

/* Removes whatever was not committed. */
void draft_end(draft *work);

#endif
