#include "base/number.h"

#include "base/checked.h"
#include "base/names.h"
#include "base/plain_locale.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool parse_unsigned(const char *text, uint64_t *out)
{
    uint64_t value = 0;
    if (!*text)
        return false;
    for (; *text; text++)
        if (!is_digit(*text) || __builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, *text - '0', &value))
            return false;
    *out = value;
    return true;
}

bool parse_integer(const char *text, int64_t *out)
{
    const bool negative = *text == '-';
    uint64_t magnitude;
    if (!parse_unsigned(text + (negative || *text == '+'), &magnitude) ||
        magnitude > (uint64_t)INT64_MAX + negative)
        return false;
    *out = (int64_t)(negative ? 0 - magnitude : magnitude);
    return true;
}

/* Returns what follows the number at the start of `text`, or NULL if there is none. */
static const char *scan_real(const char *text, double *out)
{
    if (!*text || *text == ' ' || strpbrk(text, "xX"))
        return NULL;
    USE_PLAIN_LOCALE();
    char *rest;
    *out = strtod(text, &rest);
    return rest == text ? NULL : rest;
}

bool parse_real(const char *text, double *out)
{
    const char *rest = scan_real(text, out);
    return rest && !*rest;
}

bool parse_boolean(const char *text, bool *out)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasecmp(text, words[i]) == 0) {
            *out = i % 2;
            return true;
        }
    return false;
}

typedef struct unit {
    const char *name;
    double scale;
} unit;

static const unit *parse_with_unit(const char *text, const unit *units, size_t count, double *out)
{
    double number;
    const char *rest = scan_real(text, &number);
    if (!rest || !isfinite(number) || number < 0)
        return NULL;
    rest += strspn(rest, " ");
    for (size_t i = 0; i < count; i++)
        if (strcasecmp(rest, units[i].name) == 0) {
            *out = number * units[i].scale;
            return &units[i];
        }
    return NULL;
}

bool parse_seconds(const char *text, double *out)
{
    static const unit units[] = {{"", 1},     {"s", 1},    {"ms", 1e-3}, {"m", 60},
                                 {"min", 60}, {"h", 3600}, {"d", 86400}};
    /* A capital M is as likely a month. */
    return !ends_with(text, "M") && parse_with_unit(text, units, COUNT_OF(units), out) != NULL;
}

perch_status parse_amount(const char *text, amount *out, perch_error *err)
{
    static const unit units[] = {
        {"%", 0.01},     {"", 1},         {"B", 1},        {"kB", 1e3},     {"MB", 1e6},
        {"GB", 1e9},     {"TB", 1e12},    {"K", 0x1p10},   {"M", 0x1p20},   {"G", 0x1p30},
        {"T", 0x1p40},   {"Ki", 0x1p10},  {"Mi", 0x1p20},  {"Gi", 0x1p30},  {"Ti", 0x1p40},
        {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"TiB", 0x1p40},
    };
    double value;
    const unit *found = parse_with_unit(text, units, COUNT_OF(units), &value);
    if (!found || value >= 0x1p63)
        return fail(err, PERCH_EINVAL, "'%s' is not a size such as 512MiB, 2GB or 25%%", text);
    const bool is_share = found == &units[0];
    if (is_share && value > 1)
        return fail(err, PERCH_EINVAL, "'%s' is more than 100%%", text);
    *out = (amount){value, is_share};
    return PERCH_OK;
}

uint64_t amount_of(amount size, uint64_t total)
{
    if (size.is_share && size.value >= 1)
        return total;
    /* The nudge keeps 29% of 100 from becoming 28. */
    return (uint64_t)((size.is_share ? size.value * (double)total : size.value) + 1e-6);
}

short_text bytes_text(uint64_t bytes)
{
    USE_PLAIN_LOCALE();
    static const char *const names[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    short_text out;
    if (bytes < KIB) {
        snprintf(out.text, sizeof out.text, "%" PRIu64 " B", bytes);
        return out;
    }
    double value = (double)bytes / 1024;
    size_t power = 0;
    for (; value >= 1024; power++)
        value /= 1024;
    const int decimals = value < 10 ? 2 : value < 100 ? 1 : 0;
    snprintf(out.text, sizeof out.text, "%.*f %s", decimals, value, names[power]);
    return out;
}

short_text count_text(int64_t count)
{
    char digits[24];
    const int length = snprintf(digits, sizeof digits, "%" PRId64, count);
    short_text out = {{0}};
    for (int from = 0, to = 0; from < length; from++) {
        if (from > (count < 0) && (length - from) % 3 == 0)
            out.text[to++] = ',';
        out.text[to++] = digits[from];
    }
    return out;
}
