/* Cutting text into rows and cells. Line ends of any kind, empty rows, comments, and the quotes and
 * spaces round a cell are taken off. The text is never changed. */
#ifndef PERCH_DATASET_IMPORT_TEXT_CELLS_H
#define PERCH_DATASET_IMPORT_TEXT_CELLS_H

#include "base/pages.h"

typedef struct dialect {
    char separator;      /* ' ' stands for any run of blanks */
    bool tight_comments; /* "#note" is a comment, as "# note" always is, and not a cell */
    bool decimal_comma;  /* 1,234 is a fraction, and 1.234 is in doubt */
} dialect;

typedef struct cell {
    const char *text; /* not terminated, and a quoted cell's own quotes are still doubled */
    uint32_t length;
    bool quoted;
    bool is_plain; /* up to 18 digits with no needless zero in front, which is most cells */
    int64_t plain;
} cell;

/* Set `form`, `at`, `end` and `next_line`. The text ends with a line end, and TEXT_PADDING bytes
 * after that can be read. */
typedef struct row_cutter {
    dialect form;
    const char *at;
    const char *end;
    int64_t next_line;

    const char *row_start;
    int64_t line;
    cell *cells;
    size_t count;             /* 0 at the end of the text */
    bool open_quote;          /* the text ended within the row at `row_start` */
    int64_t first_empty_line; /* 0 until one has been passed over */
    buffer room;
} row_cutter;

perch_status cutter_next(row_cutter *cutter, perch_error *err);

static inline void cutter_free(row_cutter *cutter)
{
    buffer_free(&cutter->room);
}

/* The length of the whole lines at the start of `text`. A last CR may be half of a line end. */
size_t whole_lines(const char *text, size_t length);
int64_t count_lines(const char *text, size_t length);

/* Writes the cell's text with a terminator, cut to fit `room`, and returns its length. */
size_t cell_copy(const cell *from, char *out, size_t room);

/* Whether the cell is `word`, in either case. */
bool cell_is(const cell *one, const char *word);
bool cell_is_any(const cell *one, const char *const *words);

bool same_cell(const cell *one, const cell *other);

/* A cell that was not cut from a table, such as a key of a JSON object. */
cell cell_of(const char *text);

/* For messages: returned by value, as bytes_text is. */
typedef struct cell_excerpt {
    char text[48];
} cell_excerpt;
cell_excerpt excerpt_of(const cell *one);

#endif
