/* A band behind the GPUs that read one another's memory. */
#include "cli/output/page/drawing.h"

/* The GPU in the next column to the right (`side` 1) or left (-1), if it is in the same clique. */
static const json_t *mate_beside(const view *page, const layout *drawing, const json_t *gpu,
                                 int side)
{
    const int x = box_named(drawing, json_text_at(gpu, "name"))->x;
    const json_t *nearest = NULL;
    int least = drawing->width;
    const json_t *other;
    for (int i = 0; (other = item_of(page->machine, "gpus", i)); i++) {
        const int distance = side * (box_named(drawing, json_text_at(other, "name"))->x - x);
        if (distance > 0 && distance < least) {
            least = distance;
            nearest = other;
        }
    }
    return json_integer_at(nearest, "clique") == json_integer_at(gpu, "clique") ? nearest : NULL;
}

static void draw_band(FILE *out, const box *first, const box *last, int clique)
{
    const int rim = GUTTER / 3;
    emit(out, "<rect class='clique' x='%d' y='%d' width='%d' height='%d' rx='8'/>", first->x - rim,
         first->y - CLIQUE_RISE, last->x + last->width - first->x + 2 * rim,
         first->height + CLIQUE_RISE + rim);
    /* The name goes beside the first GPU's uplink, on the left if it fits there. */
    const int x = first->width >= ROOMY_WIDTH ? first->x : centre_of(first);
    emit(out, "<text class='clique-name' x='%d' y='%d'>clique %d</text>\n", x + 10, first->y - 6,
         clique);
}

/* Columns follow the PCIe tree, so a clique that is scattered over it gets a band for each run. */
void draw_cliques(const view *page, const layout *drawing)
{
    const json_t *gpu;
    for (int i = 0; (gpu = item_of(page->machine, "gpus", i)); i++) {
        const int clique = (int)json_integer_at(gpu, "clique");
        if (json_array_size(item_of(page->machine, "cliques", clique)) < 2 ||
            mate_beside(page, drawing, gpu, -1))
            continue;
        const box *first = box_named(drawing, json_text_at(gpu, "name"));
        const box *last = first;
        while ((gpu = mate_beside(page, drawing, gpu, 1)))
            last = box_named(drawing, json_text_at(gpu, "name"));
        draw_band(page->out, first, last, clique);
    }
}
