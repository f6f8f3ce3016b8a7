/* Turning the cells of one row into the values of an array. This is the stage of a conversion that
 * runs on any thread, so it only reads its job, and notes what it meets in a tally. */
#ifndef PERCH_DATASET_IMPORT_CONVERT_FIELDS_H
#define PERCH_DATASET_IMPORT_CONVERT_FIELDS_H

#include "dataset/format/writer.h"
#include "dataset/import/ids/ids.h"
#include "dataset/import/text/table.h"

typedef enum field_kind {
    FIELD_IDS,     /* one column or two, each with its id_set; gives that set's handles */
    FIELD_CLASSES, /* the same, but a cell may be missing */
    FIELD_NUMBERS, /* gives i64 while all are written as integers, then `real` */
    FIELD_WEIGHTS, /* finite numbers */
    FIELD_TIMES,   /* in the job's time_form */
    FIELD_SPLITS,  /* gives a split_code */
    FIELD_TWO_WAY, /* Gephi's Type; gives a byte, which is 1 for an undirected edge */
} field_kind;

typedef enum time_form {
    TIME_WHOLE, /* until a fraction is met; then TIME_REAL */
    TIME_REAL,
    TIME_DIGEST, /* a hash of the exact value */
    TIME_NANOSECONDS,
} time_form;

typedef enum date_order { ORDER_UNKNOWN, ORDER_DAY_FIRST, ORDER_MONTH_FIRST } date_order;

/* What a time that is written as a number counts. Each known unit is turned into seconds. */
typedef enum time_unit {
    UNIT_UNKNOWN,
    UNIT_SECONDS,
    UNIT_MILLISECONDS,
    UNIT_MICROSECONDS,
    UNIT_NANOSECONDS,
    UNIT_YYYYMMDD,
    UNIT_YYYY,
} time_unit;

/* How many cells were of some sort, and the first of them. */
typedef struct occurrences {
    int64_t count;
    int64_t line;
    cell_excerpt first;
} occurrences;

typedef enum occurrence_kind {
    SEEN_TEXT_ID, /* in the job's first column, and then in its second */
    SEEN_SECOND_TEXT_ID,
    SEEN_PAST_LAST_ID, /* likewise; see id_set's may_count_from_one */
    SEEN_SECOND_PAST_LAST_ID,
    SEEN_QUOTED_MISSING, /* among classes */
    SEEN_TWO_WAY,
    SEEN_MISSING,
    SEEN_NEGATIVE,
    SEEN_DATE,
    SEEN_NUMBER_AS_TIME,
    SEEN_REVERSIBLE_DATE,
    SEEN_MONTH_FIRST,
    SEEN_DAY_FIRST, /* this and the next two mean that the job must change, and start again */
    SEEN_FRACTION,
    SEEN_CLASS_NAME,
    OCCURRENCE_KINDS,
} occurrence_kind;

typedef struct field_tally {
    occurrences seen[OCCURRENCE_KINDS];
    int finest_place;    /* among times: the lowest power of ten in use, or 0 */
    double largest_time; /* in magnitude */
} field_tally;

typedef struct field_job {
    field_kind kind;
    const size_t *columns;
    size_t width;
    id_set *sets[2];
    id_set *classes;   /* NULL, or the set with which a text turns numbers into FIELD_CLASSES */
    perch_dtype dtype; /* of numbers and weights; the conversion sets it for the rest */
    perch_dtype real;
    time_form form;
    date_order order;
    time_unit unit;
    const char *no_label; /* NULL, or the texts that mean none, between commas */
    const char *advice;   /* NULL, or what to add to a complaint about a cell */

    array_writer out;
    field_tally tally;
    int64_t id_ends[2]; /* see ids_enter */
} field_job;

/* One job's share of one block. Ids are keys for ids_enter here, and take eight bytes. */
typedef struct field_batch {
    buffer values;
    id_texts texts;
    field_tally tally;
    size_t row_bytes;
} field_batch;

perch_status field_convert(const text_table *table, const field_job *job, const row_cutter *row,
                           field_batch *batch, void *out, perch_error *err);

bool means_no_label(const field_job *job, const cell *one);

/* Whether the cell is a value of Gephi's column Type. */
bool cell_direction(const cell *one, bool *is_two_way);

void tally_merge(field_tally *total, const field_tally *later);

#endif
