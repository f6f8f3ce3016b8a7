#include "trainer/tasks/nodes.h"

#include <inttypes.h>
#include <stdlib.h>

perch_status find_roots(const trainer *self, perch_array *out, perch_error *err)
{
    const char *name = without_type(training_split(&self->settings));
    const perch_status status = perch_dataset_split(perch_runtime_dataset(self->runtime),
                                                    root_kind(self)->name, name, out, err);
    if (status != PERCH_EINVAL)
        return status;
    *out = (perch_array){NULL, PERCH_I64, 1, {root_kind(self)->count}};
    return PERCH_OK;
}

perch_status count_repeats(const trainer *self, const perch_array *nodes, buffer *out,
                           perch_error *err)
{
    const perch_array *own = &self->types[self->graph.root_type].nodes;
    const int64_t *ids = own->data;
    const size_t bytes = (size_t)(own->shape[0] + 1) * sizeof(uint32_t);
    TRY(buffer_reserve(out, bytes, "a split", err));
    uint32_t *repeats = memset(out->data, 0, bytes);
    for (int64_t i = 0; i < nodes->shape[0]; i++) {
        const int64_t node = node_at(nodes, i);
        const int64_t *found =
            bsearch(&node, ids, (size_t)own->shape[0], sizeof node, compare_int64);
        if (found)
            repeats[found - ids]++;
    }
    return PERCH_OK;
}

perch_status count_roots(trainer *self, perch_error *err)
{
    perch_array roots;
    TRY(find_roots(self, &roots, err));
    self->task->roots = roots.shape[0];
    for (int64_t i = 0; i < roots.shape[0]; i++)
        self->task->labelled_roots += class_of(self, node_at(&roots, i)) != NO_LABEL;
    return count_repeats(self, &roots, &self->task->root_repeats, err);
}

logit_rows output_logits(const trainer *self)
{
    const sublayer *last = output_layer(self);
    return (logit_rows){{last->out.data, last->rows, self->net.outputs}, last->nodes};
}

static perch_status score_tile(const void *context, tile at, perch_error *err)
{
    (void)err;
    at.ops->loss->cross_entropy(at, context);
    return PERCH_OK;
}

static perch_status score_rows(trainer *self, logit_rows rows, loss_totals *total, bool *is_finite,
                               perch_error *err)
{
    double totals[CLASS_TOTALS] = {0};
    rows.class_of = self->task->classes.data;
    TRY(sum_over_tiles(&self->compute, rows.logits.rows, score_tile, &rows,
                       (tile_sums){totals, CLASS_TOTALS, PERCH_F64}, err));
    total->loss += totals[TOTAL_LOSS];
    total->labelled += (int64_t)totals[TOTAL_LABELLED];
    total->correct += (int64_t)totals[TOTAL_CORRECT];
    *is_finite = totals[TOTAL_NOT_FINITE] == 0;
    return PERCH_OK;
}

perch_status classify(trainer *self, logit_rows rows, rank_group *sharers, loss_totals *total,
                      perch_error *err)
{
    bool is_finite;
    TRY(score_rows(self, rows, total, &is_finite, err));
    const tile all = tile_of(&self->compute, rows.logits.rows);
    const int64_t row =
        is_finite ? -1
                  : all.ops->dense->find_not_finite(all, rows.logits.width, rows.logits.values);
    int64_t node = row < 0 ? -1 : rows.nodes[row];
    if (sharers)
        TRY(group_max(sharers, &node, 1, err));
    if (node >= 0)
        return fail(err, PERCH_EINVAL,
                    "the model's output for node %" PRId64
                    " is not finite; look for NaN in its own or its neighbours' features, or lower "
                    "train.lr",
                    node);
    return PERCH_OK;
}

perch_status take_class_loss(trainer *self, loss_totals *total, perch_error *err)
{
    logit_rows rows = output_logits(self);
    int64_t terms = self->task->labelled_roots;
    if (trains_whole(&self->settings))
        rows.repeats = self->task->root_repeats.data;
    else
        for (int64_t row = 0; row < rows.logits.rows; row++)
            terms += class_of(self, rows.nodes[row]) != NO_LABEL;
    rows.mean_over = MAX(terms, 1);
    return score_rows(self, rows, total, &(bool){0}, err);
}
