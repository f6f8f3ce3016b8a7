/* What one cell means. Failures say what is wrong with it, and leave the place to the caller. */
#ifndef PERCH_DATASET_IMPORT_TEXT_VALUES_H
#define PERCH_DATASET_IMPORT_TEXT_VALUES_H

#include "base/date.h"
#include "base/decimal.h"
#include "dataset/import/text/cells.h"

typedef enum cell_kind { CELL_MISSING, CELL_NUMBER, CELL_TEXT } cell_kind;

/* Dates count as numbers here. */
cell_kind kind_of(const cell *one);

/* Empty, "NaN", "NA", "null" and the like. */
bool cell_is_missing(const cell *one);

bool cell_has_any(const cell *one, const char *characters);

/* Whether this number's point or comma could as well separate thousands, as in 1,234. */
bool may_be_thousands(const cell *one);

perch_status cell_decimal(const cell *one, dialect form, decimal *out, perch_error *err);

/* Also takes infinities, true and false. A missing value is NaN. */
perch_status cell_real(const cell *one, dialect form, double *out, perch_error *err);

/* Tells an integer id, which may be written as 3.0, from one that is text. Fails if the id has
 * passed through a float that lost some of its digits. */
perch_status cell_id(const cell *one, dialect form, bool *is_integer, int64_t *out,
                     perch_error *err);

bool cell_date(const cell *one, bool day_first, moment *out);

#endif
