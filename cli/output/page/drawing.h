/* The layers of the machine's drawing, from the back to the front. */
#ifndef PERCH_CLI_OUTPUT_PAGE_DRAWING_H
#define PERCH_CLI_OUTPUT_PAGE_DRAWING_H

#include "cli/output/page/layout.h"
#include "cli/output/page/view.h"

enum { ROOMY_WIDTH = 136 }; /* a narrower box has room for one short phrase to a line */

void draw_cliques(const view *page, const layout *drawing);
void draw_links(const view *page, const layout *drawing);
void draw_boxes(const view *page, const layout *drawing);

/* The item of the cost's `links` for the busier direction of a machine's link; NULL if idle. */
const json_t *traffic_on(const view *page, const json_t *link);

#endif
