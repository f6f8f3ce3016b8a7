/* The section that holds the machine's drawing, with its inventory above and its key below. */
#include "cli/output/page/drawing.h"
#include "cli/output/page/sections.h"

static bool same_model(const json_t *a, const json_t *b)
{
    return b && text_is(b, "model", json_text_at(a, "model")) &&
           json_number_at(a, "bytes") == json_number_at(b, "bytes");
}

static void write_gpu_models(const view *page)
{
    const json_t *gpu;
    for (int i = 0; (gpu = item_of(page->machine, "gpus", i));) {
        const int first = i;
        while (same_model(gpu, item_of(page->machine, "gpus", i)))
            i++;
        const char *model = json_text_at(gpu, "model");
        emit(page->out, "%d &times; %s with %s, ", i - first, *model ? model : "GPU",
             bytes_at(gpu, "bytes").text);
    }
}

static void write_inventory(const view *page)
{
    FILE *out = page->out;
    emit(out, "<p>");
    if (json_integer_at(page->machine, "hosts") > 1)
        emit(out, "One of %s hosts: ", count_at(page->machine, "hosts").text);
    write_gpu_models(page);
    emit_count(out, (int)json_integer_at(page->machine, "cpus"), "CPU");
    emit(out, " on ");
    emit_count(out, length_of(page->machine, "nodes"), "NUMA node");
    if (length_of(page->machine, "nics")) {
        emit(out, ", ");
        emit_count(out, length_of(page->machine, "nics"), "NIC");
    }
    emit(out, ".</p><p>Each memory is drawn against its budget. Links show bytes per batch in "
              "their busier direction; point at one for more.</p>");
}

static void write_key(const view *page)
{
    emit(page->out, "<div class='legend'><div class='keys'>");
    const json_t *source;
    for (int i = 0; (source = item_of(page->data, "sources", i)); i++)
        emit(page->out, "<span><i class='source-%d'></i>%s%s</span>", source_colour(page, source),
             json_text_at(source, "source"), is_true_at(source, "lists") ? " lists" : "");
    emit(page->out, "<span><i class='overhead'></i>index and buffers</span>"
                    "<span><i class='free'></i>free</span></div><div class='keys'>"
                    "<span><i class='line idle'></i>idle</span>"
                    "<span><i class='line busy'></i>thicker is busier</span>"
                    "<span><i class='line limit'></i>bottleneck, or tied with it</span>"
                    "<span><i class='line busy assumed'></i>bandwidth assumed</span></div></div>");
}

perch_status write_machine(const view *page, perch_error *err)
{
    arena pool CLEANUP(arena_free) = {0};
    layout drawing;
    TRY(lay_out(&pool, page->machine, &drawing, err));
    emit(page->out, "<section><h2>The machine</h2>");
    write_inventory(page);
    /* In a narrow window it scrolls, rather than shrink until its labels cannot be read. */
    emit(page->out, "<div class='scroll'><svg viewBox='0 0 %d %d' style='min-width:%dpx'>\n",
         drawing.width, drawing.height, drawing.width * 3 / 4);
    draw_cliques(page, &drawing);
    draw_links(page, &drawing);
    draw_boxes(page, &drawing);
    emit(page->out, "</svg></div>");
    write_key(page);
    emit(page->out, "</section>\n");
    return PERCH_OK;
}
