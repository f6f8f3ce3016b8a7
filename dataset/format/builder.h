/* A dataset being written. It grows in a hidden folder and is put in place when whole, so a failure
 * or a crash leaves nothing that looks like a dataset. */
#ifndef PERCH_DATASET_FORMAT_BUILDER_H
#define PERCH_DATASET_FORMAT_BUILDER_H

#include "dataset/format/dataset.h"
#include "dataset/format/staging.h"
#include "dataset/format/writer.h"

typedef struct dataset_builder {
    perch_dataset *dataset; /* its description so far, and an arena for the writer's use */
    const perch_observer *observer;
    staging place; /* without a folder, its files are in memory */
    int *fds;
    size_t fd_count;
} dataset_builder;

/* Fails unless `destination` is absent or an empty folder. Call builder_end in any case. */
perch_status builder_begin(dataset_builder *out, const char *destination,
                           const perch_observer *observer, perch_error *err);

/* Adds to a dataset of wrapped arrays, and is ended without a commit. */
dataset_builder builder_in_memory(perch_dataset *dataset);

/* Has `fd` closed when the builder ends, or at once on failure. */
perch_status builder_keep_fd(dataset_builder *work, int fd, perch_error *err);

/* Closes one sooner, which gives a scratch file's room back. */
void builder_release(dataset_builder *work, int fd);

/* Refuses `bytes` that the disk has no room for, where a count in a small file could fill it. */
perch_status builder_check_room(const dataset_builder *work, uint64_t bytes, const char *what,
                                perch_error *err);

/* A nameless file on the same disk, gone when the builder ends. */
perch_status builder_scratch(dataset_builder *work, int *fd, perch_error *err);

/* Starts an array in a scratch file. `path` is what messages call it. */
perch_status builder_scratch_array(dataset_builder *work, const char *path, perch_dtype dtype,
                                   int64_t width, array_writer *out, perch_error *err);

/* Starts "TYPE/SUBFOLDER/NAME.npy", with no rows yet and the dtype and width of `shape`. */
perch_status builder_start_array(dataset_builder *work, const char *type, const char *subfolder,
                                 const char *name, perch_array shape, array_writer *out,
                                 perch_error *err);

/* Completes and closes the file. `out` has the path at which it lies for now. */
perch_status builder_finish_array(dataset_builder *work, const array_writer *writer,
                                  stored_array *out, perch_error *err);

/* Writes the manifest and puts the dataset in place. */
perch_status builder_commit(dataset_builder *work, perch_error *err);

/* Removes whatever was not committed. */
void builder_end(dataset_builder *work);

#endif
