#include "tests/support/seal.h"

#include "base/file.h"
#include "tests/support/check.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xxhash.h>

enum { DIGITS = 16 };

static void put_checksum(char *digits, const char *path)
{
    int fd;
    uint64_t bytes;
    if (!path || file_open(path, &fd, &bytes, NULL) != PERCH_OK)
        return;
    void *data = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);
    if (data == MAP_FAILED)
        return;
    char text[DIGITS + 1];
    snprintf(text, sizeof text, "%016" PRIx64, (uint64_t)XXH3_64bits(data, bytes));
    memcpy(digits, text, DIGITS);
    munmap(data, bytes);
}

/* `entry` follows "file: ". */
static void seal_entry(arena *pool, const char *folder, char *entry)
{
    const char *file = entry + strspn(entry, "\"");
    const int length = (int)strcspn(file, "\",");
    char *digits = strstr(entry, "xxh3: ");
    if (!digits)
        return;
    digits += strlen("xxh3: ");
    const bool is_divided = *digits == '[';
    for (int part = 0; part == 0 || is_divided; part++, digits += DIGITS) {
        digits += strspn(digits, "[\"', ");
        if (strspn(digits, "0123456789abcdef") != DIGITS)
            return;
        put_checksum(digits, is_divided
                                 ? arena_printf(pool, "%s/part-%d/%.*s", folder, part, length, file)
                                 : arena_printf(pool, "%s/%.*s", folder, length, file));
    }
}

const char *seal_dataset(const char *folder)
{
    arena pool = {0};
    char *text;
    const char *path = path_join(&pool, folder, "perch.yaml");
    if (file_read_text(&pool, path, 16 * MIB, &text, NULL) == PERCH_OK) {
        for (char *entry = text; (entry = strstr(entry, "file: "));)
            seal_entry(&pool, folder, entry += strlen("file: "));
        char *ending = strstr(text, "\nxxh3:");
        if (ending) {
            ending[1] = '\0';
            write_text(path, arena_printf(&pool, "%sxxh3: \"%016" PRIx64 "\"\n", text,
                                          (uint64_t)XXH3_64bits(text, strlen(text))));
        }
    }
    arena_free(&pool);
    return folder;
}
