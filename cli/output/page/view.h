/* A plan's report as the page's sections see it, and the questions that several of them ask. */
#ifndef PERCH_CLI_OUTPUT_PAGE_VIEW_H
#define PERCH_CLI_OUTPUT_PAGE_VIEW_H

#include "base/checked.h"
#include "cli/output/page/markup.h"
#include "cli/output/text.h"

typedef struct view {
    FILE *out;
    const json_t *report;
    const json_t *machine;
    const json_t *data;
    const char *basis;  /* "replayed" if there was a replay, else "predicted" */
    const json_t *cost; /* the report's member of that name */
} view;

view view_of(const json_t *report, FILE *out);

/* Between 0 and 1, even if `whole` is 0. */
static inline double share_of(double some, double whole)
{
    return whole > 0 ? MIN(some / whole, 1) : 0;
}

/* The index in data.sources of the table or lists that an item of some `contents` belongs to. */
int source_index(const view *page, const json_t *content);

/* The number of the stylesheet's class "source-N" that colours that item. */
int source_colour(const view *page, const json_t *content);

/* Whether something that is busy for so long per batch is a bottleneck. */
bool fills_the_batch(const view *page, double seconds);

/* The share of the time per batch for which an item of the cost's `links` is busy. */
double traffic_load(const view *page, const json_t *traffic);
bool traffic_is_bottleneck(const view *page, const json_t *traffic);

#endif
