#include "dataset/import/source/choices.h"

#include "base/names.h"
#include "base/shell.h"

#include <stdarg.h>
#include <string.h>

static void write_yaml_value(FILE *stream, const char *value)
{
    if (*value && !value[strspn(value, "abcdefghijklmnopqrstuvwxyz0123456789")] &&
        !same_text(value, "null")) {
        fputs(value, stream);
        return;
    }
    fputc('\'', stream);
    for (; *value; value++)
        fprintf(stream, "%c%s", *value, *value == '\'' ? "'" : "");
    fputc('\'', stream);
}

static void write_settings(FILE *stream, const char *place, const setting *settings)
{
    fputs(":\n   ", stream);
    if (place)
        fprintf(stream, " in %s, write ", place);
    for (const setting *each = settings; each->flag || each->key; each++)
        if (place) {
            fprintf(stream, "%s%s: ", each == settings ? "" : ", ", each->key);
            write_yaml_value(stream, each->value ? each->value : "true");
        } else {
            write_shell_flag(stream, each->flag, each->value);
        }
}

void offer(perch_error *err, const char *place, const setting *settings, const char *meaning, ...)
{
    char text[sizeof err->message + 1] = "";
    FILE *stream = err ? fmemopen(text, sizeof text, "w") : NULL;
    if (!stream)
        return;
    va_list args;
    va_start(args, meaning);
    fprintf(stream, "%s\n  ", err->message);
    vfprintf(stream, meaning, args);
    va_end(args);
    write_settings(stream, place, settings);
    fclose(stream);
    const size_t length = strnlen(text, sizeof text);
    if (length < sizeof err->message)
        memcpy(err->message, text, length + 1);
}

void offer_header(perch_error *err, const char *place, const char *flag)
{
    offer(err, place, SETTINGS({flag, "header", place ? "true" : "yes"}), "to leave the row out");
    offer(err, place, SETTINGS({flag, "header", place ? "false" : "no"}), "to read it as data");
}
