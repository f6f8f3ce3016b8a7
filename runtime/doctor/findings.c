#include "runtime/doctor/findings.h"

#include "base/names.h"

#include <glob.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

void add_finding(diagnosis *doctor, const char *check, severity status, const char *fix,
                 const char *format, ...)
{
    static const char *const statuses[] = {"ok", "note", "warning"};
    char found[2 * sizeof(perch_error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(found, sizeof found, format, arguments);
    va_end(arguments);
    json_push(&doctor->findings,
              json_pack("{ss ss so so}", "check", check, "status", statuses[status], "found",
                        json_text(found), "fix", json_text(fix)));
}

kernel_line read_kernel_line(const diagnosis *doctor, const char *label, const char *format, ...)
{
    char name[PATH_MAX];
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    snprintf(path, sizeof path, "%s%s", doctor->root, name);

    kernel_line value = {""};
    FILE *stream = fopen(path, "re");
    if (!stream)
        return value;
    for (kernel_line line; fgets(line.text, sizeof line.text, stream);) {
        if (!starts_with(line.text, label))
            continue;
        const char *rest = line.text + strlen(label);
        rest += strspn(rest, " \t");
        memcpy(value.text, rest, strcspn(rest, "\n"));
        break;
    }
    fclose(stream);
    return value;
}

size_t count_paths(const diagnosis *doctor, const char *pattern)
{
    char full[PATH_MAX];
    snprintf(full, sizeof full, "%s%s", doctor->root, pattern);
    glob_t found = {0};
    const size_t count = glob(full, GLOB_NOSORT, NULL, &found) == 0 ? found.gl_pathc : 0;
    globfree(&found);
    return count;
}
