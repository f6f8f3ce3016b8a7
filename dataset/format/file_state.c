#include "dataset/format/file_state.h"

#include "base/cache.h"
#include "base/checked.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/observer.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>
#include <xxhash.h>

#define SECOND UINT64_C(1000000000)
#define LEAST_BYTES_FOR_RECEIPT (256 * KIB)

/* A process that reads more slowly than this may be stopped, and is not waited for. */
#define SLOWEST_BYTES_PER_SECOND 20e6

enum { FOLDERS = 2, NO_LOCK = -1, MICROSECONDS_BETWEEN_LOOKS = 1000 };

static uint64_t nanoseconds(struct timespec time)
{
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

perch_status file_state_read(int fd, const char *path, file_state *out, perch_error *err)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return fail_errno(err, "%s", path);
    *out = (file_state){status.st_dev, status.st_ino, (uint64_t)status.st_size,
                        nanoseconds(status.st_mtim), nanoseconds(status.st_ctim)};
    return PERCH_OK;
}

/* The kernel's tick, or the file system's if its times are rounder. FAT's is two seconds. */
static uint64_t tick_of(uint64_t time)
{
    struct timespec kernels;
    clock_getres(CLOCK_REALTIME_COARSE, &kernels);
    uint64_t tick = 1;
    while (tick < SECOND && time % (10 * tick) == 0)
        tick *= 10;
    return tick == SECOND ? 2 * SECOND : MAX(tick, nanoseconds(kernels));
}

static uint64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return nanoseconds(now);
}

/* Files are stamped by the coarse clock, which trails the fine one by an amount that varies, so the
 * tick's end is read from a coarse clock too: the monotonic one, which nobody can set back. */
uint64_t file_state_settles_at(const file_state *state)
{
    const uint64_t age = size_sub(read_clock(CLOCK_REALTIME_COARSE), state->changed);
    return read_clock(CLOCK_MONOTONIC_COARSE) + size_sub(tick_of(state->changed), age);
}

void await_settling(uint64_t moment)
{
    while (read_clock(CLOCK_MONOTONIC_COARSE) < moment)
        usleep(MICROSECONDS_BETWEEN_LOOKS);
}

/* A small file is read as quickly as its receipt is found. In tmpfs a write through a mapping, such
 * as NumPy's memmap, need not change the state. */
bool file_merits_receipt(int fd, const file_state *state)
{
    struct statfs system;
    return state->bytes >= LEAST_BYTES_FOR_RECEIPT && fstatfs(fd, &system) == 0 &&
           system.f_type != TMPFS_MAGIC;
}

/* Anyone could have made a folder of that name, and put false receipts in it. */
static bool is_private(const char *folder)
{
    struct stat status;
    return lstat(folder, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           !(status.st_mode & (S_IWGRP | S_IWOTH));
}

static const char *receipts_folder(arena *pool, size_t choice, bool to_write)
{
    if (choice == 0) {
        const char *cache = cache_folder(pool);
        const char *folder = cache ? path_join(pool, cache, "checked") : NULL;
        return folder && (!to_write || folder_make(folder, NULL) == PERCH_OK) ? folder : NULL;
    }
    const char *folder = arena_printf(pool, "%s/perch-checked-%u", temporary_folder(), geteuid());
    if (folder && to_write)
        mkdir(folder, S_IRWXU);
    return folder && is_private(folder) ? folder : NULL;
}

/* False if there is no such folder. */
static bool place_receipt(const file_state *state, uint64_t checksum, size_t choice, bool to_write,
                          char path[PATH_MAX])
{
    arena pool CLEANUP(arena_free) = {0};
    const char *folder = receipts_folder(&pool, choice, to_write);
    const XXH128_hash_t name = XXH3_128bits_withSeed(state, sizeof *state, checksum);
    return folder && snprintf(path, PATH_MAX, "%s/%016" PRIx64 "%016" PRIx64, folder, name.high64,
                              name.low64) < PATH_MAX;
}

typedef struct lock_path {
    char text[PATH_MAX + 16];
} lock_path;

/* The lock is renamed to become the receipt. */
static lock_path lock_of(const receipt *self)
{
    lock_path path;
    snprintf(path.text, sizeof path.text, "%s.partial", self->path);
    return path;
}

static void open_lock(receipt *self, const file_state *state, uint64_t checksum)
{
    self->lock = NO_LOCK;
    for (size_t i = 0; self->lock == NO_LOCK && i < FOLDERS; i++)
        if (place_receipt(state, checksum, i, true, self->path))
            self->lock = open(lock_of(self).text, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
}

static bool is_locked_by_another(const receipt *self)
{
    return flock(self->lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

static perch_status await_turn(receipt *self, uint64_t bytes, const perch_observer *observer,
                               perch_error *err)
{
    const double deadline = clock_seconds() + 1 + (double)bytes / SLOWEST_BYTES_PER_SECOND;
    while (is_locked_by_another(self) && !path_exists(self->path) && clock_seconds() < deadline) {
        TRY(report_progress(observer, "checksums, by another process", 0, 1, err));
        usleep(MICROSECONDS_BETWEEN_LOOKS);
    }
    self->exists = path_exists(self->path);
    return PERCH_OK;
}

perch_status receipt_begin(receipt *out, const file_state *state, uint64_t checksum,
                           const perch_observer *observer, perch_error *err)
{
    out->exists = false;
    out->lock = NO_LOCK;
    for (size_t i = 0; !out->exists && i < FOLDERS; i++)
        out->exists = place_receipt(state, checksum, i, false, out->path) && path_exists(out->path);
    if (out->exists)
        return PERCH_OK;
    open_lock(out, state, checksum);
    if (out->lock != NO_LOCK)
        return await_turn(out, state->bytes, observer, err);
    log_warning(observer, "there is nowhere to note that a file was checked, so it will be read "
                          "through at every open; set PERCH_CACHE to a folder that can be written");
    return PERCH_OK;
}

void receipt_end(receipt *self, bool is_sound)
{
    if (self->lock == NO_LOCK)
        return;
    if (is_sound)
        rename(lock_of(self).text, self->path);
    else if (!is_locked_by_another(self))
        unlink(lock_of(self).text);
    flock(self->lock, LOCK_UN); /* a child that was forked meanwhile has it too */
    close(self->lock);
}

void receipt_record(const file_state *state, uint64_t checksum, bool is_sound)
{
    receipt own;
    for (size_t i = 0; !is_sound && i < FOLDERS; i++)
        if (place_receipt(state, checksum, i, false, own.path))
            unlink(own.path);
    if (is_sound) {
        open_lock(&own, state, checksum);
        receipt_end(&own, true);
    }
}
