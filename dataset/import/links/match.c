/* Finding the edge of the graph that each link is. */
#include "dataset/import/links/links.h"

#include "base/bitset.h"
#include "base/checked.h"
#include "base/observer.h"
#include "base/pages.h"

#include <stdlib.h>

/* One split's links. */
typedef struct link_span {
    link_pair *items;
    int64_t count;
} link_span;

static int compare_two(int64_t a, int64_t b, int64_t a_then, int64_t b_then)
{
    return a != b ? (a > b) - (a < b) : (a_then > b_then) - (a_then < b_then);
}

static int by_place(const void *a, const void *b)
{
    const link_pair *one = a;
    const link_pair *other = b;
    return compare_two(one->split, other->split, one->row, other->row);
}

static int by_ends(const void *a, const void *b)
{
    const int64_t *one = ((const link_pair *)a)->ends;
    const int64_t *other = ((const link_pair *)b)->ends;
    const int order = compare_two(one[0], other[0], one[1], other[1]);
    return order ? order : by_place(a, b);
}

static void sort_span(link_span span, int (*order)(const void *, const void *))
{
    if (span.count > 1)
        qsort(span.items, (size_t)span.count, sizeof(link_pair), order);
}

static link_span span_of(const link_pairs *links, int split)
{
    link_span span = {links->items};
    for (const link_pair *pair = links->items; pair < links->items + links->count; pair++) {
        span.items += pair->split < split;
        span.count += pair->split == split;
    }
    return span;
}

static int64_t count_unmatched(link_span span)
{
    int64_t count = 0;
    for (int64_t i = 0; i < span.count; i++)
        count += span.items[i].id == UNMATCHED;
    return count;
}

/* The first link between two nodes, or NULL, in a span that is sorted by ends. Equal links are
 * matched in their order, so halving finds the first unmatched one too. */
static link_pair *find_link(link_span span, int64_t source, int64_t destination, bool unmatched)
{
    int64_t low = 0;
    for (int64_t high = span.count; low < high;) {
        const link_pair *middle = &span.items[(low + high) / 2];
        const int order = compare_two(middle->ends[0], source, middle->ends[1], destination);
        if (order < 0 || (order == 0 && unmatched && middle->id != UNMATCHED))
            low = middle - span.items + 1;
        else
            high = middle - span.items;
    }
    link_pair *found = span.items + low;
    return low < span.count && found->ends[0] == source && found->ends[1] == destination ? found
                                                                                         : NULL;
}

static perch_status offer_edges(const link_pairs *links, link_span span, bool turned,
                                uint64_t *taken, perch_error *err)
{
    const int64_t total = links->edges->count;
    int64_t ends[LINKS_AT_A_TIME][2];
    for (int64_t first = 0; first < total; first += LINKS_AT_A_TIME) {
        const int64_t count = MIN(LINKS_AT_A_TIME, total - first);
        TRY(matrix_read_integers(&links->edges->pairs, first, count, ends[0], err));
        for (int64_t i = 0; i < count; i++) {
            link_pair *found = bitset_has(taken, (size_t)(first + i))
                                   ? NULL
                                   : find_link(span, ends[i][turned], ends[i][!turned], true);
            if (found) {
                found->id = first + i;
                bitset_put(taken, (size_t)found->id, true);
            }
        }
        TRY(report_progress(links->source->output.observer, "matching links", first + count, total,
                            err));
    }
    return PERCH_OK;
}

/* In an undirected graph, a link may be written against the direction of its edge. */
static perch_status match_span(const link_pairs *links, link_span span, uint64_t *taken,
                               perch_error *err)
{
    const found_type *edges = links->edges;
    const int ways = edges->undirected && edges->from == edges->to ? 2 : 1;
    sort_span(span, by_ends);
    for (int way = 0; way < ways && count_unmatched(span) > 0; way++)
        TRY(offer_edges(links, span, way == 1, taken, err));
    sort_span(span, by_place);
    return PERCH_OK;
}

perch_status links_match(link_pairs *links, perch_error *err)
{
    buffer taken CLEANUP(buffer_free) = {0};
    TRY(buffer_reserve(&taken, bitset_size(links->edges->count), "the links", err));
    for (int64_t i = 0; i < links->count; i++)
        links->items[i].id = UNMATCHED;
    for (int split = 0; split < USUAL_SPLITS; split++)
        if (!links->sets[split].is_withheld)
            TRY(match_span(links, span_of(links, split), taken.data, err));
    return PERCH_OK;
}

static bool joins_as_any(const link_pairs *links, const link_pair *pair, link_span others)
{
    return find_link(others, pair->ends[0], pair->ends[1], false) ||
           (links->edges->from == links->edges->to &&
            find_link(others, pair->ends[1], pair->ends[0], false));
}

/* A split whose every link has an edge is in the graph. Any other was kept out, and an edge that a
 * training link explains, such as its reverse, is not one of its links. An edge that nothing
 * explains might be, so it stays matched, and jobs hold it out. */
void links_spare_history(link_pairs *links)
{
    const link_span train = span_of(links, SPLIT_TRAIN);
    bool is_sorted = false;
    for (int split = SPLIT_VALID; split < USUAL_SPLITS; split++) {
        const link_span later = span_of(links, split);
        const int64_t unmatched = count_unmatched(later);
        if (unmatched == 0 || unmatched == later.count)
            continue;
        if (!is_sorted)
            sort_span(train, by_ends);
        is_sorted = true;
        for (link_pair *pair = later.items; pair < later.items + later.count; pair++)
            if (pair->id != UNMATCHED && joins_as_any(links, pair, train))
                pair->id = UNMATCHED;
    }
    if (is_sorted)
        sort_span(train, by_place);
}
