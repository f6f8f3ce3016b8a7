#include "base/decimal.h"

#include "base/checked.h"
#include "base/names.h"
#include "base/number.h"

#include <stdio.h>

enum { LARGEST_EXPONENT = 9999, BILLION = 1000000000 };

/* Returns what follows the digits and their mark, or NULL if there is no digit. */
static const char *scan_mantissa(const char *at, const char *end, decimal *out)
{
    bool after_mark = false;
    bool any = false;
    for (; at < end; at++) {
        if (!after_mark && (*at == '.' || *at == ',')) {
            after_mark = true;
            continue;
        }
        if (!is_digit(*at))
            break;
        any = true;
        out->last_place -= after_mark;
        if (out->count == DECIMAL_DIGITS)
            out->exponent++;
        else if (out->count > 0 || *at != '0')
            out->digits[out->count++] = *at;
    }
    return any ? at : NULL;
}

static bool scan_exponent(const char *at, const char *end, int *out)
{
    if (*at != 'e' && *at != 'E')
        return false;
    const bool negative = ++at < end && *at == '-';
    at += at < end && (*at == '-' || *at == '+');
    if (at == end)
        return false;
    for (; at < end; at++) {
        if (!is_digit(*at))
            return false;
        *out = MIN(*out * 10 + (*at - '0'), LARGEST_EXPONENT);
    }
    *out = negative ? -*out : *out;
    return true;
}

bool decimal_parse(const char *text, size_t length, decimal *out)
{
    const char *end = text + length;
    out->negative = length > 0 && *text == '-';
    out->count = out->exponent = out->last_place = 0;
    text = scan_mantissa(text + (length > 0 && (*text == '-' || *text == '+')), end, out);
    int power = 0;
    if (!text || (text < end && !scan_exponent(text, end, &power)))
        return false;
    out->last_place += power;
    out->exponent += out->last_place;
    for (; out->count > 0 && out->digits[out->count - 1] == '0'; out->count--)
        out->exponent++;
    if (out->count == 0)
        out->exponent = 0;
    return true;
}

decimal decimal_from_nanos(int64_t whole, int64_t billionths)
{
    const bool negative = whole < 0;
    if (negative && billionths > 0) {
        whole++;
        billionths = BILLION - billionths;
    }
    char text[32];
    char *at = text + sizeof text;
    for (int place = 0; place < 9; place++, billionths /= 10)
        *--at = (char)('0' + billionths % 10);
    *--at = '.';
    for (uint64_t rest = negative ? 0 - (uint64_t)whole : (uint64_t)whole; rest; rest /= 10)
        *--at = (char)('0' + rest % 10);
    decimal number;
    decimal_parse(at, (size_t)(text + sizeof text - at), &number);
    number.negative = negative;
    return number;
}

static uint64_t digits_value(const decimal *number)
{
    uint64_t value = 0;
    for (int i = 0; i < number->count; i++)
        value = value * 10 + (uint64_t)(number->digits[i] - '0');
    return value;
}

bool decimal_scaled(const decimal *number, int power, int64_t *out)
{
    enum { INT64_DIGITS = 19 };
    const int zeros = number->exponent + power;
    if (zeros < 0 || number->count + zeros > INT64_DIGITS)
        return false;
    uint64_t magnitude = digits_value(number);
    for (int i = 0; i < zeros; i++)
        magnitude *= 10;
    if (magnitude > (uint64_t)INT64_MAX + number->negative)
        return false;
    *out = (int64_t)(number->negative ? 0 - magnitude : magnitude);
    return true;
}

double decimal_real(const decimal *number)
{
    /* Up to 15 digits and these powers are exact, so one operation rounds as strtod would. */
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    const size_t power = (size_t)(number->exponent < 0 ? -number->exponent : number->exponent);
    double value = 0;
    if (number->count <= 15 && power < COUNT_OF(powers)) {
        value = (double)digits_value(number);
        value = number->exponent < 0 ? value / powers[power] : value * powers[power];
    } else {
        char text[DECIMAL_DIGITS + 16];
        snprintf(text, sizeof text, "%.*se%d", number->count, number->digits, number->exponent);
        parse_real(text, &value);
    }
    return number->negative ? -value : value;
}
