#include "runtime/dataset/draft.h"

#include "base/checked.h"
#include "base/file.h"
#include "base/number.h"
#include "base/observer.h"
#include "runtime/dataset/integrity.h"
#include "runtime/dataset/manifest.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { FOLDERS_OPEN_AT_ONCE = 8 };

static int remove_below_top(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind;
    return walk->level == 0 ? 0 : remove(path);
}

static bool empty_folder(const char *path)
{
    return nftw(path, remove_below_top, FOLDERS_OPEN_AT_ONCE, FTW_DEPTH | FTW_PHYS) == 0;
}

static int sync_if_folder(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)walk;
    if (kind != FTW_D)
        return 0;
    const int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return -1;
    const int result = fsync(fd) == 0 || errno == EINVAL ? 0 : -1;
    close(fd);
    return result;
}

static bool is_vacant(const char *path)
{
    DIR *folder = opendir(path);
    if (!folder)
        return !path_exists(path);
    int entries = 0;
    while (entries <= 2 && readdir(folder))
        entries++;
    closedir(folder);
    return entries <= 2; /* "." and ".." */
}

static perch_status refuse_destination(const draft *work, perch_error *err)
{
    return fail(err, PERCH_EIO, "%s already exists; remove it, or choose another output",
                work->destination);
}

perch_status draft_keep_fd(draft *work, int fd, perch_error *err)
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

void draft_release(draft *work, int fd)
{
    for (size_t i = 0; i < work->fd_count; i++)
        if (work->fds[i] == fd) {
            close(fd);
            work->fds[i] = -1;
        }
}

/* The lock dies with its process, so a folder that can be locked is ours, whatever a killed writer
 * left in it. */
static perch_status claim_beside(draft *work, const char *path, perch_error *err)
{
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    const char *folder =
        arena_printf(&work->dataset->pool, "%.*s.%s.partial", (int)(name - path), path, name);
    if (!folder)
        return fail_memory(err, "a path");
    TRY(folder_make(folder, err));
    const int fd = open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return fail_errno(err, "%s", folder);
    if (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        close(fd);
        return fail(err, PERCH_EIO, "another process is writing %s", work->destination);
    }
    work->folder = folder;
    TRY(draft_keep_fd(work, fd, err));
    return empty_folder(folder) ? PERCH_OK : fail_errno(err, "cannot clear %s", folder);
}

perch_status draft_begin(draft *out, const char *destination, const perch_observer *observer,
                         perch_error *err)
{
    *out = (draft){.observer = observer};
    TRY(perch_dataset_create(&out->dataset, err));
    if (!destination || !*destination)
        return fail(err, PERCH_EINVAL, "no output folder was given");
    arena *pool = &out->dataset->pool;
    char *path = arena_text(pool, destination);
    if (!path)
        return fail_memory(err, "a path");
    for (size_t end = strlen(path); end > 1 && path[end - 1] == '/'; end--)
        path[end - 1] = '\0';
    out->destination = path;
    if (!is_vacant(path))
        return refuse_destination(out, err);
    if (path_exists(path)) /* an empty folder, perhaps "." or a link to one */
        TRY(path_resolve(pool, path, &out->destination, err));
    return claim_beside(out, out->destination, err);
}

perch_status draft_check_room(const draft *work, uint64_t bytes, const char *what, perch_error *err)
{
    struct statvfs disk;
    if (statvfs(work->folder, &disk) != 0)
        return fail_errno(err, "%s", work->folder);
    const uint64_t room = size_mul(disk.f_bfree, disk.f_frsize);
    if (bytes <= room || disk.f_blocks == 0) /* some file systems give no sizes */
        return PERCH_OK;
    return fail(err, PERCH_EIO, "%s would take %s, but the disk of %s has only %s free", what,
                bytes_text(bytes).text, work->destination, bytes_text(room).text);
}

perch_status draft_scratch(draft *work, int *fd, perch_error *err)
{
    char *path = path_join(&work->dataset->pool, work->folder, ".scratch-XXXXXX");
    if (!path)
        return fail_memory(err, "a path");
    *fd = mkostemp(path, O_CLOEXEC);
    if (*fd < 0)
        return fail_errno(err, "cannot create a file in %s", work->folder);
    unlink(path);
    return draft_keep_fd(work, *fd, err);
}

perch_status draft_scratch_array(draft *work, const char *path, perch_dtype dtype, int64_t width,
                                 array_writer *out, perch_error *err)
{
    *out = (array_writer){
        .path = path, .shape = {.dtype = dtype, .ndim = width == 1 ? 1 : 2, .shape = {0, width}}};
    return draft_scratch(work, &out->fd, err);
}

perch_status draft_start_array(draft *work, const char *type, const char *subfolder,
                               const char *name, array_writer *writer, stored_array *array,
                               perch_error *err)
{
    TRY(dataset_check_name(name, err));
    arena *pool = &work->dataset->pool;
    const char *file = arena_printf(pool, "%s/%s/%s.npy", type, subfolder, name);
    const char *path = file ? path_join(pool, work->folder, file) : NULL;
    const char *folder = path ? path_folder(pool, path) : NULL;
    if (!folder)
        return fail_memory(err, "a path");
    TRY(folder_make(folder, err));
    *writer = (array_writer){
        .fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666), .path = path, .will_be_synced = true};
    *array = (stored_array){.name = name, .file = file};
    if (writer->fd < 0)
        return fail_errno(err, "cannot create %s", path);
    return draft_keep_fd(work, writer->fd, err);
}

perch_status draft_finish_array(draft *work, const array_writer *writer, stored_array *array,
                                perch_error *err)
{
    array->view = writer->shape;
    TRY(writer_finish(writer, err));
    TRY(file_checksum(writer->fd, NPY_HEADER_BYTES + array_bytes(&array->view), writer->path,
                      work->observer, &array->checksum, err));
    if (fsync(writer->fd) != 0)
        return fail_errno(err, "cannot write %s", writer->path);
    draft_release(work, writer->fd);
    return PERCH_OK;
}

static perch_status scratch_at_home(void *work, int *fd, perch_error *err)
{
    return draft_scratch(work, fd, err);
}

static void release_at_home(void *work, int fd)
{
    draft_release(work, fd);
}

static perch_status start_at_home(void *work, const char *type, const char *name,
                                  array_writer *writer, stored_array *array, perch_error *err)
{
    return draft_start_array(work, type, "lists", name, writer, array, err);
}

static perch_status finish_at_home(void *work, array_writer *writer, stored_array *array,
                                   perch_error *err)
{
    return draft_finish_array(work, writer, array, err);
}

array_home draft_home(draft *work)
{
    return (array_home){work, scratch_at_home, release_at_home, start_at_home, finish_at_home};
}

/* A description can pass a limit on manifests, and must not become a dataset that never opens. */
static perch_status read_back(const draft *work, const char *manifest, perch_error *err)
{
    perch_dataset *copy;
    TRY(perch_dataset_create(&copy, err));
    copy->path = work->folder;
    const perch_status status = manifest_read(manifest, copy, err);
    if (status == PERCH_OK)
        dataset_vouch(copy);
    perch_dataset_close(copy);
    error_prefix(err, status, "cannot describe %s", work->destination);
    return status;
}

perch_status draft_commit(draft *work, perch_error *err)
{
    const char *manifest = path_join(&work->dataset->pool, work->folder, MANIFEST_NAME);
    const char *parent = path_folder(&work->dataset->pool, work->destination);
    if (!manifest || !parent)
        return fail_memory(err, "a path");
    TRY(check_cancelled(work->observer, err));
    TRY(file_replace(manifest, manifest_write, work->dataset, err));
    TRY(read_back(work, manifest, err));
    if (nftw(work->folder, sync_if_folder, FOLDERS_OPEN_AT_ONCE, FTW_PHYS) != 0)
        return fail_errno(err, "cannot write %s", work->folder);
    /* rename replaces an empty folder and nothing else, even one that appeared meanwhile. */
    if (rename(work->folder, work->destination) != 0)
        return is_vacant(work->destination) ? fail_errno(err, "cannot create %s", work->destination)
                                            : refuse_destination(work, err);
    work->folder = NULL;
    sync_if_folder(parent, NULL, FTW_D, NULL); /* the dataset is whole even if this fails */
    return PERCH_OK;
}

void draft_end(draft *work)
{
    if (work->folder && empty_folder(work->folder))
        rmdir(work->folder);
    for (size_t i = 0; i < work->fd_count; i++)
        if (work->fds[i] >= 0)
            close(work->fds[i]);
    perch_dataset_close(work->dataset);
}
