/* A dataset being written. It grows in a hidden folder and is put in place when whole, so a failure
 * or a crash leaves nothing that looks like a dataset. */
#ifndef PERCH_DATASET_FORMAT_BUILDER_H
#define PERCH_DATASET_FORMAT_BUILDER_H

#include "dataset/format/relation.h"
#include "dataset/format/staging.h"

typedef struct dataset_builder {
    perch_dataset *dataset; /* its description so far, and an arena for the writer's use */
    const perch_observer *observer;
    staging place;
    int *fds;
    size_t fd_count;
} dataset_builder;

/* Fails unless `destination` is absent or an empty folder. Call builder_end in any case. */
perch_status builder_begin(dataset_builder *out, const char *destination,
                           const perch_observer *observer, perch_error *err);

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

/* Starts "TYPE/SUBFOLDER/NAME.npy". The caller then sets the writer's shape. */
perch_status builder_start_array(dataset_builder *work, const char *type, const char *subfolder,
                                 const char *name, array_writer *writer, stored_array *array,
                                 perch_error *err);

/* Completes and closes the file, and completes the description in `array`. */
perch_status builder_finish_array(dataset_builder *work, const array_writer *writer,
                                  stored_array *array, perch_error *err);

/* Has relation_add write into the builder. */
array_sink builder_sink(dataset_builder *work);

/* Writes the manifest and puts the dataset in place. */
perch_status builder_commit(dataset_builder *work, perch_error *err);

/* Removes whatever was not committed. */
void builder_end(dataset_builder *work);

#endif
