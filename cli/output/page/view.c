#include "cli/output/page/view.h"

enum { SOURCE_COLOURS = 6 };

view view_of(const json_t *report, FILE *out)
{
    const char *basis = json_object_get(report, "replayed") ? "replayed" : "predicted";
    return (view){.out = out,
                  .report = report,
                  .machine = json_object_get(report, "machine"),
                  .data = json_object_get(report, "data"),
                  .basis = basis,
                  .cost = json_object_get(report, basis)};
}

int source_index(const view *page, const json_t *content)
{
    const json_t *source;
    int index = 0;
    for (; (source = item_of(page->data, "sources", index)); index++)
        if (text_is(source, "source", json_text_at(content, "source")) &&
            is_true_at(source, "lists") == is_true_at(content, "lists"))
            break;
    return index;
}

int source_colour(const view *page, const json_t *content)
{
    return source_index(page, content) % SOURCE_COLOURS;
}

double traffic_load(const view *page, const json_t *traffic)
{
    return share_of(json_number_at(traffic, "seconds"),
                    json_number_at(page->cost, "seconds_per_batch"));
}

/* The report names one bottleneck, but on a symmetrical machine its twins are just as full. */
bool fills_the_batch(const view *page, double seconds)
{
    return share_of(seconds, json_number_at(page->cost, "seconds_per_batch")) > 0.999;
}

bool traffic_is_bottleneck(const view *page, const json_t *traffic)
{
    return fills_the_batch(page, json_number_at(traffic, "seconds"));
}
