#include "dataset/format/staging.h"

#include "base/file.h"
#include "base/names.h"
#include "dataset/format/array.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <sys/file.h>
#include <unistd.h>

#define HIDDEN ".partial"
#define CHOSEN "chosen" /* the writer's folder whose contents are being moved into place */

enum { FOLDERS_OPEN_AT_ONCE = 8, FOLDER_FLAGS = O_RDONLY | O_DIRECTORY | O_CLOEXEC };

static int remove_visited(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static bool remove_tree(const char *path)
{
    return nftw(path, remove_visited, FOLDERS_OPEN_AT_ONCE, FTW_DEPTH | FTW_PHYS) == 0;
}

static int sync_if_folder(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)walk;
    if (kind != FTW_D)
        return 0;
    const int fd = open(path, FOLDER_FLAGS);
    if (fd < 0)
        return -1;
    const int result = fsync(fd) == 0 || errno == EINVAL ? 0 : -1;
    close(fd);
    return result;
}

/* A new file system has lost+found. */
static bool is_vacant(const char *path)
{
    DIR *folder = opendir(path);
    if (!folder)
        return !path_exists(path);
    bool vacant = true;
    for (const struct dirent *entry; vacant && (entry = readdir(folder));)
        vacant = same_text(entry->d_name, ".") || same_text(entry->d_name, "..") ||
                 same_text(entry->d_name, HIDDEN) || same_text(entry->d_name, "lost+found");
    closedir(folder);
    return vacant;
}

static perch_status refuse_destination(const staging *self, perch_error *err)
{
    return fail(err, PERCH_EIO, "%s already exists; remove it, or choose another output",
                self->destination);
}

static perch_status refuse_rival(const staging *self, perch_error *err)
{
    return fail(err, PERCH_EIO, "another process is writing %s; if none is, remove %s",
                self->destination, self->shared);
}

static perch_status unique_folder(staging *self, const char **out, perch_error *err)
{
    char path[PATH_MAX];
    const char *prefix = arena_printf(&self->pool, "%s/", self->shared);
    if (prefix)
        TRY(path_unique(prefix, path, err));
    *out = prefix ? arena_text(&self->pool, path) : NULL;
    return *out ? PERCH_OK : fail_memory(err, "a path");
}

/* Each is renamed first, so that a writer that is alive after all cannot publish half of one. */
static perch_status clear_others(staging *self, perch_error *err)
{
    char **names;
    size_t count;
    TRY(folder_list(&self->pool, self->shared, &names, &count, err));
    for (size_t i = 0; i < count; i++) {
        const char *doomed;
        TRY(unique_folder(self, &doomed, err));
        if (renameat(self->shared_fd, names[i], AT_FDCWD, doomed) == 0 && !remove_tree(doomed))
            return fail_errno(err, "cannot clear %s", self->shared);
    }
    return PERCH_OK;
}

static perch_status open_folder(const char *path, const char **name, int *fd, perch_error *err)
{
    TRY(folder_make(path, err));
    *fd = open(path, FOLDER_FLAGS | O_NOFOLLOW);
    if (*fd < 0)
        return fail_errno(err, "%s", path);
    *name = path;
    return PERCH_OK;
}

/* A lock dies with its process, so whoever has it may clear what a killed writer left. */
static perch_status join_writers(staging *self, perch_error *err)
{
    const char *path = self->destination;
    const char *name = basename(path);
    const char *shared = self->is_within ? path_join(&self->pool, path, HIDDEN)
                                         : arena_printf(&self->pool, "%.*s.%s" HIDDEN,
                                                        (int)(name - path), path, name);
    if (!shared)
        return fail_memory(err, "a path");
    TRY(open_folder(shared, &self->shared, &self->shared_fd, err));
    if (flock(self->shared_fd, LOCK_EX | LOCK_NB) == 0)
        return clear_others(self, err);
    const bool has_rival = errno == EWOULDBLOCK || faccessat(self->shared_fd, CHOSEN, F_OK, 0) == 0;
    return has_rival ? refuse_rival(self, err) : PERCH_OK;
}

perch_status staging_begin(staging *out, const char *destination, perch_error *err)
{
    *out = (staging){0};
    if (!destination || !*destination)
        return fail(err, PERCH_EINVAL, "no output folder was given");
    char *path = arena_text(&out->pool, destination);
    if (!path)
        return fail_memory(err, "a path");
    for (size_t end = strlen(path); end > 1 && path[end - 1] == '/'; end--)
        path[end - 1] = '\0';
    out->destination = path;
    if (!is_vacant(path))
        return refuse_destination(out, err);
    out->is_within = path_exists(path);
    const char *folder;
    TRY(join_writers(out, err));
    TRY(unique_folder(out, &folder, err));
    return open_folder(folder, &out->folder, &out->folder_fd, err);
}

/* A writer that took this one for killed has cleared its folder, which later files made again. */
static bool is_still_own(const staging *self)
{
    struct stat opened;
    struct stat named;
    return fstat(self->folder_fd, &opened) == 0 && stat(self->folder, &named) == 0 &&
           opened.st_ino == named.st_ino;
}

static bool move_out(staging *self, const char *name)
{
    const char *place = path_join(&self->pool, self->destination, name);
    return place && renameat(self->folder_fd, name, AT_FDCWD, place) == 0;
}

/* A mount point cannot be replaced, so the contents move, and the manifest last: until then the
 * destination is no dataset. */
static perch_status move_contents(staging *self, perch_error *err)
{
    const char *chosen = path_join(&self->pool, self->shared, CHOSEN);
    if (!chosen)
        return fail_memory(err, "a path");
    if (rename(self->folder, chosen) != 0)
        return path_exists(chosen) ? refuse_rival(self, err)
                                   : fail_errno(err, "cannot write %s", self->destination);
    self->folder = chosen;
    if (!is_vacant(self->destination))
        return refuse_destination(self, err);
    char **names;
    size_t count;
    TRY(folder_list(&self->pool, chosen, &names, &count, err));
    for (size_t i = 0; i < count; i++)
        if (!same_text(names[i], MANIFEST_NAME) && !move_out(self, names[i]))
            return fail_errno(err, "cannot write %s", self->destination);
    if (sync_if_folder(self->destination, NULL, FTW_D, NULL) != 0 || !move_out(self, MANIFEST_NAME))
        return fail_errno(err, "cannot write %s", self->destination);
    return PERCH_OK;
}

/* rename replaces an empty folder and nothing else, even one that appeared meanwhile. */
static perch_status move_folder(const staging *self, perch_error *err)
{
    if (rename(self->folder, self->destination) == 0)
        return PERCH_OK;
    return errno == ENOTEMPTY || errno == EEXIST || errno == ENOTDIR
               ? refuse_destination(self, err)
               : fail_errno(err, "cannot create %s", self->destination);
}

perch_status staging_publish(staging *self, perch_error *err)
{
    const char *parent = path_folder(&self->pool, self->shared);
    if (!parent)
        return fail_memory(err, "a path");
    if (!is_still_own(self))
        return is_vacant(self->destination) ? refuse_rival(self, err)
                                            : refuse_destination(self, err);
    if (nftw(self->folder, sync_if_folder, FOLDERS_OPEN_AT_ONCE, FTW_PHYS) != 0)
        return fail_errno(err, "cannot write %s", self->folder);
    TRY(self->is_within ? move_contents(self, err) : move_folder(self, err));
    /* The dataset is whole even if these fail. No other writer can publish any more. */
    sync_if_folder(parent, NULL, FTW_D, NULL);
    clear_others(self, NULL);
    return PERCH_OK;
}

void staging_end(staging *self)
{
    if (self->folder) {
        remove_tree(self->folder);
        close(self->folder_fd);
    }
    if (self->shared) {
        rmdir(self->shared);
        close(self->shared_fd);
    }
    arena_free(&self->pool);
}
