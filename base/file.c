#include "base/file.h"

#include "base/checked.h"
#include "base/names.h"
#include "base/number.h"

#include <dirent.h>
#include <fcntl.h>
#include <iconv.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

enum { UNIQUE_DIGITS = 16 };

bool path_exists(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0;
}

bool path_is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool path_leaves_folder(const char *path)
{
    return path[0] == '/' || same_text(path, "..") || starts_with(path, "../") ||
           ends_with(path, "/..") || strstr(path, "/../");
}

char *path_join(arena *pool, const char *folder, const char *name)
{
    if (name[0] == '/' || !folder[0] || strcmp(folder, ".") == 0)
        return arena_text(pool, name);
    return arena_printf(pool, "%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/", name);
}

char *path_folder(arena *pool, const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return arena_text(pool, ".");
    return arena_printf(pool, "%.*s", slash == path ? 1 : (int)(slash - path), path);
}

perch_status path_resolve(arena *pool, const char *path, const char **out, perch_error *err)
{
    char resolved[PATH_MAX];
    if (!realpath(path, resolved))
        return fail_errno(err, "%s", path);
    *out = arena_text(pool, resolved);
    return *out ? PERCH_OK : fail_memory(err, "a path");
}

perch_status file_open(const char *path, int *fd, uint64_t *bytes, perch_error *err)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return fail_errno(err, "%s", path);
    if (!S_ISREG(status.st_mode))
        return fail(err, PERCH_EIO, "%s: not a regular file", path);
    const int opened = open(path, O_RDONLY | O_CLOEXEC);
    if (opened < 0)
        return fail_errno(err, "%s", path);
    *fd = opened;
    if (bytes)
        *bytes = (uint64_t)status.st_size;
    return PERCH_OK;
}

perch_status file_read_at(int fd, void *out, size_t bytes, uint64_t offset, const char *name,
                          perch_error *err)
{
    for (size_t done = 0; done < bytes;) {
        const ssize_t got = pread(fd, (char *)out + done, bytes - done, (off_t)(offset + done));
        if (got == 0)
            return fail(err, PERCH_EFORMAT, "%s: truncated: it ends before byte %s", name,
                        count_text((int64_t)(offset + bytes)).text);
        if (got < 0 && errno != EINTR)
            return fail_errno(err, "cannot read %s", name);
        done += got > 0 ? (size_t)got : 0;
    }
    return PERCH_OK;
}

perch_status file_write_at(int fd, const void *data, size_t bytes, uint64_t offset,
                           const char *name, perch_error *err)
{
    for (size_t done = 0; done < bytes;) {
        const ssize_t put =
            pwrite(fd, (const char *)data + done, bytes - done, (off_t)(offset + done));
        if (put < 0 && errno != EINTR)
            return fail_errno(err, "cannot write %s", name);
        done += put > 0 ? (size_t)put : 0;
    }
    return PERCH_OK;
}

size_t text_mark(const char *start, const char **encoding)
{
    static const char *const marks[][2] = {
        {"\xff\xfe", "UTF-16LE"}, {"\xfe\xff", "UTF-16BE"}, {"\xef\xbb\xbf", NULL}, {"", NULL}};
    size_t i = 0;
    while (!starts_with(start, marks[i][0]))
        i++;
    *encoding = marks[i][1];
    return strlen(marks[i][0]);
}

perch_status text_decode(const char *path, const char *encoding, bool is_last, char *raw,
                         size_t *raw_length, char *out, size_t *length, perch_error *err)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return fail_errno(err, "%s: cannot convert from %s", path, encoding);
    char *rest = raw;
    char *end = out;
    const bool is_fine =
        iconv(converter, &rest, raw_length, &end, &(size_t){2 * *raw_length}) != (size_t)-1 ||
        (errno == EINVAL && !is_last);
    iconv_close(converter);
    memmove(raw, rest, *raw_length);
    *length = (size_t)(end - out);
    return is_fine ? PERCH_OK : fail(err, PERCH_EFORMAT, "%s: starts as UTF-16 but is not", path);
}

static perch_status read_stream(arena *pool, FILE *stream, const char *path, size_t limit,
                                char **text, size_t *length, perch_error *err)
{
    *length = 0;
    for (size_t room = 4096;; room = MIN(4 * room, limit + 1)) {
        char *larger = arena_alloc(pool, room + 1, 1);
        if (!larger)
            return fail_memory(err, path);
        if (*length)
            memcpy(larger, *text, *length);
        *text = larger;
        *length += fread(larger + *length, 1, room - *length, stream);
        if (ferror(stream))
            return fail_errno(err, "%s", path);
        if (*length > limit)
            return fail(err, PERCH_EFORMAT, "%s: larger than the limit of %s", path,
                        bytes_text(limit).text);
        if (*length < room)
            return PERCH_OK;
    }
}

perch_status file_read_text(arena *pool, const char *path, size_t limit, char **text,
                            perch_error *err)
{
    FILE *stream = fopen(path, "re");
    if (!stream)
        return fail_errno(err, "%s", path);
    char *data = NULL;
    size_t length;
    const perch_status status = read_stream(pool, stream, path, limit, &data, &length, err);
    fclose(stream);
    TRY(status);
    const char *encoding;
    const size_t mark = text_mark(data, &encoding);
    size_t raw_length = length -= mark;
    *text = encoding ? arena_alloc(pool, length + 1, 2) : data + mark;
    if (!*text)
        return fail_memory(err, path);
    if (encoding)
        TRY(text_decode(path, encoding, true, data + mark, &raw_length, *text, &length, err));
    if (strlen(*text) != length)
        return fail(err, PERCH_EFORMAT, "%s: not a text file (byte %zu is zero)", path,
                    strlen(*text));
    return PERCH_OK;
}

uint64_t file_number_after(const char *path, const char *label, int base)
{
    FILE *stream = fopen(path, "re");
    if (!stream)
        return 0;
    uint64_t number = 0;
    for (char line[256]; fgets(line, sizeof line, stream);)
        if (starts_with(line, label))
            number = strtoull(line + strlen(label), NULL, base);
    fclose(stream);
    return number;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

perch_status folder_list(arena *pool, const char *path, char ***names, size_t *count,
                         perch_error *err)
{
    DIR *folder = opendir(path);
    if (!folder)
        return fail_errno(err, "%s", path);
    char **found = NULL;
    size_t total = 0;
    bool fits = true;
    for (const struct dirent *entry; fits && (entry = readdir(folder));) {
        if (entry->d_name[0] == '.')
            continue;
        found = arena_grow(pool, found, total, sizeof *found);
        fits = found && (found[total++] = arena_text(pool, entry->d_name));
    }
    closedir(folder);
    if (!fits)
        return fail_memory(err, path);
    if (total)
        qsort(found, total, sizeof *found, compare_names);
    *names = found;
    *count = total;
    return PERCH_OK;
}

perch_status folder_make(const char *path, perch_error *err)
{
    char partial[PATH_MAX];
    const size_t length = strlen(path);
    if (length == 0 || length >= sizeof partial)
        return fail(err, PERCH_EINVAL, "'%s' cannot name a folder", path);
    for (size_t end = 1; end <= length; end++) {
        if (path[end] != '/' && path[end] != '\0')
            continue;
        snprintf(partial, sizeof partial, "%.*s", (int)end, path);
        if (!path_is_folder(partial) && mkdir(partial, 0777) != 0 &&
            !(errno == EEXIST && path_is_folder(partial)))
            return fail_errno(err, "cannot create the folder %s", partial);
    }
    return PERCH_OK;
}

perch_status path_unique(const char *prefix, char out[PATH_MAX], perch_error *err)
{
    uint64_t number;
    if (getrandom(&number, sizeof number, 0) != sizeof number)
        return fail_errno(err, "cannot draw a name for %s", prefix);
    if (snprintf(out, PATH_MAX, "%s%0*" PRIx64, prefix, UNIQUE_DIGITS, number) >= PATH_MAX)
        return fail(err, PERCH_EINVAL, "the path %s is too long", prefix);
    return PERCH_OK;
}

/* A writer's lock dies with it, so a partial file that can be locked is one that was left. */
static void remove_if_left(int folder, const char *name)
{
    const int fd = openat(folder, name, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return;
    if (flock(fd, LOCK_EX | LOCK_NB) == 0) {
        unlinkat(folder, name, 0);
        flock(fd, LOCK_UN);
    }
    close(fd);
}

static void remove_left_partials(const char *prefix)
{
    arena pool = {0};
    const char *name = basename(prefix);
    const char *parent = path_folder(&pool, prefix);
    DIR *folder = parent ? opendir(parent) : NULL;
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (starts_with(entry->d_name, name) &&
            strlen(entry->d_name) == strlen(name) + UNIQUE_DIGITS)
            remove_if_left(dirfd(folder), entry->d_name);
    if (folder)
        closedir(folder);
    arena_free(&pool);
}

/* Each writer has a file of its own, so none can spoil another's, even where locks do nothing. It
 * starts again if another took its file for a leftover before it had the lock. */
static perch_status open_partial(const char *path, char partial[PATH_MAX], FILE **out,
                                 perch_error *err)
{
    char prefix[PATH_MAX];
    snprintf(prefix, sizeof prefix, "%s.partial-", path);
    remove_left_partials(prefix);
    for (;;) {
        TRY(path_unique(prefix, partial, err));
        *out = fopen(partial, "wxe");
        if (!*out)
            return fail_errno(err, "cannot write %s", path);
        flock(fileno(*out), LOCK_EX);
        if (path_exists(partial))
            return PERCH_OK;
        fclose(*out);
    }
}

perch_status file_replace(const char *path, file_writer write, const void *context,
                          perch_error *err)
{
    struct stat existing;
    if (stat(path, &existing) == 0 && !S_ISREG(existing.st_mode))
        return fail(err, PERCH_EIO, "cannot write %s: it is not a regular file", path);
    char partial[PATH_MAX];
    FILE *stream;
    TRY(open_partial(path, partial, &stream, err));
    perch_status status = write(stream, context, err);
    if (status == PERCH_OK && (fflush(stream) != 0 || ferror(stream) ||
                               fsync(fileno(stream)) != 0 || rename(partial, path) != 0))
        status = fail_errno(err, "cannot write %s", path);
    if (status != PERCH_OK)
        unlink(partial);
    fclose(stream);
    return status;
}

perch_status text_write(arena *pool, file_writer write, const void *context, const char *what,
                        const char **text, perch_error *err)
{
    char *written = NULL;
    FILE *stream = open_memstream(&written, &(size_t){0});
    if (!stream)
        return fail_memory(err, what);
    const perch_status status = write(stream, context, err);
    const bool is_whole = !ferror(stream);
    *text = fclose(stream) == 0 && is_whole && written ? arena_text(pool, written) : NULL;
    free(written);
    return status != PERCH_OK || *text ? status : fail_memory(err, what);
}
