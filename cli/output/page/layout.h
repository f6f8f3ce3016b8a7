/* Where each component of a machine goes in its drawing.
 *
 * Each GPU has a column, and every switch or NUMA node spans the columns of the GPUs below it, so
 * the links between them are upright and never cross. Nodes without a GPU fill rows above those.
 * Storage sits above its node, and the fabric below the GPUs. */
#ifndef PERCH_CLI_OUTPUT_PAGE_LAYOUT_H
#define PERCH_CLI_OUTPUT_PAGE_LAYOUT_H

#include "base/arena.h"
#include "base/json.h"

enum {
    MARGIN = 20,
    GUTTER = 6,      /* between neighbouring boxes */
    RAIL_RISE = 18,  /* from a node up to the line that stands for the links between nodes */
    CLIQUE_RISE = 20 /* from a GPU up to the edge of its clique */
};

typedef struct box {
    const json_t *component;
    const char *name;
    const json_t *uplink;     /* its link towards a NUMA node; NULL for a node and the fabric */
    const struct box *parent; /* the other end of that link */
    int gpu_count;            /* at or below it */
    int x, y, width, height;  /* no width: not drawn by itself */
} box;

typedef struct layout {
    box *boxes; /* one for each of the machine's components, in their order */
    int box_count;
    int width, height;
} layout;

perch_status lay_out(arena *pool, const json_t *machine, layout *out, perch_error *err);

/* The box of a component, which must exist. */
box *box_named(const layout *drawing, const char *name);

bool box_is(const box *subject, const char *kind);

/* How far below two GPUs the link between them hangs. */
int arc_depth(const box *a, const box *b);

static inline int centre_of(const box *subject)
{
    return subject->x + subject->width / 2;
}

static inline int bottom_of(const box *subject)
{
    return subject->y + subject->height;
}

#endif
