#include "placement/ranking.h"

#include <math.h>
#include <string.h>

enum { MOST_RANKINGS = 1024, MARK_EVERY = 64, DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };

void rankings_free(rankings *known)
{
    for (ranking *order = known->all; order; order = order->next) {
        buffer_free(&order->items);
        buffer_free(&order->byte_marks);
        buffer_free(&order->read_marks);
    }
    arena_free(&known->pool);
    known->all = NULL;
    known->count = 0;
}

static uint64_t item_key(const ranking *order, int64_t item)
{
    double score;
    if (order->by.values)
        score = order->by.values[item];
    else if (order->by.reads)
        score = order->by.reads[item] / (double)item_bytes(ranking_source(order), item);
    else
        return 0;
    if (isnan(score))
        return UINT64_MAX;
    score = (order->ascending ? score : -score) + 0.0; /* adding zero turns -0 into 0 */
    uint64_t bits;
    memcpy(&bits, &score, sizeof bits);
    bits = bits >> 63 ? ~bits : bits | UINT64_C(1) << 63;
    /* An estimate has nothing to say in its low bits, and dropping them halves the sort. */
    return order->by.values ? bits : bits >> 32 << 32;
}

uint64_t ranking_key(const ranking *order, int64_t rank)
{
    return item_key(order, ranking_item(order, rank));
}

/* A stable radix sort by the top halves of the words. The result is in `spare`. */
static void sort_top_halves(uint64_t *words, uint64_t *spare, int64_t count)
{
    for (int shift = 32; shift < 64; shift += DIGIT_BITS) {
        int64_t next[DIGITS + 1] = {0};
        for (int64_t i = 0; i < count; i++)
            next[(words[i] >> shift) % DIGITS + 1]++;
        for (int digit = 0; digit < DIGITS; digit++)
            next[digit + 1] += next[digit];
        for (int64_t i = 0; i < count; i++)
            spare[next[(words[i] >> shift) % DIGITS]++] = words[i];
        uint64_t *sorted = spare;
        spare = words;
        words = sorted;
    }
}

static perch_status sort_items(ranking *order, perch_error *err)
{
    buffer scratch CLEANUP(buffer_free) = {.budget = order->items.budget};
    const int64_t count = order->count;
    TRY(buffer_reserve(&order->items, (uint64_t)count * sizeof(uint32_t), "a ranking", err));
    TRY(buffer_reserve(&scratch, 2 * (uint64_t)count * sizeof(uint64_t), "ranking rows", err));
    uint32_t *items = order->items.data;
    uint64_t *words = scratch.data;
    for (int64_t i = 0; i < count; i++)
        items[i] = (uint32_t)ranking_item(order->parent.order, order->parent.begin + i);
    for (int shift = order->by.values ? 0 : 32; shift < 64; shift += 32) {
        for (int64_t i = 0; i < count; i++)
            words[i] = item_key(order, items[i]) >> shift << 32 | items[i];
        sort_top_halves(words, words + count, count);
        for (int64_t i = 0; i < count; i++)
            items[i] = (uint32_t)words[count + i];
    }
    return PERCH_OK;
}

static perch_status mark_bytes(ranking *order, perch_error *err)
{
    const row_source *source = ranking_source(order);
    if (!source->offsets)
        return PERCH_OK;
    TRY(buffer_reserve(&order->byte_marks, (order->count / MARK_EVERY + 1) * sizeof(uint64_t),
                       "a ranking", err));
    uint64_t total = 0;
    for (int64_t rank = 0; rank < order->count; rank++) {
        total += item_bytes(source, ranking_item(order, rank));
        if ((rank + 1) % MARK_EVERY == 0)
            ((uint64_t *)order->byte_marks.data)[(rank + 1) / MARK_EVERY] = total;
    }
    return PERCH_OK;
}

static bool same_ranking(const ranking *a, const ranking *b)
{
    return a->source == b->source && a->parent.order == b->parent.order &&
           a->parent.begin == b->parent.begin && a->parent.end == b->parent.end &&
           a->by.reads == b->by.reads && a->by.values == b->by.values &&
           a->ascending == b->ascending;
}

static perch_status find_or_make(rankings *known, ranking wanted, ranking **out, perch_error *err)
{
    for (*out = known->all; *out; *out = (*out)->next)
        if (same_ranking(*out, &wanted))
            return PERCH_OK;
    if (known->count == MOST_RANKINGS)
        return fail(err, PERCH_EPOLICY, "more than %d different rankings", MOST_RANKINGS);
    ranking *order = arena_alloc(&known->pool, 1, sizeof *order);
    if (!order)
        return fail_memory(err, "a ranking");
    *order = wanted;
    order->work = known->work;
    order->items = order->byte_marks = order->read_marks = (buffer){.budget = known->budget};

    perch_status status = wanted.parent.order ? sort_items(order, err) : PERCH_OK;
    if (status == PERCH_OK && (wanted.parent.order || ranking_source(order)->ids))
        status = mark_bytes(order, err);
    if (status != PERCH_OK) {
        buffer_free(&order->items);
        return status;
    }
    order->next = known->all;
    known->all = *out = order;
    known->count++;
    return PERCH_OK;
}

perch_status ranking_natural(rankings *known, size_t source, ranking **out, perch_error *err)
{
    const ranking wanted = {.source = source, .count = known->work->sources[source].items};
    return find_or_make(known, wanted, out, err);
}

perch_status ranking_by(rankings *known, ranked_range of, const char *hotness_name, bool ascending,
                        ranking **out, perch_error *err)
{
    const workload *work = known->work;
    ranking wanted = {.source = of.order->source,
                      .count = of.end - of.begin,
                      .parent = of,
                      .ascending = ascending};
    if (ranking_source(of.order)->items > UINT32_MAX)
        return fail(err, PERCH_EUNSUPPORTED, "%s has more than 2^32 rows, too many to rank",
                    ranking_source(of.order)->name);
    TRY(work->hotness(work->hotness_context, hotness_name, wanted.source, &wanted.by, err));
    return find_or_make(known, wanted, out, err);
}

static uint64_t bytes_before(const ranking *order, int64_t rank)
{
    const row_source *source = ranking_source(order);
    const uint64_t fixed = (uint64_t)(rank * source->scale) * source->row_bytes;
    if (!source->offsets || rank == 0)
        return fixed;
    if (rank == source->items)
        return source_bytes(source);
    if (!order->byte_marks.data)
        return fixed + (uint64_t)source->offsets[rank] * source->entry_bytes;
    uint64_t total = ((const uint64_t *)order->byte_marks.data)[rank / MARK_EVERY];
    for (int64_t i = rank - rank % MARK_EVERY; i < rank; i++)
        total += item_bytes(source, ranking_item(order, i));
    return total;
}

uint64_t range_bytes(ranked_range range)
{
    return bytes_before(range.order, range.end) - bytes_before(range.order, range.begin);
}

static perch_status mark_reads(ranking *order, const float *reads, perch_error *err)
{
    TRY(buffer_reserve(&order->read_marks, (order->count / MARK_EVERY + 1) * sizeof(double),
                       "a ranking", err));
    double total = 0;
    for (int64_t rank = 0; rank < order->count; rank++) {
        total += reads[ranking_item(order, rank)];
        if ((rank + 1) % MARK_EVERY == 0)
            ((double *)order->read_marks.data)[(rank + 1) / MARK_EVERY] = total;
    }
    return PERCH_OK;
}

static double reads_before(const ranking *order, const float *reads, int64_t rank)
{
    double total = ((const double *)order->read_marks.data)[rank / MARK_EVERY];
    for (int64_t i = rank - rank % MARK_EVERY; i < rank; i++)
        total += reads[ranking_item(order, i)];
    return total;
}

perch_status range_reads(ranked_range range, double *reads, perch_error *err)
{
    ranking *order = range.order;
    const demand_source *expected = &order->work->expected;
    const bool whole = range.end - range.begin == ranking_source(order)->items;
    demand asked;
    *reads = 0;
    if (range.begin == range.end)
        return PERCH_OK;
    TRY(expected->get(expected->context, order->source, !whole, &asked, err));
    if (!whole && !order->read_marks.data)
        TRY(mark_reads(order, asked.item_reads, err));
    *reads = whole ? asked.reads
                   : reads_before(order, asked.item_reads, range.end) -
                         reads_before(order, asked.item_reads, range.begin);
    return PERCH_OK;
}
