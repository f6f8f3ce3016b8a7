/* The one reader of text tables. Opening one works out, from its first rows, how its cells are
 * separated and where its data starts; convert.h then reads its columns. */
#ifndef PERCH_DATASET_IMPORT_TEXT_TABLE_H
#define PERCH_DATASET_IMPORT_TEXT_TABLE_H

#include "dataset/import/text/heading.h"
#include "dataset/import/text/stream.h"

#define NO_COLUMN SIZE_MAX

typedef struct table_options {
    header_rule header;
    const char *header_flag; /* with which the user would set that; NULL: cannot */
    const char *place;       /* see offer */
    const char *asked;       /* see heading_find */
    bool has_size_line;      /* the first row is Matrix Market's, and not data */
    bool may_count_rows;     /* a first row of too few integers is kept as `size_line` */
    const perch_observer *observer;
} table_options;

typedef struct text_table {
    const char *path;
    table_options options;
    dialect form;
    size_t width;
    const char **names;       /* per column, "" if it has none */
    const sample_row *header; /* or NULL */
    bool may_have_header;     /* its first row is 0, 1, 2, as pandas names nameless columns */
    size_t index_columns;     /* at the start: the row labels of pandas or R, the oldest last */
    const bool *numeric;
    const sample_row *first_rows; /* of the data */
    size_t first_row_count;
    const char *start; /* the text that those were cut from */
    sample_row size_line;

    /* Known once it has been converted. */
    int64_t first_empty_line;
    bool has_gap; /* there is data after that line */

    text_stream stream;
    size_t data_offset;
    int64_t data_line;
    int64_t next_line; /* 0 before the first block */
    row_cutter cutter;
    arena pool;
} text_table;

/* Call table_close whatever the result. */
perch_status table_open(text_table *table, const char *path, const table_options *options,
                        perch_error *err);
void table_close(text_table *table);

/* Whole rows, which any thread can cut. */
typedef struct text_block {
    buffer text;
    size_t length; /* 0 at the end of the file */
    int64_t first_line;
    int64_t lines;
} text_block;

/* Goes to the first row of data. Comes before the first block. */
perch_status table_rewind(text_table *table, perch_error *err);
perch_status table_next_block(text_table *table, text_block *block, perch_error *err);

/* The first column that has one of these names, in any letter case, or NO_COLUMN. */
size_t table_named(const text_table *table, const char *const *names);

/* Finds a name, or a number from 1. */
perch_status table_column(const text_table *table, const char *wanted, size_t *out,
                          perch_error *err);

/* The same for several, between commas, where "2-5" is a range. `out` has room for `width`. */
perch_status table_columns(const text_table *table, const char *wanted, size_t *out, size_t *count,
                           perch_error *err);

/* "column 3" or "column 3 (rating)" */
typedef struct column_title {
    char text[80];
} column_title;
column_title title_of(const text_table *table, size_t column);

#endif
