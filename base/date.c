#include "base/date.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#define DIGITS "0123456789"

enum { YEAR_DIGITS = 4, FRACTION_DIGITS = 9, SECONDS_PER_DAY = 24 * 3600 };

/* Each list of strptime's formats ends with NULL. Nobody puts the month first between points. */
static const char *const year_first[] = {"%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", NULL};
static const char *const month_then_day[] = {"%m/%d/%Y", "%m-%d-%Y", NULL};
static const char *const day_then_month[] = {"%d/%m/%Y", "%d-%m-%Y", NULL};
static const char *const year_last[] = {"%d.%m.%Y", "%d %b %Y",  "%d-%b-%Y", "%d/%b/%Y",
                                        "%d.%b.%Y", "%b %d, %Y", "%b %d %Y", NULL};
static const char *const clocks[] = {"%H:%M:%S", "%H:%M", "%I:%M:%S %p", "%I:%M %p", NULL};

/* Returns what follows the first format that fits, or NULL. */
static const char *after_any(const char *text, const char *const *formats, struct tm *fields)
{
    const char *rest = NULL;
    while (*formats && !rest)
        rest = strptime(text, *formats++, fields);
    return rest;
}

/* %Y takes fewer digits too, which would make "May 2024" the 20th of May in the year 24. */
static bool ends_with_year(const char *end, const struct tm *date)
{
    const char *year = end - YEAR_DIGITS;
    return strspn(year, DIGITS) == YEAR_DIGITS && !strchr(DIGITS, year[-1]) &&
           strtol(year, NULL, 10) == date->tm_year + 1900;
}

static const char *after_date(const char *text, bool day_first, struct tm *date, moment *out)
{
    if (strspn(text, DIGITS) == YEAR_DIGITS)
        return after_any(text, year_first, date);
    const char *rest = after_any(text, day_first ? day_then_month : month_then_day, date);
    out->needs_order = rest;
    out->reversible = rest && date->tm_mday <= 12 && date->tm_mday != date->tm_mon + 1;
    if (!rest)
        rest = after_any(text, year_last, date);
    return rest && ends_with_year(rest, date) ? rest : NULL;
}

/* strptime knows no fractions of a second, so one is cut out of the clock. */
static bool cut_fraction(char *clock, moment *out)
{
    char *mark = clock + strspn(clock, DIGITS ":");
    if (*mark != '.' && *mark != ',')
        return true;
    const size_t digits = strspn(mark + 1, DIGITS);
    if (digits == 0 || digits > FRACTION_DIGITS || mark - clock < (int)strlen("1:00:00"))
        return false;
    char padded[] = "000000000";
    out->nanoseconds = strtol(memcpy(padded, mark + 1, digits), NULL, 10);
    memmove(mark, mark + 1 + digits, strlen(mark + digits));
    return true;
}

/* %Z would pass over any word, and so take "EST" for UTC. */
static bool is_zone(const char *text, struct tm *clock)
{
    text += *text == ' ';
    if (strncasecmp(text, "UTC", 3) == 0 || strncasecmp(text, "GMT", 3) == 0)
        text += 3;
    if (*text && strcasecmp(text, "Z") != 0)
        text = strptime(text, "%z", clock);
    else
        text = "";
    return text && !*text && labs(clock->tm_gmtoff) < SECONDS_PER_DAY;
}

static bool add_clock(const char *text, moment *out)
{
    char copy[64];
    if (!memccpy(copy, text, '\0', sizeof copy) || !cut_fraction(copy, out))
        return false;
    for (const char *const *format = clocks; *format; format++) {
        struct tm clock = {0};
        const char *rest = strptime(copy, *format, &clock);
        if (rest && is_zone(rest, &clock)) {
            out->seconds +=
                (clock.tm_hour * 60 + clock.tm_min) * 60 + clock.tm_sec - clock.tm_gmtoff;
            return clock.tm_sec < 60;
        }
    }
    return false;
}

bool parse_date(const char *text, bool day_first, moment *out)
{
    struct tm date = {0};
    *out = (moment){0};
    const char *rest = after_date(text, day_first, &date, out);
    if (!rest)
        return false;
    const int day = date.tm_mday;
    out->seconds = timegm(&date);
    if (date.tm_mday != day || date.tm_year < 1 - 1900) /* it makes 30 February a day of March */
        return false;
    if (!*rest)
        return true;
    rest += *rest == ',';
    return *rest && strchr("Tt ", *rest) && add_clock(rest + 1, out);
}
