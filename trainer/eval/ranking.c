#include "trainer/eval/ranking.h"

#include <math.h>
#include <stdlib.h>

/* Leaves the links' scores, and then the negatives', in `of_batch`. */
static perch_status score_batch(ranking *all, const link_batch *pairs, perch_error *err)
{
    const tile at = all_pairs(all->on, pairs);
    TRY(reserve_rows(all->on, &all->of_batch, at.rows, 1, err));
    at.ops->loss->score_pairs(at, pairs, all->of_batch.data);
    if (at.ops->dense->find_not_finite(at, 1, all->of_batch.data) >= 0)
        return fail(err, PERCH_EINVAL,
                    "the score of a held-out link or negative is not finite; look for "
                    "NaN in the features, or lower train.lr");
    return PERCH_OK;
}

perch_status ranking_add(ranking *all, const link_batch *pairs, perch_error *err)
{
    TRY(score_batch(all, pairs, err));
    for (int64_t i = 0; i < 2; i++) {
        const tile some = tile_of(all->on, i ? pairs->negatives : pairs->links);
        TRY(reserve_rows(all->on, &all->scores[i], all->counts[i] + some.rows, 1, err));
        some.ops->dense->copy(some, 1, rows_at(&all->of_batch, i * pairs->links, 1), NULL,
                              rows_at(&all->scores[i], all->counts[i], 1));
        all->counts[i] += some.rows;
    }
    return PERCH_OK;
}

perch_status ranking_add_rivals(ranking *all, const link_batch *pairs,
                                const int64_t *destination_ids, perch_error *err)
{
    TRY(score_batch(all, pairs, err));
    const float *scores = all->of_batch.data;
    for (int64_t link = 0; link < pairs->links; link++) {
        const int64_t destination = destination_ids[pairs->destinations[link]];
        size_t halves = 0;
        for (int64_t i = link * pairs->per_link; i < (link + 1) * pairs->per_link; i++) {
            const float rival = scores[pairs->links + i];
            if (destination_ids[pairs->negative_destinations[i]] != destination)
                halves += (rival > scores[link]) + (rival >= scores[link]);
        }
        all->beaten[halves]++;
    }
    return PERCH_OK;
}

perch_status ranking_join(ranking *own, rank_group *ranks, perch_error *err)
{
    for (size_t i = 0; i < 2; i++) {
        uint64_t bytes = (uint64_t)own->counts[i] * sizeof(float);
        TRY(group_concatenate(ranks, &own->scores[i], &bytes, err));
        own->counts[i] = (int64_t)(bytes / sizeof(float));
    }
    return group_sum(ranks, own->beaten, COUNT_OF(own->beaten), PERCH_I64, err);
}

static int by_value(const void *left, const void *right)
{
    const float a = *(const float *)left;
    const float b = *(const float *)right;
    return (a > b) - (a < b);
}

double ranking_auc(ranking *all)
{
    if (!all->counts[0] || !all->counts[1])
        return NAN;
    for (size_t i = 0; i < 2; i++)
        qsort(all->scores[i].data, (size_t)all->counts[i], sizeof(float), by_value);
    const float *links = all->scores[0].data;
    const float *negatives = all->scores[1].data;
    double wins = 0;
    int64_t below = 0;
    int64_t not_above = 0;
    for (int64_t i = 0; i < all->counts[0]; i++) {
        while (below < all->counts[1] && negatives[below] < links[i])
            below++;
        while (not_above < all->counts[1] && negatives[not_above] <= links[i])
            not_above++;
        wins += (double)(below + not_above) / 2;
    }
    return wins / (double)all->counts[0] / (double)all->counts[1];
}

double ranking_mrr(const ranking *all)
{
    int64_t links = 0;
    double total = 0;
    for (size_t halves = 0; halves < COUNT_OF(all->beaten); halves++) {
        links += all->beaten[halves];
        total += (double)all->beaten[halves] / (1 + (double)halves / 2);
    }
    return links ? total / (double)links : NAN;
}

void ranking_free(ranking *all)
{
    buffer_free(&all->of_batch);
    buffer_free(&all->scores[0]);
    buffer_free(&all->scores[1]);
}
