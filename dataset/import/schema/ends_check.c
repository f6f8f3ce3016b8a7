#include "dataset/import/schema/ends_check.h"

#include "base/bitset.h"
#include "base/checked.h"
#include "base/observer.h"

enum { ROWS_AT_A_TIME = 2048 };

/* A set's bitmap has the listed ids first, whose handles are negative. */
static size_t bit_of(const id_set *set, int64_t handle)
{
    return (size_t)(handle + set->listed_count);
}

static size_t bit_count(const id_set *set)
{
    return bit_of(set, MAX(set->direct_end, set->rows + 1));
}

static void compare_ends(const id_set *set, uint64_t *const seen[2], end_counts *out)
{
    for (size_t bit = 0; bit < bit_count(set); bit++)
        if (bitset_has(seen[0], bit) && bitset_has(seen[1], bit)) {
            out->shared++;
            out->shared_listed += bit < (size_t)set->listed_count;
        }
}

perch_status count_ends(edge_list *list, perch_error *err)
{
    end_counts *out = &list->counts;
    if (out->edges > 0)
        return PERCH_OK;
    out->edges = list->count;
    buffer room CLEANUP(buffer_free) = {0};
    const id_set *const sets[2] = {&list->file->type->ends[0]->ids,
                                   &list->file->type->ends[1]->ids};
    const bool is_one_type = sets[0] == sets[1];
    const size_t words[2] = {bitset_words((int64_t)bit_count(sets[0])),
                             bitset_words((int64_t)bit_count(sets[1]))};
    TRY(buffer_reserve(&room, (words[0] + words[1]) * sizeof(uint64_t), "ids", err));
    uint64_t *const seen[2] = {room.data, (uint64_t *)room.data + words[0]};
    int64_t pairs[ROWS_AT_A_TIME][2];
    for (int64_t first = 0; first < out->edges; first += ROWS_AT_A_TIME) {
        const int64_t rows = MIN(ROWS_AT_A_TIME, out->edges - first);
        TRY(matrix_read_integers(&list->handles, first, rows, pairs[0], err));
        for (int64_t i = 0; i < rows; i++) {
            for (int end = 0; end < 2; end++) {
                const size_t bit = bit_of(sets[end], pairs[i][end]);
                out->distinct[end] += !bitset_has(seen[end], bit);
                bitset_put(seen[end], bit, true);
            }
            out->loops += is_one_type && pairs[i][0] == pairs[i][1];
            out->rising += is_one_type && pairs[i][0] < pairs[i][1];
        }
        TRY(report_progress(observer_of(list->file), "comparing ids", first + rows, out->edges,
                            err));
    }
    if (is_one_type)
        compare_ends(sets[0], seen, out);
    return PERCH_OK;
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
