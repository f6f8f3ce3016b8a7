/* The ends of a saved graph's edges, in whichever form it was saved. */
#include "dataset/import/readers/dgl/parts.h"

#include "base/checked.h"
#include "base/observer.h"

#include <inttypes.h>

enum { AT_A_TIME = 2048, UNPLACED = -1 };

/* Follows the lists' offsets as their entries go by. */
typedef struct list_walk {
    const matrix *offsets;
    int64_t node; /* whose list ends at `end` */
    int64_t end;
    int64_t read; /* offsets so far */
    int64_t chunk[AT_A_TIME];
} list_walk;

static perch_status walk_to(list_walk *walk, int64_t entry, perch_error *err)
{
    const int64_t total = walk->offsets->layout.rows;
    while (walk->end <= entry) {
        if (walk->read == total)
            return fail(err, PERCH_EFORMAT, "%s: damaged: its lists end before its edges do",
                        walk->offsets->path);
        if (walk->read % AT_A_TIME == 0)
            TRY(matrix_read_integers(walk->offsets, walk->read, MIN(AT_A_TIME, total - walk->read),
                                     walk->chunk, err));
        const int64_t end = walk->chunk[walk->read % AT_A_TIME];
        if (end < walk->end || (walk->read == 0 && end != 0))
            return fail(err, PERCH_EFORMAT, "%s: damaged: its lists' offsets do not rise from 0",
                        walk->offsets->path);
        walk->end = end;
        walk->node = walk->read++ - 1;
    }
    return PERCH_OK;
}

/* Puts each entry's two nodes at its edge's place. */
static perch_status scatter_lists(const dgl_graph *graph, const perch_observer *observer,
                                  int64_t *heads, int64_t *entries, perch_error *err)
{
    const int64_t total = graph->minor.layout.rows;
    const bool has_places = graph->places.layout.rows > 0;
    list_walk walk = {&graph->major};
    int64_t others[AT_A_TIME];
    int64_t places[AT_A_TIME];
    for (int64_t first = 0; first < total; first += AT_A_TIME) {
        const int64_t count = MIN(AT_A_TIME, total - first);
        TRY(matrix_read_integers(&graph->minor, first, count, others, err));
        if (has_places)
            TRY(matrix_read_integers(&graph->places, first, count, places, err));
        for (int64_t i = 0; i < count; i++) {
            const int64_t place = has_places ? places[i] : first + i;
            if (place < 0 || place >= total || heads[place] != UNPLACED)
                return fail(err, PERCH_EFORMAT,
                            "%s: damaged: its lists have the edge %" PRId64
                            ", which is repeated or out of range",
                            graph->places.path, place);
            TRY(walk_to(&walk, first + i, err));
            heads[place] = walk.node;
            entries[place] = others[i];
        }
        TRY(check_cancelled(observer, err));
    }
    return PERCH_OK;
}

perch_status dgl_graph_ends(const dgl_graph *graph, const perch_observer *observer, buffer *room,
                            matrix ends[2], perch_error *err)
{
    const int64_t total = graph->minor.layout.rows;
    const char *path = graph->minor.path;
    ends[0] = graph->major;
    ends[1] = graph->minor;
    if (graph->form == DGL_COO || total == 0)
        return PERCH_OK;
    TRY(buffer_reserve(room, 2 * (uint64_t)total * sizeof(int64_t), path, err));
    int64_t *nodes[2] = {room->data, (int64_t *)room->data + total};
    for (int end = 0; end < 2; end++)
        ends[end] = matrix_of_array(&(perch_array){nodes[end], PERCH_I64, 1, {total}}, path);
    const int head = graph->form == DGL_CSC;
    memset(nodes[head], UNPLACED, (size_t)total * sizeof(int64_t));
    return scatter_lists(graph, observer, nodes[head], nodes[!head], err);
}
