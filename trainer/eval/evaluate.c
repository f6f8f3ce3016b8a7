#include "trainer/eval/evaluate.h"

#include "trainer/model/pass.h"
#include "trainer/tasks/nodes.h"

#include <math.h>

/* With room for whole words. A class is zero on every rank but one, so they can then be summed two
 * to a word. */
static perch_status reserve_classes(buffer *room, int64_t count, perch_error *err)
{
    return buffer_reserve(room, (uint64_t)(count + 1) * sizeof(int32_t), "predictions", err);
}

static perch_status join_classes(const evaluation *job, int64_t count, perch_error *err)
{
    return group_sum(&job->self->ranks, job->classes, (size_t)(count + 1) / 2, PERCH_I64, err);
}

static perch_status classify_roots(evaluation *job, int64_t first, perch_error *err)
{
    logit_rows rows = output_logits(job->self);
    rows.predicted = job->classes ? job->classes + first : NULL;
    return classify(job->self, rows, NULL, &job->total, err);
}

static perch_status classify_batches(evaluation *job, perch_error *err)
{
    TRY(infer_nodes(job, classify_roots, err));
    return job->classes ? join_classes(job, job->split->size, err) : PERCH_OK;
}

/* It gives classes only for a split of all the nodes. */
static perch_status classify_whole_graph(evaluation *job, perch_error *err)
{
    trainer *self = job->self;
    held_out *split = job->split;
    if (!job->classes && !split->repeats.data)
        TRY(count_repeats(self, &split->nodes, &split->repeats, err));
    TRY(forward_pass(&(model_pass){self, NULL, job->weights}, err));
    logit_rows rows = output_logits(self);
    rows.repeats = split->repeats.data;
    rows.predicted = job->classes;
    TRY(classify(self, rows, &self->ranks, &job->total, err));
    if (!trains_whole(&self->settings))
        release_layer(self, self->net.layer_count - 1);
    /* Ids ascend, so from the last row down each moves to a place that is free. */
    for (int64_t row = rows.logits.rows; job->classes && row-- > 0;) {
        const int32_t class = job->classes[row];
        job->classes[row] = 0;
        job->classes[rows.nodes[row]] = class;
    }
    return job->classes ? join_classes(job, split->size, err) : PERCH_OK;
}

static perch_status classify_split(evaluation *job, perch_error *err)
{
    trainer *self = job->self;
    if (!self->graph.exact)
        TRY(classify_batches(job, err));
    else
        TRY(self->whole ? classify_whole_graph(job, err) : classify_layerwise(job, err));
    return group_add_totals(&self->ranks, &job->total, err);
}

perch_status evaluate(trainer *self, held_out *split, model_array weights, bool is_final,
                      const perch_observer *observer, metrics *out, perch_error *err)
{
    evaluation job = {self, split, weights, observer};
    if (split->size > 0 && self->graph.links)
        return evaluate_links(&job, is_final, out, err);
    if (split->size > 0)
        TRY(classify_split(&job, err));
    *out = metrics_of(job.total);
    return PERCH_OK;
}

perch_status predict_classes(trainer *self, held_out *split, const perch_observer *observer,
                             buffer *room, metrics *out, perch_error *err)
{
    held_out all CLEANUP(held_out_free) = all_nodes_of(self, self->graph.root_type);
    TRY(reserve_classes(room, all.size, err));
    int32_t *classes = room->data;
    TRY(classify_split(&(evaluation){self, &all, BEST_WEIGHTS, observer, classes}, err));
    /* The split's nodes get the classes of its own batches, so that asking for predictions does not
     * change its accuracy. */
    buffer own CLEANUP(buffer_free) = {0};
    if (!self->graph.exact && split->size > 0) {
        TRY(reserve_classes(&own, split->size, err));
        TRY(classify_split(&(evaluation){self, split, BEST_WEIGHTS, observer, own.data}, err));
    }
    loss_totals total = {.loss = NAN};
    for (int64_t i = 0; i < split->size; i++) {
        const int64_t node = node_at(&split->nodes, i);
        classes[node] = own.data ? ((const int32_t *)own.data)[i] : classes[node];
        total.labelled += class_of(self, node) != NO_LABEL;
        total.correct += class_of(self, node) == classes[node];
    }
    *out = metrics_of(total);
    return PERCH_OK;
}
