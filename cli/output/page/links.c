/* The machine's links, each as thick as it is busy. */
#include "cli/output/page/drawing.h"

enum { STORAGE_LINK_INSET = 16 }; /* keeps it clear of the rail, which starts at a node's centre */

static bool joins(const json_t *link, const char *a, const char *b)
{
    return (text_is(link, "from", a) && text_is(link, "to", b)) ||
           (text_is(link, "from", b) && text_is(link, "to", a));
}

const json_t *traffic_on(const view *page, const json_t *link)
{
    const json_t *busier = NULL;
    const json_t *traffic;
    for (int i = 0; (traffic = item_of(page->cost, "links", i)); i++)
        if (joins(traffic, json_text_at(link, "from"), json_text_at(link, "to")) &&
            text_is(traffic, "kind", json_text_at(link, "kind")) &&
            json_number_at(traffic, "bytes") > json_number_at(busier, "bytes"))
            busier = traffic;
    return busier;
}

static const char *state_of(const view *page, const json_t *traffic)
{
    if (!traffic)
        return "idle";
    return traffic_is_bottleneck(page, traffic) ? "limit" : "busy";
}

/* The caller writes the path's data between these two. */
static void begin_wire(const view *page, const json_t *link)
{
    const json_t *traffic = traffic_on(page, link);
    emit(page->out, "<path class='wire %s %s' stroke-width='%f' d='", state_of(page, traffic),
         json_text_at(link, "origin"), 1.25 + 5 * traffic_load(page, traffic));
}

static void end_wire(const view *page, const json_t *link)
{
    const json_t *traffic = traffic_on(page, link);
    const json_t *ends = traffic ? traffic : link;
    emit(
        page->out,
        "'><title>%s from %s to %s, %sB/s (%s): %s per batch, busy %s of the time</title></path>\n",
        json_text_at(link, "kind"), json_text_at(ends, "from"), json_text_at(ends, "to"),
        rate_text(json_number_at(link, "bandwidth")).text, json_text_at(link, "origin"),
        bytes_at(traffic, "bytes").text, percent_text(traffic_load(page, traffic)).text);
}

static void draw_upright(const view *page, const json_t *link, int x, int top, int bottom)
{
    begin_wire(page, link);
    emit(page->out, "M%d %dV%d", x, top, bottom);
    end_wire(page, link);
    const json_t *traffic = traffic_on(page, link);
    if (traffic)
        emit(page->out, "<text class='traffic %s' x='%d' y='%d'>%s</text>\n",
             state_of(page, traffic), x + 7, top + MIN(bottom - top - 4, 20),
             bytes_at(traffic, "bytes").text);
}

static void draw_arc(const view *page, const json_t *link, const box *from, const box *to)
{
    /* Longer arcs leave a card further out, so that they nest and do not meet. */
    const int reach = centre_of(to) - centre_of(from);
    const int depth = arc_depth(from, to);
    const double inset = (reach > 0 ? 1 : -1) * from->width * (0.42 - depth / 280.0);
    const int y = bottom_of(from);
    const int pull = y + depth * 4 / 3; /* a cubic curve gets three quarters of the way there */
    const double start = centre_of(from) + inset;
    const double end = centre_of(to) - inset;
    begin_wire(page, link);
    emit(page->out, "M%f %dC%f %d %f %d %f %d", start, y, start, pull, end, pull, end, y);
    end_wire(page, link);
}

/* Of the links between nodes that end at `node`, or of all if that is NULL. */
static const json_t *busiest_socket_link(const view *page, const char *node)
{
    const json_t *busiest = NULL;
    double highest = -1;
    const json_t *link;
    for (int i = 0; (link = item_of(page->machine, "links", i)); i++) {
        if (!text_is(link, "kind", "socket") ||
            (node && !text_is(link, "from", node) && !text_is(link, "to", node)))
            continue;
        const double load = traffic_load(page, traffic_on(page, link));
        if (load > highest) {
            highest = load;
            busiest = link;
        }
    }
    return busiest;
}

static bool ends_its_row(const layout *drawing, const box *node)
{
    for (int i = 0; i < drawing->box_count; i++)
        if (drawing->boxes[i].y == node->y && drawing->boxes[i].x > node->x)
            return false;
    return true;
}

/* One rail above each row of nodes; if there are several rows, a spine in the margin joins them. */
static void trace_rails(FILE *out, const layout *drawing)
{
    int left = drawing->width;
    int top = drawing->height;
    int bottom = 0;
    const box *const end = drawing->boxes + drawing->box_count;
    for (const box *node = drawing->boxes; node < end; node++)
        if (box_is(node, "numa")) {
            left = MIN(left, centre_of(node));
            top = MIN(top, node->y - RAIL_RISE);
            bottom = MAX(bottom, node->y - RAIL_RISE);
        }
    if (bottom > top) {
        left = MARGIN / 2;
        emit(out, "M%d %dV%d", left, top, bottom);
    }
    for (const box *node = drawing->boxes; node < end; node++)
        if (box_is(node, "numa") && ends_its_row(drawing, node))
            emit(out, "M%d %dH%d", left, node->y - RAIL_RISE, centre_of(node));
}

/* Every pair of nodes is linked, which is too many lines: the busiest stand for the rest. */
static void draw_socket_links(const view *page, const layout *drawing)
{
    const json_t *busiest = busiest_socket_link(page, NULL);
    if (!busiest)
        return;
    begin_wire(page, busiest);
    trace_rails(page->out, drawing);
    end_wire(page, busiest);
    for (int i = 0; i < drawing->box_count; i++) {
        const box *node = &drawing->boxes[i];
        if (box_is(node, "numa"))
            draw_upright(page, busiest_socket_link(page, node->name), centre_of(node),
                         node->y - RAIL_RISE, node->y);
    }
}

/* Arcs lie too close together for a label each, so one below speaks for them all. */
static void label_arcs(const view *page, const layout *drawing)
{
    const json_t *heaviest = NULL;
    const json_t *traffic;
    for (int i = 0; (traffic = item_of(page->cost, "links", i)); i++)
        if (box_is(box_named(drawing, json_text_at(traffic, "from")), "gpu") &&
            box_is(box_named(drawing, json_text_at(traffic, "to")), "gpu") &&
            json_number_at(traffic, "bytes") > json_number_at(heaviest, "bytes"))
            heaviest = traffic;
    if (heaviest)
        emit(page->out,
             "<text class='traffic busy middle' x='%d' y='%d'>%s: up to %s each</text>\n",
             drawing->width / 2, drawing->height - 4,
             text_is(heaviest, "kind", "xgmi") ? "XGMI links" : "NVLinks",
             bytes_at(heaviest, "bytes").text);
}

void draw_links(const view *page, const layout *drawing)
{
    draw_socket_links(page, drawing);
    label_arcs(page, drawing);
    const json_t *link;
    for (int i = 0; (link = item_of(page->machine, "links", i)); i++) {
        const box *from = box_named(drawing, json_text_at(link, "from"));
        const box *to = box_named(drawing, json_text_at(link, "to"));
        if (box_is(from, "storage"))
            draw_upright(page, link, from->x + STORAGE_LINK_INSET, bottom_of(from), to->y);
        else if (link == from->uplink && from->width)
            draw_upright(page, link, centre_of(from), bottom_of(to), from->y);
        else if (box_is(to, "fabric"))
            draw_upright(page, link, centre_of(from), bottom_of(from), to->y);
        else if (box_is(from, "gpu") && box_is(to, "gpu"))
            draw_arc(page, link, from, to);
    }
}
