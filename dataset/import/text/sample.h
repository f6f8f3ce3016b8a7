/* A table's first rows, cut in the dialect that fits them best. */
#ifndef PERCH_DATASET_IMPORT_TEXT_SAMPLE_H
#define PERCH_DATASET_IMPORT_TEXT_SAMPLE_H

#include "base/arena.h"
#include "dataset/import/text/cells.h"

typedef struct sample_row {
    const cell *cells;
    size_t count;
    int64_t line;
    size_t offset; /* in the text */
} sample_row;

typedef struct table_sample {
    dialect form;
    sample_row *rows;
    size_t count;
    size_t width;         /* that of most rows, less columns at the end that are empty in all */
    bool commas_would_do; /* as well as the semicolons that were taken */
    bool *numeric;        /* per column: the later rows mostly hold numbers or dates there */
} table_sample;

/* `text` is whole lines, and must outlive the sample. Unless `blanks_may_separate`, they do so only
 * between numbers. */
perch_status sample_take(arena *pool, const char *text, size_t length, bool blanks_may_separate,
                         table_sample *out, perch_error *err);

/* Cuts a single line, such as a comment that names the columns. */
perch_status sample_line(arena *pool, const char *line, dialect form, sample_row *out,
                         perch_error *err);

#endif
