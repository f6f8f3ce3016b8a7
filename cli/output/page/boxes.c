/* The machine's components: a card for each that has memory, filled as the plan fills it. */
#include "cli/output/page/drawing.h"

enum {
    NODE_WIDTH_FOR_NICS = 200,
    TITLE_LINE = 19,
    FILL_TOP = 27,
    FILL_HEIGHT = 16,
    FIRST_LINE = 58,
    SECOND_LINE = 73,
};

typedef struct card {
    const view *page;
    const box *frame;
    const box *bank; /* the component that its memories name */
    int left, right; /* of its text */
} card;

static int index_named(const json_t *machine, const char *key, const char *name)
{
    int index = 0;
    while (!text_is(item_of(machine, key, index), "name", name))
        index++;
    return index;
}

static const json_t *item_named(const json_t *machine, const char *key, const char *name)
{
    return item_of(machine, key, index_named(machine, key, name));
}

/* The card's memories in turn; `*at` starts at 0. A node may have two, host and pinned. */
static const json_t *next_memory(const card *shown, int *at)
{
    const json_t *memory;
    while ((memory = item_of(shown->page->report, "memories", (*at)++)))
        if (text_is(memory, "part", shown->bank->name))
            break;
    return memory;
}

static double total_of(const card *shown, const char *key)
{
    double total = 0;
    const json_t *memory;
    for (int at = 0; (memory = next_memory(shown, &at));)
        total += json_number_at(memory, key);
    return total;
}

static double capacity_of(const card *shown)
{
    int at = 0;
    return json_number_at(next_memory(shown, &at), "capacity");
}

/* Finishes a rectangle for `bytes` from `*x` on. Even a sliver is drawn wide enough to see. */
static void end_segment(const card *shown, double bytes, double *x)
{
    const double exact = (shown->right - shown->left) * share_of(bytes, capacity_of(shown));
    const double width = MIN(MAX(exact, bytes > 0), MAX(shown->right - *x, 0));
    emit(shown->page->out, " x='%f' y='%d' width='%f' height='%d'/>", *x,
         shown->frame->y + FILL_TOP, width, FILL_HEIGHT);
    *x += width;
}

static void draw_fill(const card *shown)
{
    FILE *out = shown->page->out;
    emit(out, "<rect class='free' x='%d' y='%d' width='%d' height='%d'/>", shown->left,
         shown->frame->y + FILL_TOP, shown->right - shown->left, FILL_HEIGHT);
    double x = shown->left;
    const json_t *memory;
    for (int at = 0; (memory = next_memory(shown, &at));) {
        const json_t *content;
        for (int i = 0; (content = item_of(memory, "contents", i)); i++) {
            emit(out, "<rect class='source-%d'", source_colour(shown->page, content));
            end_segment(shown, json_number_at(content, "bytes"), &x);
        }
    }
    emit(out, "<rect class='overhead'");
    end_segment(shown, total_of(shown, "index") + total_of(shown, "buffers"), &x);
}

static void begin_line(const card *shown, int line)
{
    emit(shown->page->out, "<text class='note' x='%d' y='%d'>", shown->left,
         shown->frame->y + line);
}

static void write_memory_names(const card *shown)
{
    const json_t *memory;
    const char *separator = "";
    for (int at = 0; (memory = next_memory(shown, &at)); separator = " + ")
        emit(shown->page->out, "%s%s", separator, json_text_at(memory, "name"));
}

static double gpu_seconds(const view *page, const box *gpu)
{
    const int index = index_named(page->machine, "gpus", gpu->name);
    return json_number_value(item_of(page->cost, "gpu_seconds", index));
}

static void write_lines(const card *shown)
{
    FILE *out = shown->page->out;
    const short_text used = bytes_text((uint64_t)total_of(shown, "used"));
    const short_text capacity = bytes_text((uint64_t)capacity_of(shown));
    const bool roomy = shown->frame->width >= ROOMY_WIDTH;
    begin_line(shown, FIRST_LINE);
    emit(out, "<tspan>%s</tspan>", used.text);
    if (roomy)
        emit(out, " of %s", capacity.text);
    emit(out, "</text>");
    begin_line(shown, SECOND_LINE);
    if (!roomy)
        emit(out, "of %s", capacity.text);
    else if (box_is(shown->frame, "gpu"))
        emit(out, "busy for %s", seconds_text(gpu_seconds(shown->page, shown->frame)).text);
    else
        write_memory_names(shown);
    if (box_is(shown->frame, "storage"))
        emit(out, ": unplaced rows");
    emit(out, "</text>");
}

static bool is_bottleneck(const card *shown)
{
    const view *page = shown->page;
    if (box_is(shown->frame, "storage"))
        return text_is(page->cost, "bottleneck", "storage reads");
    if (traffic_is_bottleneck(page, traffic_on(page, shown->bank->uplink)))
        return true;
    if (box_is(shown->frame, "gpu"))
        return fills_the_batch(page, gpu_seconds(page, shown->frame));
    return text_is(page->cost, "bottleneck", "the CPUs") &&
           json_integer_at(item_named(page->machine, "nodes", shown->frame->name), "cpus") > 0;
}

/* Switches without a GPU are not drawn, so their NICs count for the nearest box that is. */
static void write_nics(FILE *out, const layout *drawing, const box *parent)
{
    int count = 0;
    for (int i = 0; i < drawing->box_count; i++) {
        const box *at = &drawing->boxes[i];
        if (!box_is(at, "nic"))
            continue;
        while (!at->width)
            at = at->parent;
        count += at == parent;
    }
    if (count) {
        emit(out, " &middot; ");
        emit_count(out, count, "NIC");
    }
}

static void write_node_corner(const card *shown, const layout *drawing)
{
    FILE *out = shown->page->out;
    const json_t *node = item_named(shown->page->machine, "nodes", shown->frame->name);
    emit(out, "<text class='note end' x='%d' y='%d'>", shown->right, shown->frame->y + TITLE_LINE);
    emit_count(out, (int)json_integer_at(node, "cpus"), "CPU");
    if (shown->frame->width > NODE_WIDTH_FOR_NICS)
        write_nics(out, drawing, shown->frame);
    emit(out, "</text>");
}

static const box *bank_of(const layout *drawing, const box *frame)
{
    for (int i = 0; i < drawing->box_count; i++)
        if (drawing->boxes[i].parent == frame && box_is(&drawing->boxes[i], "memory"))
            return &drawing->boxes[i];
    return frame;
}

static void draw_frame(FILE *out, const box *frame, const char *style)
{
    emit(out, "<rect class='%s' x='%d' y='%d' width='%d' height='%d' rx='6'/>", style, frame->x,
         frame->y, frame->width, frame->height);
}

static void draw_card(const view *page, const layout *drawing, const box *frame)
{
    const bool roomy = frame->width >= ROOMY_WIDTH;
    const int padding = roomy ? 10 : 5;
    const card shown = {page, frame, bank_of(drawing, frame), frame->x + padding,
                        frame->x + frame->width - padding};
    emit(page->out, "<g class='%s'>", roomy ? "roomy" : "narrow");
    draw_frame(page->out, frame, is_bottleneck(&shown) ? "card limit" : "card");
    emit(page->out, "<text class='title' x='%d' y='%d'>%s</text>", shown.left,
         frame->y + TITLE_LINE, frame->name);
    if (box_is(frame, "numa"))
        write_node_corner(&shown, drawing);
    draw_fill(&shown);
    write_lines(&shown);
    emit(page->out, "</g>\n");
}

static void draw_switch(FILE *out, const layout *drawing, const box *frame)
{
    draw_frame(out, frame, "switch");
    emit(out, "<text class='note middle' x='%d' y='%d'>%s", centre_of(frame), frame->y + 15,
         box_is(frame, "fabric") ? "NVSwitch fabric" : frame->name);
    if (frame->width >= ROOMY_WIDTH)
        write_nics(out, drawing, frame);
    emit(out, "</text>\n");
}

void draw_boxes(const view *page, const layout *drawing)
{
    for (int i = 0; i < drawing->box_count; i++) {
        const box *frame = &drawing->boxes[i];
        if (!frame->width)
            continue;
        if (box_is(frame, "pcie_switch") || box_is(frame, "fabric"))
            draw_switch(page->out, drawing, frame);
        else
            draw_card(page, drawing, frame);
    }
}
