/* The hit rate of a static cache against its size. */
#ifndef PERCH_PLACEMENT_HIT_CURVE_H
#define PERCH_PLACEMENT_HIT_CURVE_H

#include "base/json.h"
#include "placement/ranking.h"

/* Sizes for a curve, as shares of the whole. They crowd towards zero, where curves are steep. */
enum { CURVE_POINTS = 40 };
double curve_share(int point);

/* Gives a list of [bytes, hit rate] for a cache of the hottest of all the tables, or else of all
 * the lists. Hits on tables are weighed by their bytes, as `share` is. */
perch_status hit_curve(rankings *known, const char *hotness_name, bool tables, json_t **out,
                       perch_error *err);

#endif
