/* A number exactly as it was written, for when a double would lose what tells two apart. */
#ifndef PERCH_BASE_DECIMAL_H
#define PERCH_BASE_DECIMAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { DECIMAL_DIGITS = 48 };

/* The value is digits x 10^exponent. There is no zero at either end of the digits, so equal values
 * have equal digits, and zero has none. Digits beyond the 48th are dropped. */
typedef struct decimal {
    bool negative;
    int count;
    int exponent;
    char digits[DECIMAL_DIGITS];
    int last_place; /* the power of ten of the last digit written, even if that was a zero */
} decimal;

/* Takes all of `text` or returns false. The decimal mark is a point or a comma. */
bool decimal_parse(const char *text, size_t length, decimal *out);

/* whole + billionths / 10^9, where 0 <= billionths < 10^9. */
decimal decimal_from_nanos(int64_t whole, int64_t billionths);

/* The value times 10^power. Returns false if that is not a whole number within int64. */
bool decimal_scaled(const decimal *number, int power, int64_t *out);

/* The nearest double. */
double decimal_real(const decimal *number);

#endif
