#include "trainer/eval/evaluate.h"

#include "trainer/eval/links.h"
#include "trainer/model/pass.h"
#include "trainer/tasks/nodes.h"

#include <math.h>

typedef struct tally {
    model_array weights;
    score total;
    int32_t *classes; /* where the roots' go; NULL: not wanted */
} tally;

static perch_status classify_roots(trainer *self, int64_t first, void *context, perch_error *err)
{
    tally *so_far = context;
    logit_rows rows = output_logits(self);
    rows.predicted = so_far->classes ? so_far->classes + first : NULL;
    return classify(self, rows, NULL, &so_far->total, err);
}

/* `split` is NULL for all the nodes. */
static perch_status tally_batches(trainer *self, const held_out *split,
                                  const perch_observer *observer, tally *so_far, perch_error *err)
{
    const node_batches job = {split ? split->role : HELD_OUT_SPLITS, self->graph.root_type,
                              split ? split->nodes.data : NULL,
                              split ? split->size : root_kind(self)->count, so_far->weights};
    TRY(infer_nodes(self, job, classify_roots, so_far, observer, err));
    return group_add_score(&self->ranks, &so_far->total, err);
}

/* Scores this rank's rows of the whole graph; with `repeats` NULL, all of them. */
static perch_status tally_whole(trainer *self, const uint32_t *repeats, tally *so_far,
                                perch_error *err)
{
    TRY(forward_pass(&(model_pass){self, NULL, so_far->weights}, err));
    logit_rows rows = output_logits(self);
    rows.repeats = repeats;
    rows.predicted = so_far->classes;
    TRY(classify(self, rows, &self->ranks, &so_far->total, err));
    if (!trains_whole(&self->settings))
        release_layer(self, self->net.layer_count - 1);
    return group_add_score(&self->ranks, &so_far->total, err);
}

static perch_status tally_exactly(trainer *self, held_out *split, const perch_observer *observer,
                                  tally *so_far, perch_error *err)
{
    if (self->whole) {
        if (!split->repeats.data)
            TRY(count_repeats(self, &split->nodes, &split->repeats, err));
        return tally_whole(self, split->repeats.data, so_far, err);
    }
    TRY(evaluate_layerwise(&split->exact, self, &split->nodes, so_far->weights, observer, NULL,
                           &so_far->total, err));
    /* Every rank has scored every node, but hosts may round differently, and must stop together. */
    if (self->ranks.rank > 0)
        so_far->total = (score){0};
    return group_add_score(&self->ranks, &so_far->total, err);
}

perch_status evaluate(trainer *self, held_out *split, model_array weights, bool is_final,
                      const perch_observer *observer, figures *out, perch_error *err)
{
    tally so_far = {.weights = weights};
    if (split->size > 0 && self->graph.links)
        return evaluate_links(self, split, weights, is_final, observer, out, err);
    if (split->size > 0)
        TRY(self->graph.exact ? tally_exactly(self, split, observer, &so_far, err)
                              : tally_batches(self, split, observer, &so_far, err));
    *out = figures_of(so_far.total);
    return PERCH_OK;
}

/* Zeroed, and in whole words for unite_classes. */
static perch_status reserve_classes(buffer *room, int64_t count, perch_error *err)
{
    buffer_free(room);
    return buffer_reserve(room, divide_up((uint64_t)count, 2) * sizeof(int64_t), "predictions",
                          err);
}

/* A class is zero on every rank but one, so they can be summed two to a word. */
static perch_status unite_classes(trainer *self, int32_t *classes, int64_t count, perch_error *err)
{
    return group_sum(&self->ranks, classes, divide_up((uint64_t)count, 2), PERCH_I64, err);
}

static perch_status predict_on_whole(trainer *self, int32_t *classes, perch_error *err)
{
    const perch_array *own = &self->types[self->graph.root_type].nodes;
    TRY(tally_whole(self, NULL, &(tally){BEST_WEIGHTS, .classes = classes}, err));
    /* Ids ascend, so from the last row down each moves to a place that is free. */
    for (int64_t row = own->shape[0]; row-- > 0;) {
        const int32_t class = classes[row];
        classes[row] = 0;
        classes[((const int64_t *)own->data)[row]] = class;
    }
    return unite_classes(self, classes, root_kind(self)->count, err);
}

static perch_status predict_exactly(trainer *self, const perch_observer *observer, int32_t *classes,
                                    perch_error *err)
{
    if (self->whole)
        return predict_on_whole(self, classes, err);
    layerwise once CLEANUP(layerwise_free) = {0};
    const perch_array all = {NULL, PERCH_I64, 1, {root_kind(self)->count}};
    return evaluate_layerwise(&once, self, &all, BEST_WEIGHTS, observer, classes, &(score){0}, err);
}

/* The split's nodes get the classes of its own batches, so that asking for predictions does not
 * change its accuracy. */
static perch_status predict_on_batches(trainer *self, const held_out *split,
                                       const perch_observer *observer, int32_t *classes,
                                       perch_error *err)
{
    TRY(tally_batches(self, NULL, observer, &(tally){BEST_WEIGHTS, .classes = classes}, err));
    TRY(unite_classes(self, classes, root_kind(self)->count, err));
    if (split->size == 0)
        return PERCH_OK;
    buffer room CLEANUP(buffer_free) = {0};
    TRY(reserve_classes(&room, split->size, err));
    int32_t *of_split = room.data;
    TRY(tally_batches(self, split, observer, &(tally){BEST_WEIGHTS, .classes = of_split}, err));
    TRY(unite_classes(self, of_split, split->size, err));
    for (int64_t i = 0; i < split->size; i++)
        classes[((const int64_t *)split->nodes.data)[i]] = of_split[i];
    return PERCH_OK;
}

perch_status predict_classes(trainer *self, const held_out *split, const perch_observer *observer,
                             buffer *room, figures *out, perch_error *err)
{
    TRY(reserve_classes(room, root_kind(self)->count, err));
    int32_t *classes = room->data;
    TRY(self->graph.exact ? predict_exactly(self, observer, classes, err)
                          : predict_on_batches(self, split, observer, classes, err));
    const int64_t *ids = split->nodes.data;
    score total = {.loss = NAN};
    for (int64_t i = 0; i < split->nodes.shape[0]; i++) {
        total.labelled += class_of(self, ids[i]) != NO_LABEL;
        total.correct += class_of(self, ids[i]) == classes[ids[i]];
    }
    *out = figures_of(total);
    return PERCH_OK;
}
