#include "base/cache.h"

#include "base/checked.h"
#include "base/file.h"
#include "base/names.h"
#include "base/observer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#define SUFFIX ".estimate"
#define MOST_CACHED_BYTES (4 * GIB)

const char *cache_folder(arena *pool)
{
    const char *chosen = getenv("PERCH_CACHE");
    const char *caches = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");
    if (chosen)
        return *chosen ? chosen : NULL;
    if (caches && *caches)
        return path_join(pool, caches, "perch");
    return home && *home ? path_join(pool, home, ".cache/perch") : NULL;
}

const char *temporary_folder(void)
{
    const char *chosen = getenv("TMPDIR");
    return chosen && *chosen ? chosen : "/tmp";
}

static const char *entry_path(arena *pool, const char *folder, const cache_entry *entry)
{
    return folder ? arena_printf(pool, "%s/%s-%016" PRIx64 SUFFIX, folder, entry->kind, entry->key)
                  : NULL;
}

static uint64_t checksum_of(const cache_entry *entry)
{
    return XXH3_64bits_withSeed(entry->data, entry->bytes, entry->key);
}

bool cache_load(const cache_entry *entry)
{
    arena pool = {0};
    const char *path = entry_path(&pool, cache_folder(&pool), entry);
    int fd;
    uint64_t stored;
    bool hit = false;
    if (path && file_open(path, &fd, NULL, NULL) == PERCH_OK) {
        hit = file_read_at(fd, &stored, sizeof stored, 0, path, NULL) == PERCH_OK &&
              file_read_at(fd, entry->data, entry->bytes, sizeof stored, path, NULL) == PERCH_OK &&
              stored == checksum_of(entry);
        if (hit)
            futimens(fd, NULL); /* marks it as lately used */
        else
            memset(entry->data, 0, entry->bytes);
        close(fd);
    }
    arena_free(&pool);
    return hit;
}

static perch_status write_entry(FILE *stream, const void *context, perch_error *err)
{
    (void)err;
    const cache_entry *entry = context;
    const uint64_t checksum = checksum_of(entry);
    fwrite(&checksum, sizeof checksum, 1, stream);
    fwrite(entry->data, 1, entry->bytes, stream);
    return PERCH_OK;
}

/* Removes the least lately used entry if the others leave no room for `incoming`. */
static bool evict_one(arena *pool, const char *folder, uint64_t incoming)
{
    char **names;
    size_t count = 0;
    folder_list(pool, folder, &names, &count, NULL);
    const char *oldest = NULL;
    time_t oldest_time = 0;
    uint64_t total = incoming;
    for (size_t i = 0; i < count; i++) {
        struct stat status;
        const char *path = path_join(pool, folder, names[i]);
        if (!path || !ends_with(path, SUFFIX) || stat(path, &status) != 0)
            continue;
        total += (uint64_t)status.st_size;
        if (!oldest || status.st_mtime < oldest_time) {
            oldest = path;
            oldest_time = status.st_mtime;
        }
    }
    return total > MOST_CACHED_BYTES && oldest && unlink(oldest) == 0;
}

void cache_store(const cache_entry *entry, const perch_observer *observer)
{
    arena pool = {0};
    const char *folder = cache_folder(&pool);
    const char *path = entry_path(&pool, folder, entry);
    if (path) {
        perch_error err;
        while (evict_one(&pool, folder, entry->bytes))
            continue;
        if (folder_make(folder, &err) != PERCH_OK ||
            file_replace(path, write_entry, entry, &err) != PERCH_OK)
            log_warning(observer, "%s, so it will be worked out again next time", err.message);
    }
    arena_free(&pool);
}
