#include "dataset/import/text/profile.h"

#include "base/checked.h"
#include "dataset/import/text/values.h"

enum { ROWS_TO_COMPARE = 256 };

const cell *cell_at(const text_table *table, size_t row, size_t column)
{
    static const cell empty = {""};
    return column < table->first_rows[row].count ? &table->first_rows[row].cells[column] : &empty;
}

static bool could_be_id(const cell *one, dialect form)
{
    int64_t id;
    bool is_integer = one->is_plain;
    if (!is_integer && cell_id(one, form, &is_integer, &id, NULL) != PERCH_OK)
        return false;
    return is_integer ||
           (one->length > 0 && !(kind_of(one) == CELL_NUMBER && cell_has_any(one, ".,")));
}

static bool is_in_rows(const text_table *table, const cell *one, size_t column, size_t rows)
{
    for (size_t row = 0; row < rows; row++)
        if (same_cell(one, cell_at(table, row, column)))
            return true;
    return false;
}

column_profile profile_of(const text_table *table, size_t column)
{
    column_profile out = {MIN(table->first_row_count, ROWS_TO_COMPARE), .largest = -1,
                          .ascends = true};
    for (size_t row = 0; row < out.rows; row++) {
        const cell *one = cell_at(table, row, column);
        const cell_kind kind = kind_of(one);
        const bool is_id = could_be_id(one, table->form);
        double value;
        out.ids += is_id;
        out.distinct += is_id && !is_in_rows(table, one, column, row);
        out.texts += kind == CELL_TEXT;
        out.missing += kind == CELL_MISSING;
        out.bits +=
            cell_real(one, table->form, &value, NULL) == PERCH_OK && (value == 0 || value == 1);
        out.ascends &= one->is_plain && one->plain > out.largest;
        out.largest = one->is_plain ? MAX(out.largest, one->plain) : out.largest;
    }
    return out;
}

bool columns_overlap(const text_table *table, size_t one, size_t other)
{
    for (size_t row = 0; row < MIN(table->first_row_count, ROWS_TO_COMPARE); row++)
        if (is_in_rows(table, cell_at(table, row, one), other, table->first_row_count))
            return true;
    return false;
}
