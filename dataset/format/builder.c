#include "dataset/format/builder.h"

#include "base/checked.h"
#include "base/file.h"
#include "base/number.h"
#include "base/observer.h"
#include "dataset/format/integrity.h"
#include "dataset/format/manifest.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <unistd.h>

perch_status builder_keep_fd(dataset_builder *work, int fd, perch_error *err)
{
    int *fds = arena_grow(&work->dataset->pool, work->fds, work->fd_count, sizeof *fds);
    if (!fds) {
        close(fd);
        return fail_memory(err, "an open file");
    }
    fds[work->fd_count++] = fd;
    work->fds = fds;
    return PERCH_OK;
}

/* Whether the builder was to close `fd`, which it now is not. */
static bool disown(dataset_builder *work, int fd)
{
    for (size_t i = 0; i < work->fd_count; i++)
        if (work->fds[i] == fd) {
            work->fds[i] = -1;
            return true;
        }
    return false;
}

void builder_release(dataset_builder *work, int fd)
{
    if (disown(work, fd))
        close(fd);
}

perch_status builder_begin(dataset_builder *out, const char *destination,
                           const perch_observer *observer, perch_error *err)
{
    *out = (dataset_builder){.observer = observer};
    TRY(perch_dataset_create(&out->dataset, err));
    return staging_begin(&out->place, destination, err);
}

dataset_builder builder_in_memory(perch_dataset *dataset)
{
    dataset_retain(dataset);
    return (dataset_builder){dataset, &dataset->observer};
}

perch_status builder_check_room(const dataset_builder *work, uint64_t bytes, const char *what,
                                perch_error *err)
{
    struct statvfs disk;
    if (statvfs(work->place.folder, &disk) != 0)
        return fail_errno(err, "%s", work->place.folder);
    const uint64_t room = size_mul(disk.f_bfree, disk.f_frsize);
    if (bytes <= room || disk.f_blocks == 0) /* some file systems give no sizes */
        return PERCH_OK;
    return fail(err, PERCH_EIO, "%s would take %s, but the disk of %s has only %s free", what,
                bytes_text(bytes).text, work->place.destination, bytes_text(room).text);
}

perch_status builder_scratch(dataset_builder *work, int *fd, perch_error *err)
{
    if (!work->place.folder) {
        *fd = memfd_create("perch-lists", MFD_CLOEXEC);
        return *fd < 0 ? fail_errno(err, "cannot make room for neighbour lists")
                       : builder_keep_fd(work, *fd, err);
    }
    char *path = path_join(&work->dataset->pool, work->place.folder, ".scratch-XXXXXX");
    if (!path)
        return fail_memory(err, "a path");
    *fd = mkostemp(path, O_CLOEXEC);
    if (*fd < 0)
        return fail_errno(err, "cannot create a file in %s", work->place.folder);
    unlink(path);
    return builder_keep_fd(work, *fd, err);
}

perch_status builder_scratch_array(dataset_builder *work, const char *path, perch_dtype dtype,
                                   int64_t width, array_writer *out, perch_error *err)
{
    *out = (array_writer){
        .path = path, .shape = {.dtype = dtype, .ndim = width == 1 ? 1 : 2, .shape = {0, width}}};
    return builder_scratch(work, &out->fd, err);
}

perch_status builder_start_array(dataset_builder *work, const char *type, const char *subfolder,
                                 const char *name, perch_array shape, array_writer *out,
                                 perch_error *err)
{
    TRY(dataset_check_name(name, err));
    *out = (array_writer){
        .path = name, .shape = {NULL, shape.dtype, shape.ndim, {0, shape.shape[1]}}, .name = name};
    if (!work->place.folder)
        return builder_scratch(work, &out->fd, err);

    arena *pool = &work->dataset->pool;
    out->file = arena_printf(pool, "%s/%s/%s.npy", type, subfolder, name);
    out->path = out->file ? path_join(pool, work->place.folder, out->file) : NULL;
    const char *folder = out->path ? path_folder(pool, out->path) : NULL;
    if (!folder)
        return fail_memory(err, "a path");
    TRY(folder_make(folder, err));
    out->fd = open(out->path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (out->fd < 0)
        return fail_errno(err, "cannot create %s", out->path);
    return builder_keep_fd(work, out->fd, err);
}

perch_status builder_finish_array(dataset_builder *work, const array_writer *writer,
                                  stored_array *out, perch_error *err)
{
    *out = (stored_array){writer->name, writer->shape, writer->file, writer->path};
    TRY(writer_finish(writer, err));
    if (!writer->file) {
        disown(work, writer->fd);
        return array_absorb(out, writer->fd, NPY_HEADER_BYTES, err);
    }
    const hashed_file file = {writer->fd, NPY_HEADER_BYTES + array_bytes(&out->view), writer->path};
    TRY(hash_file(&file, work->observer, &out->checksum, err));
    if (fsync(writer->fd) != 0)
        return fail_errno(err, "cannot write %s", writer->path);
    builder_release(work, writer->fd);
    return PERCH_OK;
}

perch_status builder_commit(dataset_builder *work, perch_error *err)
{
    const char *manifest = path_join(&work->dataset->pool, work->place.folder, MANIFEST_NAME);
    if (!manifest)
        return fail_memory(err, "a path");
    TRY(check_cancelled(work->observer, err));
    TRY(file_replace(manifest, manifest_write, work->dataset, err));

    /* A description that passes a limit on manifests would be a dataset that never opens. */
    perch_dataset *copy CLEANUP(dataset_drop) = NULL;
    TRY(perch_dataset_create(&copy, err));
    copy->path = work->place.folder;
    TRY_AT(manifest_read(manifest, copy, err), err, "cannot describe %s", work->place.destination);
    dataset_mark_checked(copy);
    return staging_publish(&work->place, err);
}

void builder_end(dataset_builder *work)
{
    for (size_t i = 0; i < work->fd_count; i++)
        if (work->fds[i] >= 0)
            close(work->fds[i]);
    staging_end(&work->place);
    perch_dataset_close(work->dataset);
}
