#include "cli/output/page/layout.h"

#include "cli/output/page/view.h"

#include <math.h>
#include <stdlib.h>

enum {
    USUAL_WIDTH = 1152, /* more only if the columns need it */
    NARROWEST_COLUMN = 72,
    WIDEST_COLUMN = 480,
    NARROWEST_NODE = 144,
    NODES_PER_ROW = 6,
    NODE_GAP = 12,
    STORAGE_WIDTH = 240,
    CARD_HEIGHT = 82,
    SWITCH_HEIGHT = 22,
    LINK_LENGTH = 30,
};

box *box_named(const layout *drawing, const char *name)
{
    box *found = drawing->boxes;
    while (!same_text(found->name, name))
        found++;
    return found;
}

bool box_is(const box *subject, const char *kind)
{
    return text_is(subject->component, "kind", kind);
}

int arc_depth(const box *a, const box *b)
{
    return (int)MIN(3.6 * sqrt(abs(centre_of(a) - centre_of(b))) - 16, 110);
}

/* Of a GPU's two links to its node the later wins: the NVLink, which carries all its traffic. */
static void find_parents(layout *drawing, const json_t *machine)
{
    const json_t *link;
    for (int i = 0; (link = item_of(machine, "links", i)); i++) {
        box *from = box_named(drawing, json_text_at(link, "from"));
        const box *to = box_named(drawing, json_text_at(link, "to"));
        const bool leads_up = box_is(to, "numa") || box_is(to, "pcie_switch");
        if (box_is(from, "memory") || (leads_up && !box_is(from, "numa"))) {
            from->uplink = link;
            from->parent = to;
        }
    }
}

static void count_gpus(layout *drawing)
{
    for (int i = 0; i < drawing->box_count; i++)
        if (box_is(&drawing->boxes[i], "gpu"))
            for (const box *at = &drawing->boxes[i]; at; at = at->parent)
                drawing->boxes[at - drawing->boxes].gpu_count++;
}

static box *first_of_kind(const layout *drawing, const char *kind)
{
    for (int i = 0; i < drawing->box_count; i++)
        if (box_is(&drawing->boxes[i], kind))
            return &drawing->boxes[i];
    return NULL;
}

static void place(box *subject, int x, int y, int span, int height)
{
    subject->x = x + GUTTER / 2;
    subject->y = y;
    subject->width = span - GUTTER;
    subject->height = height;
}

static int node_span(const box *node, int column)
{
    return MAX(node->gpu_count * column, node->gpu_count ? NARROWEST_NODE : column);
}

static int row_span(box *const *nodes, int count, int column)
{
    int span = (count - 1) * NODE_GAP;
    for (int i = 0; i < count; i++)
        span += node_span(nodes[i], column);
    return span;
}

/* Adds a centred row of nodes to the bottom of the drawing, under the storage if one has it. */
static void add_row(layout *drawing, box *const *nodes, int count, int column)
{
    box *storage = first_of_kind(drawing, "storage");
    const int top = drawing->height;
    int y = top + LINK_LENGTH;
    for (int i = 0; i < count; i++)
        y += nodes[i] == storage->parent ? CARD_HEIGHT + RAIL_RISE : 0;
    int x = (drawing->width - row_span(nodes, count, column)) / 2;
    for (int i = 0; i < count; i++) {
        const int span = node_span(nodes[i], column);
        place(nodes[i], x, y, span, CARD_HEIGHT);
        if (nodes[i] == storage->parent)
            place(storage, x, top + GUTTER, MIN(span, STORAGE_WIDTH), CARD_HEIGHT);
        x += span + NODE_GAP;
    }
    drawing->height = y + CARD_HEIGHT;
}

/* Deals a box's width out to the switches and GPUs below it. */
static void add_branches(layout *drawing, const box *parent)
{
    const int column = (parent->width + GUTTER) / parent->gpu_count;
    int x = parent->x - GUTTER / 2;
    for (int i = 0; i < drawing->box_count; i++) {
        box *child = &drawing->boxes[i];
        if (child->parent != parent || !child->gpu_count)
            continue;
        place(child, x, bottom_of(parent) + LINK_LENGTH, child->gpu_count * column, SWITCH_HEIGHT);
        x += child->gpu_count * column;
        if (box_is(child, "pcie_switch")) {
            drawing->height = MAX(drawing->height, bottom_of(child));
            add_branches(drawing, child);
        }
    }
}

/* However deep their switches go, the GPUs stand in one row. */
static void add_gpus(layout *drawing, const json_t *machine)
{
    const bool grouped = length_of(machine, "cliques") < length_of(machine, "gpus");
    const int y = drawing->height + LINK_LENGTH + (grouped ? CLIQUE_RISE : 0);
    const json_t *gpu;
    for (int i = 0; (gpu = item_of(machine, "gpus", i)); i++) {
        box *card = box_named(drawing, json_text_at(gpu, "name"));
        card->y = y;
        card->height = CARD_HEIGHT;
        drawing->height = bottom_of(card);
    }
}

static void add_peer_links(layout *drawing, const json_t *machine, int span)
{
    const json_t *link;
    for (int i = 0; (link = item_of(machine, "links", i)); i++) {
        const box *from = box_named(drawing, json_text_at(link, "from"));
        const box *to = box_named(drawing, json_text_at(link, "to"));
        if (box_is(from, "gpu") && box_is(to, "gpu"))
            drawing->height = MAX(drawing->height, bottom_of(from) + arc_depth(from, to) + GUTTER);
    }
    box *fabric = first_of_kind(drawing, "fabric");
    if (fabric) {
        place(fabric, (drawing->width - span) / 2, drawing->height + LINK_LENGTH + GUTTER, span,
              SWITCH_HEIGHT);
        drawing->height = bottom_of(fabric);
    }
}

static int select_nodes(const layout *drawing, bool with_gpus, box **nodes)
{
    int count = 0;
    for (int i = 0; i < drawing->box_count; i++)
        if (box_is(&drawing->boxes[i], "numa") && (drawing->boxes[i].gpu_count > 0) == with_gpus)
            nodes[count++] = &drawing->boxes[i];
    return count;
}

static void add_nodes_without_gpus(layout *drawing, box **nodes)
{
    const int count = select_nodes(drawing, false, nodes);
    const int per_row = MIN(MAX(count, 2), NODES_PER_ROW);
    for (int first = 0; first < count; first += per_row)
        add_row(drawing, nodes + first, MIN(count - first, per_row),
                USUAL_WIDTH / per_row - NODE_GAP);
}

static void arrange(layout *drawing, const json_t *machine, box **nodes)
{
    const int gpus = MAX(length_of(machine, "gpus"), 1);
    const int column = MIN(MAX(USUAL_WIDTH / gpus, NARROWEST_COLUMN), WIDEST_COLUMN);
    const int span = row_span(nodes, select_nodes(drawing, true, nodes), column);
    drawing->width = MAX(span, USUAL_WIDTH) + 2 * MARGIN;
    add_nodes_without_gpus(drawing, nodes);

    const int count = select_nodes(drawing, true, nodes);
    if (count)
        add_row(drawing, nodes, count, column);
    for (int i = 0; i < count; i++)
        add_branches(drawing, nodes[i]);
    add_gpus(drawing, machine);
    add_peer_links(drawing, machine, span);
    drawing->height += 2 * GUTTER;
}

perch_status lay_out(arena *pool, const json_t *machine, layout *out, perch_error *err)
{
    const int count = length_of(machine, "parts");
    box *boxes = arena_alloc(pool, count, sizeof(box));
    box **nodes = arena_alloc(pool, count, sizeof(box *));
    if (!boxes || !nodes)
        return fail_memory(err, "the machine's drawing");
    for (int i = 0; i < count; i++) {
        boxes[i].component = item_of(machine, "parts", i);
        boxes[i].name = json_text_at(boxes[i].component, "name");
    }
    *out = (layout){.boxes = boxes, .box_count = count};
    find_parents(out, machine);
    count_gpus(out);
    arrange(out, machine, nodes);
    return PERCH_OK;
}
