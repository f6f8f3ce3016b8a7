/* Telling a table's title and header from its data. */
#ifndef PERCH_DATASET_IMPORT_TEXT_HEADING_H
#define PERCH_DATASET_IMPORT_TEXT_HEADING_H

#include "dataset/import/text/sample.h"

typedef enum header_rule { HEADER_DETECTED, HEADER_PRESENT, HEADER_ABSENT } header_rule;

typedef struct table_heading {
    size_t first_data; /* a row of the sample, or their count. Those before `header` are titles */
    const sample_row *header; /* or NULL. It is a cell short if it leaves an index unnamed */
    bool by_look;          /* the header has none of the usual names, nor one that was asked for */
    bool in_doubt;         /* all is text, and nothing shows whether row `first_data` is a header */
    bool may_be_positions; /* that row is data, unless it is pandas's 0, 1, 2 */
} table_heading;

/* `asked` is NULL, or the columns that the user named, between commas. */
table_heading heading_find(const table_sample *sample, header_rule rule, const char *asked);

/* Names that mark a column's purpose. Each list ends with NULL. */
extern const char *const id_names[];
extern const char *const label_names[];
extern const char *const split_column_names[];

#endif
