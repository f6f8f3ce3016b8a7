/* Refusing a file that can be read in several ways, with the options that give each reading. */
#ifndef PERCH_DATASET_IMPORT_SOURCE_CHOICES_H
#define PERCH_DATASET_IMPORT_SOURCE_CHOICES_H

#include "base/error.h"

typedef struct setting {
    const char *flag;
    const char *key;   /* that says the same in a schema */
    const char *value; /* NULL: the flag takes none, and the key is true */
} setting;

#define SETTINGS(...) ((const setting[]){__VA_ARGS__, {0}})

/* Adds a reading to the message in `err`, if there is room for all of it. `place` is where a schema
 * would have the keys, or NULL to give flags, which the command completes with the user's own. */
void offer(perch_error *err, const char *place, const setting *settings, const char *meaning, ...)
    PRINTF_LIKE(4, 5);

/* Offers to take a file's first row as a header, and as data. */
void offer_header(perch_error *err, const char *place, const char *flag);

#endif
