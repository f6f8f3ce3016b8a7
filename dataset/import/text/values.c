#include "dataset/import/text/values.h"

#include <math.h>
#include <string.h>

static const char *const infinities[] = {"inf", "+inf", "infinity", "-inf", "-infinity", NULL};

bool cell_is_missing(const cell *one)
{
    static const char *const words[] = {"",     "nan",  "na",  "n/a", "#n/a",
                                        "<na>", "null", "\\N", NULL};
    return one->length <= 4 && cell_is_any(one, words);
}

bool cell_date(const cell *one, bool day_first, moment *out)
{
    char text[64];
    return cell_copy(one, text, sizeof text) == one->length && parse_date(text, day_first, out);
}

cell_kind kind_of(const cell *one)
{
    decimal number;
    moment date;
    if (one->is_plain || decimal_parse(one->text, one->length, &number))
        return CELL_NUMBER;
    if (cell_is_missing(one))
        return CELL_MISSING;
    return cell_is_any(one, infinities) || cell_date(one, false, &date) ||
                   cell_date(one, true, &date)
               ? CELL_NUMBER
               : CELL_TEXT;
}

bool may_be_thousands(const cell *one)
{
    const size_t sign = one->length > 0 && (one->text[0] == '-' || one->text[0] == '+');
    if (one->length < sign + 5 || one->length > sign + 7 || one->text[sign] == '0')
        return false;
    const char *mark = one->text + one->length - 4;
    return (*mark == '.' || *mark == ',') && !memchr(mark, 'e', 4) && !memchr(mark, 'E', 4);
}

bool cell_has_any(const cell *one, const char *characters)
{
    for (; *characters; characters++)
        if (memchr(one->text, *characters, one->length))
            return true;
    return false;
}

static bool is_in_doubt(const cell *one, dialect form)
{
    return may_be_thousands(one) && one->text[one->length - 4] == (form.decimal_comma ? '.' : ',');
}

perch_status cell_decimal(const cell *one, dialect form, decimal *out, perch_error *err)
{
    if (!decimal_parse(one->text, one->length, out))
        return fail(err, PERCH_EFORMAT, "is not a number%s",
                    cell_has_any(one, ",\xa0") ? " without thousands separators" : "");
    if (is_in_doubt(one, form))
        return fail(err, PERCH_EFORMAT,
                    "may be a fraction or may be thousands; save the file without thousands "
                    "separators, and with one decimal mark");
    return PERCH_OK;
}

perch_status cell_real(const cell *one, dialect form, double *out, perch_error *err)
{
    decimal number;
    if (one->is_plain) {
        *out = (double)one->plain;
    } else if (cell_decimal(one, form, &number, NULL) == PERCH_OK) {
        *out = decimal_real(&number);
        if (isinf(*out))
            return fail(err, PERCH_EFORMAT, "is too large for a 64-bit float");
    } else if (cell_is_missing(one)) {
        *out = NAN;
    } else if (cell_is_any(one, infinities)) {
        *out = one->text[0] == '-' ? -INFINITY : INFINITY;
    } else if (cell_is(one, "true") || cell_is(one, "false")) {
        *out = cell_is(one, "true");
    } else {
        return cell_decimal(one, form, &number, err);
    }
    return PERCH_OK;
}

/* "007" and "+49" would come back changed, and "12e3" is more likely part of a hash. */
static bool is_spelled_as_number(const cell *one, bool as_float)
{
    const char *digits = one->text + (one->text[0] == '-');
    if (*digits < '0' || *digits > '9')
        return false;
    if (*digits == '0' && digits + 1 < one->text + one->length)
        return as_float && strchr(".,eE", digits[1]);
    return as_float || !cell_has_any(one, "eE");
}

perch_status cell_id(const cell *one, dialect form, bool *is_integer, int64_t *out,
                     perch_error *err)
{
    const int64_t exact = INT64_C(1) << 53;
    decimal number;
    *is_integer = false;
    if (!decimal_parse(one->text, one->length, &number) || is_in_doubt(one, form))
        return PERCH_OK;
    const bool as_float = cell_has_any(one, ".,+");
    if (!is_spelled_as_number(one, as_float) || number.exponent < 0)
        return PERCH_OK;
    *is_integer = decimal_scaled(&number, 0, out);
    if (!as_float)
        return PERCH_OK;
    /* R writes 100000 as 1e+05, but 1.23457E+11 is a spreadsheet's rounding. */
    const bool rounded = number.last_place > 0 && number.count > 2;
    if (rounded || !*is_integer || *out >= exact || *out <= -exact)
        return fail(err, PERCH_EFORMAT,
                    "is an id saved as a float that may have lost digits; save the ids in full");
    return PERCH_OK;
}
