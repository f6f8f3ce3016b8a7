/* How well links outscore negatives: AUC and MRR. */
#ifndef PERCH_TRAINER_EVAL_RANKING_H
#define PERCH_TRAINER_EVAL_RANKING_H

#include "trainer/tasks/links.h"

enum { RIVALS = 100 };

/* Zero all but `on`, and add each batch of a split. */
typedef struct ranking {
    backend *on;
    buffer of_batch;
    buffer scores[2]; /* of the links, and of the negatives */
    int64_t counts[2];
    int64_t beaten[2 * RIVALS + 1]; /* the links that so many half rivals outscore */
} ranking;

/* For the AUC. This and the next fail if a score is not finite. */
perch_status ranking_add(ranking *all, const link_batch *pairs, perch_error *err);

/* For the MRR, from triplets of up to RIVALS. `destination_ids` has the global id of each local. */
perch_status ranking_add_rivals(ranking *all, const link_batch *pairs,
                                const int64_t *destination_ids, perch_error *err);

/* Makes each rank's ranking that of the batches of all. */
perch_status ranking_join(ranking *own, rank_group *ranks, perch_error *err);

/* The chance that a link outscores a negative, with a tie as half. Sorts the scores. */
double ranking_auc(ranking *all);

double ranking_mrr(const ranking *all);
void ranking_free(ranking *all);

#endif
