#include "trainer/ranking.h"

#include <math.h>
#include <stdlib.h>

static perch_status finite_score(const link_batch *pairs, node_pair pair, float *out,
                                 perch_error *err)
{
    *out = pair_score(pairs, pair);
    return isfinite(*out) ? PERCH_OK
                          : fail(err, PERCH_EINVAL,
                                 "the score of a held-out link or negative is not finite; look for "
                                 "NaN in the features, or lower train.lr");
}

perch_status ranking_add(ranking *all, const link_batch *pairs, perch_error *err)
{
    TRY(reserve_rows(&all->scores[0], all->counts[0] + pairs->links, 1, err));
    TRY(reserve_rows(&all->scores[1], all->counts[1] + pairs->negatives, 1, err));
    for (int64_t i = 0; i < pairs->links + pairs->negatives; i++) {
        const size_t is_negative = i >= pairs->links;
        TRY(finite_score(pairs, pair_at(pairs, i),
                         rows_at(&all->scores[is_negative], all->counts[is_negative]++, 1), err));
    }
    return PERCH_OK;
}

perch_status ranking_add_rivals(ranking *all, const link_batch *pairs,
                                const int64_t *destination_ids, perch_error *err)
{
    for (int64_t link = 0; link < pairs->links; link++) {
        const node_pair pair = pair_at(pairs, link);
        float own;
        TRY(finite_score(pairs, pair, &own, err));
        size_t halves = 0;
        for (int64_t i = 0; i < pairs->per_link; i++) {
            const node_pair rival = pair_at(pairs, pairs->links + link * pairs->per_link + i);
            float theirs;
            TRY(finite_score(pairs, rival, &theirs, err));
            if (destination_ids[rival.destination] != destination_ids[pair.destination])
                halves += (theirs > own) + (theirs >= own);
        }
        all->beaten[halves]++;
    }
    return PERCH_OK;
}

perch_status ranking_unite(ranking *own, peer_set *peers, perch_error *err)
{
    for (size_t i = 0; i < 2; i++) {
        uint64_t bytes = (uint64_t)own->counts[i] * sizeof(float);
        TRY(peers_concatenate(peers, &own->scores[i], &bytes, err));
        own->counts[i] = (int64_t)(bytes / sizeof(float));
    }
    return peers_reduce(peers, own->beaten, COUNT_OF(own->beaten), PERCH_I64, PERCH_COMBINE_SUM,
                        err);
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
    buffer_free(&all->scores[0]);
    buffer_free(&all->scores[1]);
}
