#include "placement/hit_curve.h"

#include "placement/row_set.h"

double curve_share(int point)
{
    const double along = (double)point / CURVE_POINTS;
    return along * along * along;
}

static perch_status weighed_reads(const row_set *rows, double *total, perch_error *err)
{
    *total = 0;
    for (size_t i = 0; i < rows->count; i++) {
        const row_source *source = ranking_source(rows->ranges[i].order);
        double reads;
        TRY(range_reads(rows->ranges[i], &reads, err));
        *total += reads * (source->table ? (double)source->row_bytes : 1);
    }
    return PERCH_OK;
}

perch_status hit_curve(rankings *known, const char *hotness_name, bool tables, json_t **out,
                       perch_error *err)
{
    arena pool CLEANUP(arena_free) = {0};
    row_set *ranked = arena_alloc(&pool, 1, row_set_size(known->work->source_count));
    row_set *prefix = arena_alloc(&pool, 1, row_set_size(known->work->source_count));
    if (!ranked || !prefix)
        return fail_memory(err, "a curve");
    double all_reads;
    TRY(rows_all(known, prefix, err));
    rows_keep_kind(prefix, tables);
    TRY(rows_ranked(known, prefix, hotness_name, false, ranked, err));
    TRY(weighed_reads(ranked, &all_reads, err));

    json_auto_t *points = json_array();
    for (int point = 0; all_reads > 0 && point <= CURVE_POINTS; point++) {
        double reads;
        rows_within_bytes(ranked, (uint64_t)(curve_share(point) * (double)rows_bytes(ranked)),
                          prefix);
        TRY(weighed_reads(prefix, &reads, err));
        json_push(&points, json_pack("[I f]", (json_int_t)rows_bytes(prefix),
                                     reads < all_reads ? reads / all_reads : 1));
    }
    *out = json_incref(points);
    return PERCH_OK;
}
