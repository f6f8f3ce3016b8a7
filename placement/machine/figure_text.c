#include "placement/machine/figure_text.h"

#include "base/checked.h"
#include "base/names.h"
#include "placement/machine/spec.h"

#include <inttypes.h>
#include <math.h>

/* Cuts `suffix`, and the spaces before it, off the end of `text`. */
static bool cut(char *text, const char *suffix)
{
    if (!ends_with(text, suffix))
        return false;
    size_t length = strlen(text) - strlen(suffix);
    while (length > 0 && text[length - 1] == ' ')
        length--;
    text[length] = '\0';
    return true;
}

static origin cut_origin(char *text)
{
    for (origin source = ORIGIN_ASSUMED; source <= ORIGIN_MEASURED; source++)
        if (cut(text, origin_name(source)))
            return source;
    return ORIGIN_STATED;
}

/* The unit is required: "memory: 80" never means 80 bytes. */
static bool parse_size(const char *text, double *out)
{
    amount size;
    if (parse_real(text, out) || parse_amount(text, &size, NULL) != PERCH_OK || size.is_share)
        return false;
    *out = size.value;
    return true;
}

/* Sizes ignore case, but here "Gb" and "GB" differ eightfold. */
static bool parse_bandwidth(char *text, double *out)
{
    const bool bits = cut(text, "b/s") || cut(text, "bit/s") || cut(text, "bps");
    if (!bits && !cut(text, "B/s"))
        return false;
    memcpy(text + strlen(text), "B", sizeof "B");
    if (!parse_size(text, out))
        return false;
    *out /= bits ? 8 : 1;
    return true;
}

static bool parse_value(char *text, measure what, double *out)
{
    if (what == MEASURE_BANDWIDTH)
        return parse_bandwidth(text, out);
    return what == MEASURE_SIZE ? parse_size(text, out) : parse_real(text, out);
}

static bool parse_figure(const doc_node *node, measure what, figure *out)
{
    char text[64];
    if (node->kind != DOC_SCALAR || strlen(node->text) >= sizeof text)
        return false;
    snprintf(text, sizeof text, "%s", node->text);
    out->origin = cut_origin(text);
    return parse_value(text, what, &out->value) && out->value >= 1 && out->value <= MAX_FIGURE;
}

perch_status read_figure(const doc_node *node, measure what, figure *out, perch_error *err)
{
    static const char *const expected[] = {
        [MEASURE_SIZE] = "a size such as 80GiB",
        [MEASURE_BANDWIDTH] = "a bandwidth such as 25GB/s or 200Gb/s",
        [MEASURE_COUNT] = "a number per second such as 130e6",
    };
    if (node && !parse_figure(node, what, out))
        return doc_refuse(node, expected[what], err);
    return PERCH_OK;
}

void write_figure(FILE *stream, figure quantity, measure what)
{
    /* The largest unit that leaves no fraction, whose point would depend on the locale. */
    static const struct {
        uint64_t scale;
        const char *name;
    } units[][3] = {
        [MEASURE_SIZE] = {{GIB, "GiB"}, {MIB, "MiB"}, {1, "B"}},
        [MEASURE_BANDWIDTH] = {{1000000000, "GB/s"}, {1000000, "MB/s"}, {1, "B/s"}},
        [MEASURE_COUNT] = {{1000000, "e6"}, {1000, "e3"}, {1, ""}},
    };
    const uint64_t value = (uint64_t)llround(fmax(quantity.value, 1));
    size_t unit = 0;
    while (value % units[what][unit].scale != 0)
        unit++;
    fprintf(stream, "%" PRIu64 "%s", value / units[what][unit].scale, units[what][unit].name);
    if (quantity.origin != ORIGIN_STATED)
        fprintf(stream, " %s", origin_name(quantity.origin));
}
