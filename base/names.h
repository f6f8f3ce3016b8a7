/* Helping with a name that was not found: "did you mean ...?", or else the names that exist. */
#ifndef PERCH_BASE_NAMES_H
#define PERCH_BASE_NAMES_H

#include "base/error.h"

#include <string.h>

typedef struct name_hint {
    const char *wanted;
    char closest[128];
    size_t distance;
    char offered[400];
    char text[512];
} name_hint;

name_hint hint_for(const char *wanted);
void hint_offer(name_hint *hint, const char *name);

/* "did you mean 'fanout'?", "choose from: a, b" or "there are none". */
const char *hint_text(name_hint *hint);

/* Finds `name` in a NULL-terminated list, or fails with "unknown WHAT 'name'; HINT". */
perch_status choose_name(const char *name, const char *const *choices, const char *what, int *index,
                         perch_error *err);

static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool same_text(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

static inline bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool ends_with(const char *text, const char *suffix)
{
    const size_t length = strlen(text);
    return length >= strlen(suffix) && same_text(text + length - strlen(suffix), suffix);
}

#endif
