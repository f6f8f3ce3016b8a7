/* Which columns of a text table each input takes. */
#ifndef PERCH_DATASET_IMPORT_SCHEMA_COLUMNS_H
#define PERCH_DATASET_IMPORT_SCHEMA_COLUMNS_H

#include "dataset/import/schema/files.h"
#include "dataset/import/text/profile.h"

typedef struct column_list {
    size_t *columns;
    size_t count;
} column_list;

typedef struct column_choice {
    column_list *of_input;
    size_t id; /* or NO_COLUMN */
    bool id_is_guessed;
    bool end_is_guessed[2];
    bool labels_are_one_hot;
    bool *taken;
} column_choice;

/* Settles the columns that the user named, and the id's. Says nothing. */
perch_status columns_choose_id(const schema_file *file, text_table *table, column_choice *out,
                               perch_error *err);

/* Settles the rest, and says what it worked out and what it left out. */
perch_status columns_choose_rest(const schema_file *file, const text_table *table,
                                 column_choice *choice, perch_error *err);

void take_column(column_choice *choice, column_list *list, size_t column);

/* Each gives a column that is not taken, or NO_COLUMN. `choice` may be NULL for the second. */
size_t first_free(const text_table *table, const column_choice *choice);
size_t column_of_type(const text_table *table, const column_choice *choice, const char *type);

/* As an option would name it. */
typedef struct column_number {
    char text[24];
} column_number;
column_number number_of_column(size_t column);

/* Settles those of `ends` that are NO_COLUMN. */
perch_status ends_choose(const schema_file *file, const text_table *table, column_choice *choice,
                         size_t ends[2], perch_error *err);
bool could_be_end(const text_table *table, const column_choice *choice, size_t column);

/* Refuses converted ends if another reading of the file fits too. */
perch_status ends_check(const schema_file *file, const text_table *table,
                        const column_choice *choice, const field_job *job, perch_error *err);

/* Settles which of several free columns, none named as labels are, hold the labels. */
perch_status labels_choose(const schema_file *file, const text_table *table,
                           const schema_input *input, column_choice *choice, column_list *list,
                           perch_error *err);

/* Replaces an input's one-hot rows with the number of each row's class. */
perch_status labels_from_one_hot(const schema_file *file, const field_job *job, schema_input *input,
                                 perch_error *err);

field_job labels_job(schema_type *nodes, const text_table *table, column_list list);

/* Settles which texts of a converted job mean no label, and converts it again without them. */
perch_status labels_settle(const schema_file *file, text_table *table, field_job *job,
                           perch_error *err);

#endif
