#include "dataset/import/schema/ends_check.h"

#include "base/checked.h"

perch_status count_ends(edge_list *list, perch_error *err)
{
    return end_counts_find(list->file->files, list->file->type, &list->handles, &list->counts, err);
}

bool is_numbered_as_met(const edge_list *list)
{
    const text_table *table = list->table;
    int64_t largest = cell_at(table, 0, list->job->columns[0])->plain;
    if (cell_at(table, 0, list->job->columns[1])->plain - 1 != largest)
        return false;
    for (size_t row = 0; row < table->first_row_count; row++)
        for (int end = 0; end < 2; end++) {
            const cell *id = cell_at(table, row, list->job->columns[end]);
            if (!id->is_plain || id->plain - 1 > largest)
                return false;
            largest = MAX(largest, id->plain);
        }
    return true;
}

perch_status ends_check(const schema_file *file, const text_table *table,
                        const column_choice *choice, const field_job *job, perch_error *err)
{
    edge_list list = {file, table, choice, job, writer_matrix(&job->out), job->out.shape.shape[0]};
    TRY(check_first_row(&list, err));
    TRY(check_end_columns(&list, err));
    return check_end_types(&list, err);
}
