#include "base/output.h"

#include <string.h>
#include <sys/stat.h>

perch_status output_check(const char *path, const char *what, form_check check, const void *context,
                          perch_error *err)
{
    struct stat found;
    if (stat(path, &found) != 0 || !S_ISREG(found.st_mode) || found.st_size == 0)
        return PERCH_OK;
    FILE *stream = fopen(path, "re");
    if (!stream)
        return fail_errno(err, "cannot read %s, which would be replaced", path);
    bool fits = false;
    const perch_status status = check(stream, context, &fits, err);
    fclose(stream);
    TRY(status);
    return fits ? PERCH_OK
                : fail(err, PERCH_EIO,
                       "%s already exists, and does not hold %s; choose another path, or remove it",
                       path, what);
}

static perch_status has_mark(FILE *stream, const void *mark, bool *fits, perch_error *err)
{
    (void)err;
    char start[512];
    start[fread(start, 1, sizeof start - 1, stream)] = '\0';
    *fits = strstr(start, mark);
    return PERCH_OK;
}

perch_status output_check_mark(const char *path, const char *what, const char *mark,
                               perch_error *err)
{
    return output_check(path, what, has_mark, mark, err);
}
