/* Hit rate against cache size, for tables and for lists, with the plan's own caches marked. */
#include "cli/output/page/sections.h"

#include <math.h>

enum { CHART_WIDTH = 560, CHART_HEIGHT = 236, LEFT = 44, RIGHT = 540, TOP = 12, BOTTOM = 208 };

/* Sizes lie on a logarithmic axis that ends at the whole, since the hottest rows matter most. */
enum { DOUBLINGS_SHOWN = 12, DOUBLINGS_PER_TICK = 2 };

typedef struct chart {
    const view *page;
    bool lists;
    double all_bytes;
} chart;

typedef struct cache_mark {
    const char *origin; /* which colours it */
    const char *label;
    double bytes;
    double hit_rate;
} cache_mark;

static double x_of(const chart *plot, double bytes)
{
    const double doublings = log2(MAX(bytes, 1) / plot->all_bytes);
    return LEFT + (RIGHT - LEFT) * MIN(MAX(1 + doublings / DOUBLINGS_SHOWN, 0), 1);
}

static double y_of(double hit_rate)
{
    return BOTTOM - (BOTTOM - TOP) * hit_rate;
}

static double bytes_in(const json_t *parent, const char *key, bool lists)
{
    double bytes = 0;
    const json_t *content;
    for (int i = 0; (content = item_of(parent, key, i)); i++)
        if (is_true_at(content, "lists") == lists)
            bytes += json_number_at(content, "bytes");
    return bytes;
}

static bool rule_fills(const json_t *rule, const char *memory)
{
    for (int i = 0; i < length_of(rule, "memories"); i++)
        if (same_text(json_string_value(item_of(rule, "memories", i)), memory))
            return true;
    return false;
}

/* One copy of the rows of each rule that fills `memory`, or of every rule if that is NULL. */
static double bytes_placed(const chart *plot, const char *memory)
{
    double bytes = 0;
    const json_t *rule;
    for (int i = 0; (rule = item_of(plot->page->report, "rules", i)); i++)
        if (!memory || rule_fills(rule, memory))
            bytes += bytes_in(rule, "contents", plot->lists);
    return MIN(bytes, plot->all_bytes);
}

static const json_t *first_caching_gpu(const chart *plot)
{
    const json_t *memory;
    for (int i = 0; (memory = item_of(plot->page->report, "memories", i)); i++)
        if (text_is(memory, "kind", "gpu") && bytes_in(memory, "contents", plot->lists) > 0)
            break;
    return memory;
}

/* Returns how many marks there are. */
static int find_marks(const chart *plot, cache_mark marks[static 2])
{
    const json_t *shares = json_object_get(plot->page->cost, plot->lists ? "list_share" : "share");
    const json_t *gpu = first_caching_gpu(plot);
    if (!gpu) {
        marks[0] = (cache_mark){"host", "this plan, in host memory", bytes_placed(plot, NULL),
                                json_number_at(shares, "host")};
        return marks[0].bytes > 0;
    }
    const double own = json_number_at(shares, "gpu");
    const double peer = json_number_at(shares, "peer");
    marks[0] =
        (cache_mark){"gpu", "this plan, in one GPU", bytes_in(gpu, "contents", plot->lists), own};
    marks[1] = (cache_mark){"peer", "with its peers", bytes_placed(plot, json_text_at(gpu, "name")),
                            own + peer};
    return peer > 0 ? 2 : 1;
}

static void draw_axes(const chart *plot)
{
    FILE *out = plot->page->out;
    for (int percent = 0; percent <= 100; percent += 25) {
        const double y = y_of(percent / 100.0);
        emit(out,
             "<path class='grid' d='M%d %fH%d'/><text class='note end' x='%d' y='%f'>%d%%</text>\n",
             LEFT, y, RIGHT, LEFT - 8, y + 4, percent);
    }
    const int last = (int)log2(plot->all_bytes);
    for (int power = last; power > MAX(last - DOUBLINGS_SHOWN, 0); power -= DOUBLINGS_PER_TICK) {
        const double x = x_of(plot, exp2(power));
        emit(
            out,
            "<path class='grid' d='M%f %dV%d'/><text class='note middle' x='%f' y='%d'>%s</text>\n",
            x, TOP, BOTTOM + 4, x, BOTTOM + 18, bytes_text((uint64_t)exp2(power)).text);
    }
}

static void draw_curve(const chart *plot, const json_t *curve)
{
    emit(plot->page->out, "<polyline class='curve by-%s' points='", json_text_at(curve, "hotness"));
    const json_t *point;
    for (int i = 0; (point = item_of(curve, "points", i)); i++) {
        const double x = x_of(plot, json_number_value(json_array_get(point, 0)));
        if (x > LEFT)
            emit(plot->page->out, "%f,%f ", x, y_of(json_number_value(json_array_get(point, 1))));
    }
    emit(plot->page->out, "'/>\n");
}

static void draw_mark(const chart *plot, cache_mark mark)
{
    const double x = x_of(plot, mark.bytes);
    const double y = y_of(mark.hit_rate);
    emit(plot->page->out,
         "<path class='drop' d='M%f %fV%d'/><circle class='from-%s' cx='%f' cy='%f' r='6'/>\n", x,
         y, BOTTOM, mark.origin, x, y);
}

static bool belongs(const chart *plot, const json_t *curve)
{
    return text_is(curve, "of", plot->lists ? "lists" : "tables");
}

static void write_keys(const chart *plot, const cache_mark *marks, int mark_count)
{
    FILE *out = plot->page->out;
    emit(out, "<div class='keys'>");
    const json_t *curve;
    for (int i = 0; (curve = item_of(plot->page->report, "curves", i)); i++)
        if (belongs(plot, curve))
            emit(out, "<span><i class='line by-%s'></i>ranked by %s</span>",
                 json_text_at(curve, "hotness"), json_text_at(curve, "hotness"));
    emit(out, "</div><div class='keys'>");
    for (int i = 0; i < mark_count; i++)
        emit(out, "<span><i class='dot from-%s'></i>%s: %s, %s</span>", marks[i].origin,
             marks[i].label, bytes_text((uint64_t)marks[i].bytes).text,
             percent_text(marks[i].hit_rate).text);
    emit(out, "</div>");
}

static void write_chart(const view *page, bool lists)
{
    const chart plot = {page, lists, bytes_in(page->data, "sources", lists)};
    if (plot.all_bytes < 1)
        return;
    cache_mark marks[2];
    const int mark_count = find_marks(&plot, marks);
    emit(page->out, "<figure><h3>%s, %s in all</h3><svg viewBox='0 0 %d %d'>\n",
         lists ? "Neighbour lists" : "Tables", bytes_text((uint64_t)plot.all_bytes).text,
         CHART_WIDTH, CHART_HEIGHT);
    draw_axes(&plot);
    const json_t *curve;
    for (int i = 0; (curve = item_of(page->report, "curves", i)); i++)
        if (belongs(&plot, curve))
            draw_curve(&plot, curve);
    for (int i = mark_count - 1; i >= 0; i--)
        draw_mark(&plot, marks[i]);
    emit(page->out, "</svg>");
    write_keys(&plot, marks, mark_count);
    emit(page->out, "</figure>\n");
}

void write_curves(const view *page)
{
    emit(page->out, "<section><h2>Hit rate against cache size</h2><p>The predicted share of reads "
                    "that one cache of the hottest rows would serve.</p><div class='charts'>\n");
    write_chart(page, false);
    write_chart(page, true);
    emit(page->out, "</div></section>\n");
}
