/* Dates as people write them, whatever the process's time zone. The caller is in the plain locale.
 */
#ifndef PERCH_BASE_DATE_H
#define PERCH_BASE_DATE_H

#include <stdbool.h>
#include <stdint.h>

typedef struct moment {
    int64_t seconds; /* since 1970, UTC */
    int64_t nanoseconds;
    bool needs_order; /* written as 1/2/2024, so the day's place had to be told */
    bool reversible;  /* and the other order would give another real date */
} moment;

/* Takes all of "2024-01-31", "2024/01/31", "31.01.2024", "31 Jan 2024", "Jan 31, 2024", or
 * "1/31/2024" in the order given; then perhaps "T" or a space, "14:05[:09[.25]]", "PM", and "Z",
 * "UTC" or an offset. A time without a zone is in UTC. */
bool parse_date(const char *text, bool day_first, moment *out);

#endif
