/* Reading a report's members, and writing them as people read them. */
#ifndef PERCH_CLI_OUTPUT_TEXT_H
#define PERCH_CLI_OUTPUT_TEXT_H

#include "base/json.h"
#include "base/names.h"
#include "base/number.h"

short_text bytes_at(const json_t *object, const char *key);
short_text count_at(const json_t *object, const char *key);
short_text seconds_text(double seconds); /* "3.61 ms" */
short_text rate_text(double per_second); /* "212 M" */
short_text percent_text(double share);   /* "97.3%" */

/* Where bytes come from: the members of a report's `share`, outcome with an empty entry. */
typedef struct origin {
    const char *key;
    const char *label;
} origin;
extern const origin origins[];

/* Prints "host 81.2%, file 18.8%", leaving out what is zero, and ends the line. */
void print_shares(const json_t *shares);

/* Prints a list of strings, or of integers that each follow `prefix`, separated by spaces. */
void print_list(const json_t *list, const char *prefix);

/* An item of the list under `key`; NULL past the last. */
static inline const json_t *item_of(const json_t *object, const char *key, size_t index)
{
    return json_array_get(json_object_get(object, key), index);
}

static inline int length_of(const json_t *object, const char *key)
{
    return (int)json_array_size(json_object_get(object, key));
}

static inline bool text_is(const json_t *object, const char *key, const char *text)
{
    return same_text(json_text_at(object, key), text);
}

static inline bool is_true_at(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

#endif
