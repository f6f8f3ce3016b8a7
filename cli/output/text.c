#include "cli/output/text.h"

#include <stdio.h>

short_text bytes_at(const json_t *object, const char *key)
{
    return bytes_text((uint64_t)json_number_at(object, key));
}

short_text count_at(const json_t *object, const char *key)
{
    return count_text((int64_t)(json_number_at(object, key) + 0.5));
}

static short_text three_digits(double value, const char *unit)
{
    short_text out;
    snprintf(out.text, sizeof out.text, "%.*f %s",
             value < 10    ? 2
             : value < 100 ? 1
                           : 0,
             value, unit);
    return out;
}

short_text seconds_text(double seconds)
{
    if (seconds >= 1)
        return three_digits(seconds, "s");
    return seconds >= 1e-3 ? three_digits(seconds * 1e3, "ms") : three_digits(seconds * 1e6, "us");
}

short_text rate_text(double per_second)
{
    if (per_second >= 1e9)
        return three_digits(per_second / 1e9, "G");
    return per_second >= 1e6 ? three_digits(per_second / 1e6, "M")
                             : three_digits(per_second / 1e3, "k");
}

short_text percent_text(double share)
{
    short_text out;
    snprintf(out.text, sizeof out.text, "%.1f%%", 100 * share);
    return out;
}

const origin origins[] = {{"gpu", "own GPU"}, {"peer", "peer GPU"}, {"host", "host"},
                          {"file", "file"},   {"remote", "remote"}, {0}};

void print_shares(const json_t *shares)
{
    const char *separator = "";
    for (const origin *from = origins; from->key; from++)
        if (json_number_at(shares, from->key) > 0) {
            printf("%s%s %s", separator, from->key,
                   percent_text(json_number_at(shares, from->key)).text);
            separator = ", ";
        }
    puts(*separator ? "" : "none");
}

void print_list(const json_t *list, const char *prefix)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        if (json_is_string(item))
            printf("%s%s", i ? " " : "", json_string_value(item));
        else
            printf("%s%s%lld", i ? " " : "", prefix, (long long)json_integer_value(item));
    }
}
