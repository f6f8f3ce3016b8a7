/* One array of a dataset: a mapped .npy file, or the caller's memory. */
#ifndef PERCH_DATASET_FORMAT_ARRAY_H
#define PERCH_DATASET_FORMAT_ARRAY_H

#include "base/dtype.h"
#include "dataset/format/file_state.h"
#include "dataset/format/mapping_guard.h"

#define MANIFEST_NAME "perch.yaml"

/* Ends an error about a file that is not as the manifest records it. */
#define ACCEPT_ADVICE(folder)                                                                      \
    "Restore it, or if it was changed on purpose, run `perch verify --accept " folder "`"

/* What integrity.h knows of an open file. */
typedef struct file_watch {
    file_state opened;
    uint64_t settles_at;
    mapping_guard *guard;
    /* The time of change under which it was found sound. Unlike the rest of the state this moves
     * with chmod, ln or rm too, which must not end a job, so the file is then read again. */
    _Atomic uint64_t checked;
} file_watch;

#define FILE_UNCHECKED UINT64_MAX
#define FILE_UNSOUND (UINT64_MAX - 1)

typedef struct stored_array {
    const char *name;
    perch_array view;
    const char *file; /* relative to the folder; NULL for an array in memory */
    const char *path; /* for messages: the file's path, or else the name */
    uint64_t checksum;
    bool in_nanoseconds; /* times that were given in seconds */

    /* Set while a file is mapped. */
    void *mapping;
    size_t mapped_bytes;
    int fd;
    uint64_t data_offset;
    file_watch *watch; /* of a manifest's file, and shared by copies of this */

    /* Of an array that is divided among the dataset's parts: each part's slice, described but not
     * opened. `view` then has the shape of the whole and no data, and there is no `file`. */
    struct stored_array *slices;

    struct dist_array *dist; /* of a divided array in a job's own copy of the description */
    bool is_range;           /* `view` is only this rank's range of the rows */
} stored_array;

/* Opens and maps an array of the manifest, or a slice of one, and checks its header. */
perch_status array_open(stored_array *array, perch_error *err);

/* Takes the dtype and shape of an array that is not open from its file. */
perch_status array_adopt_header(stored_array *array, perch_error *err);

/* Maps the whole of `fd`, which the array then owns even on failure, and points the view at
 * `data_offset`. No page is read. */
perch_status array_map(stored_array *array, int fd, uint64_t file_bytes, uint64_t data_offset,
                       perch_error *err);

/* The same for a file in memory, whose data moves to huge pages of the process's own. Mapped, it
 * would be in small pages, and the first read of each would be a fault. */
perch_status array_absorb(stored_array *array, int fd, uint64_t data_offset, perch_error *err);
void array_unmap(stored_array *array);

/* Lets go of the pages of a mapped file that have been touched. */
void array_release_pages(stored_array *array);

/* Copies bytes of the data without touching the mapping, so that they do not become resident. */
perch_status array_read(const stored_array *array, uint64_t offset, size_t bytes, void *out,
                        perch_error *err);

static inline size_t array_row_bytes(const stored_array *array)
{
    return (size_t)array_width(&array->view) * dtype_size(array->view.dtype);
}

/* Checks that an array from the caller is well formed, aligned and in host memory. */
perch_status check_caller_array(const perch_array *array, const char *name, perch_error *err);

/* Fails with "PATH: FAULT", and what to do about a file of the dataset that is not as recorded. */
perch_status refuse_file(const stored_array *array, const char *fault, perch_error *err);

/* The error for an id that is not in [0, limit). */
perch_status refuse_id(const stored_array *ids, int64_t entry, int64_t id, int64_t limit,
                       perch_error *err);

#endif
