/* What a table's first rows show of its columns. */
#ifndef PERCH_DATASET_IMPORT_TEXT_PROFILE_H
#define PERCH_DATASET_IMPORT_TEXT_PROFILE_H

#include "dataset/import/text/table.h"

/* Each count is of cells, among `rows`. */
typedef struct column_profile {
    size_t rows;
    size_t ids;      /* whole numbers and texts */
    size_t distinct; /* among those */
    size_t texts;
    size_t missing;
    size_t bits;     /* 0 or 1 */
    int64_t largest; /* of the plain integers, or -1 */
    bool ascends;    /* each is a plain integer above the last */
} column_profile;

column_profile profile_of(const text_table *table, size_t column);

/* An empty cell if the row is too short. */
const cell *cell_at(const text_table *table, size_t row, size_t column);

/* Whether some cell of one column is in the other too. */
bool columns_overlap(const text_table *table, size_t one, size_t other);

#endif
