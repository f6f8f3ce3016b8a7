/* A ranking is an order on some of one source's items, with running totals. */
#ifndef PERCH_PLACEMENT_RANKING_H
#define PERCH_PLACEMENT_RANKING_H

#include "base/arena.h"
#include "base/pages.h"
#include "placement/workload.h"

typedef struct ranking ranking;

/* A range of a ranking. */
typedef struct ranked_range {
    ranking *order;
    int64_t begin;
    int64_t end;
} ranked_range;

struct ranking {
    const workload *work;
    size_t source;
    int64_t count;
    ranked_range parent; /* what was ranked; its order is NULL in a source's natural ranking */
    hotness by;
    bool ascending;
    buffer items;      /* uint32_t by rank; empty in a natural ranking */
    buffer byte_marks; /* running totals at regular ranks */
    buffer read_marks; /* likewise, made when first needed */
    ranking *next;
};

/* Owns every ranking of one planning run, and makes each only once. */
typedef struct rankings {
    const workload *work;
    ledger *budget; /* may be NULL */
    arena pool;
    ranking *all;
    size_t count;
} rankings;

void rankings_free(rankings *known);

/* A source's items by id. */
perch_status ranking_natural(rankings *known, size_t source, ranking **out, perch_error *err);

/* Orders the items of `of`, the hottest first unless `ascending`. Ties keep their order. */
perch_status ranking_by(rankings *known, ranked_range of, const char *hotness_name, bool ascending,
                        ranking **out, perch_error *err);

static inline const row_source *ranking_source(const ranking *order)
{
    return &order->work->sources[order->source];
}

static inline int64_t ranking_item(const ranking *order, int64_t rank)
{
    return order->items.data ? ((const uint32_t *)order->items.data)[rank]
                             : item_id(ranking_source(order), rank);
}

/* Keys never fall as ranks rise, and compare across sources that were ranked by the same hotness.
 */
uint64_t ranking_key(const ranking *order, int64_t rank);

uint64_t range_bytes(ranked_range range);

/* Expected reads per batch. */
perch_status range_reads(ranked_range range, double *reads, perch_error *err);

#endif
