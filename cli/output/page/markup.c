#include "cli/output/page/markup.h"

#include <assert.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static void emit_escaped(FILE *out, const char *text)
{
    for (; *text; text++) {
        if (strchr("&<>\"'", *text))
            fprintf(out, "&#%d;", *text);
        else
            fputc(*text, out);
    }
}

static void emit_decimal(FILE *out, double value)
{
    const long long hundredths = llround(value * 100);
    fprintf(out, "%s%lld.%02lld", hundredths < 0 ? "-" : "", llabs(hundredths / 100),
            llabs(hundredths % 100));
}

void emit(FILE *out, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    for (const char *at = format; *at; at++) {
        if (*at != '%' || *++at == '%') {
            fputc(*at, out);
        } else if (*at == 's') {
            emit_escaped(out, va_arg(values, const char *));
        } else if (*at == 'd') {
            fprintf(out, "%d", va_arg(values, int));
        } else {
            assert(*at == 'f');
            emit_decimal(out, va_arg(values, double));
        }
    }
    va_end(values);
}

void emit_count(FILE *out, int count, const char *noun)
{
    emit(out, "%d %s%s", count, noun, count == 1 ? "" : "s");
}
