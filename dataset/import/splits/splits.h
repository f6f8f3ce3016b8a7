/* A dataset's splits: the source's own, or else ones that are made for it. */
#ifndef PERCH_DATASET_IMPORT_SPLITS_SPLITS_H
#define PERCH_DATASET_IMPORT_SPLITS_SPLITS_H

#include "dataset/import/source/source.h"

/* Reads "none", shares such as "80/10/10", or anything else as a name. `text` may be NULL. */
perch_status split_option_parse(const char *text, split_option *out, perch_error *err);

/* Times are compared as keys, which sort as the times do. */
typedef struct time_cuts {
    bool as_reals;
    int64_t ranks[2];     /* how many times are meant to come before valid, and before test */
    uint64_t last_key[2]; /* of train, and of valid */
} time_cuts;

typedef struct split_plan {
    bool makes_splits;
    bool has_labels;
    time_cuts cuts;
} split_plan;

perch_status splits_plan(const import_source *source, split_plan *out, perch_error *err);

/* The type must be in the builder's dataset already. */
perch_status splits_write(import_source *source, const split_plan *plan, const found_type *type,
                          perch_error *err);

enum { CODES_AT_A_TIME = 1 << 13 };

/* Gives the split_code of each of `count` rows. It is called for the rows in order. */
typedef perch_status (*split_coder)(void *context, int64_t first, int64_t count, uint8_t *codes,
                                    perch_error *err);

/* Writes train, valid and test. */
perch_status splits_write_coded(dataset_builder *work, const found_type *type, split_coder code,
                                void *context, perch_error *err);
perch_status splits_write_given(dataset_builder *work, const found_type *type, perch_error *err);

/* Finds the same two cuts for every timed edge type, so that no type's test precedes another's
 * training. */
perch_status time_cuts_find(const import_source *source, time_cuts *out, perch_error *err);
perch_status time_cuts_apply(const time_cuts *cuts, const matrix *times, int64_t first,
                             int64_t count, uint8_t *codes, perch_error *err);

/* How many of `total` items come before valid, and before test. */
void split_ranks(const split_option *split, int64_t total, int64_t ranks[2]);

#endif
