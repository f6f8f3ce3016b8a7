#include "trainer/eval/links.h"

#include "base/observer.h"
#include "trainer/eval/ranking.h"
#include "trainer/model/pass.h"

#include <math.h>
#include <string.h>

/* An epoch runs the model on this many roots for each link, at the least. */
enum { ROOTS_PER_LINK = 4 };

typedef struct link_tally {
    trainer *self;
    const held_out *split;
    model_array weights;
    const perch_observer *observer;
    bool has_all_rows;
    buffer all_rows[2];   /* by sublayer of the last layer, and then by node */
    buffer batch_rows[2]; /* those of a batch's nodes */
    score total;
    ranking outcomes;
} link_tally;

/* Without times, a node has one row for all links and rivals. Working out every node's is then
 * cheap beside an epoch, unless the links are few among many nodes. */
static perch_status wants_all_rows(const trainer *self, bool *out, perch_error *err)
{
    int64_t links;
    int64_t nodes = 0;
    TRY(perch_split_size(self->runtime, "all", &links, err));
    for (size_t sub = 0; sub < output_type_count(self); sub++)
        nodes += self->graph.types[output_layer(self)[sub].shape->type].count;
    *out = !self->graph.timed && nodes <= ROOTS_PER_LINK * links;
    return PERCH_OK;
}

typedef struct row_store {
    size_t sub;
    buffer *rows;
} row_store;

static perch_status store_rows(trainer *self, int64_t first, void *context, perch_error *err)
{
    const row_store *store = context;
    const sublayer *made = &output_layer(self)[store->sub];
    TRY(normalise_outputs(self, err));
    const tile all = tile_of(&self->compute, made->rows);
    all.ops->dense->copy(all, self->net.outputs, made->out.data, NULL,
                         rows_at(store->rows, first, self->net.outputs));
    return PERCH_OK;
}

/* A row is zeros on every rank but one, so a sum joins them. */
static perch_status find_all_rows(link_tally *tally, size_t sub, perch_error *err)
{
    trainer *self = tally->self;
    const size_t type = output_layer(self)[sub].shape->type;
    const node_batches job = {HELD_OUT_SPLITS, type, NULL, self->graph.types[type].count,
                              tally->weights};
    buffer *rows = &tally->all_rows[sub];
    TRY(reserve_rows(&self->compute, rows, job.count, self->net.outputs, err));
    TRY(infer_nodes(self, job, store_rows, &(row_store){sub, rows}, tally->observer, err));
    return group_sum(&self->ranks, rows->data, (size_t)(job.count * self->net.outputs), PERCH_F32,
                     err);
}

static perch_status look_up_pairs(link_tally *tally, const perch_batch *batch, link_batch *out,
                                  perch_error *err)
{
    trainer *self = tally->self;
    *out = read_pairs(self, batch);
    for (size_t i = 0; i < output_type_count(self); i++) {
        const node_kind *type = &self->graph.types[output_layer(self)[i].shape->type];
        const tile roots = tile_of(&self->compute, nodes_before(batch, type, 0));
        TRY(reserve_rows(roots.on, &tally->batch_rows[i], roots.rows, out->width, err));
        roots.ops->dense->copy(roots, out->width, tally->all_rows[i].data, global_ids(batch, type),
                               tally->batch_rows[i].data);
    }
    for (int end = SOURCES; end < ENDS; end++)
        out->rows[end] = tally->batch_rows[sublayer_of_end(self->graph.links, end)].data;
    return PERCH_OK;
}

static perch_status tally_batch(link_tally *tally, const perch_batch *batch, bool of_rivals,
                                perch_error *err)
{
    trainer *self = tally->self;
    link_batch pairs;
    if (tally->has_all_rows) {
        TRY(look_up_pairs(tally, batch, &pairs, err));
    } else {
        TRY(forward_pass(&(model_pass){self, batch, tally->weights}, err));
        TRY(normalise_outputs(self, err));
        pairs = read_pairs(self, batch);
    }
    if (of_rivals)
        return ranking_add_rivals(&tally->outcomes, &pairs,
                                  global_ids(batch, &self->graph.types[self->graph.links->to]),
                                  err);
    self->compute.ops->loss->link_loss(all_pairs(&self->compute, &pairs), &pairs, NULL,
                                       &tally->total);
    return ranking_add(&tally->outcomes, &pairs, err);
}

/* Links that would share the nodes of a subgraph are kept apart. */
static int64_t links_per_batch(const link_tally *tally, int64_t rivals)
{
    const trainer *self = tally->self;
    if (!tally->has_all_rows && !self->graph.disjoint)
        return 1;
    const double roots = 2 + (rivals ? (double)rivals : 2 * negatives_per_link(&self->settings));
    return (int64_t)ceil(EVALUATED_ROOTS / roots);
}

/* With `rivals` 0, against the job's own negatives. */
static perch_status tally_split(link_tally *tally, int64_t rivals, perch_error *err)
{
    static const int32_t no_hops[1];
    trainer *self = tally->self;
    const held_out *split = tally->split;
    const int64_t step = links_per_batch(tally, rivals);
    for (int64_t first = self->ranks.rank * step; first < split->size;
         first += self->ranks.count * step) {
        perch_sample_request request = fixed_request(self, split->role, first / step);
        request.split = split->name;
        request.first_link = first;
        request.link_count = MIN(step, split->size - first);
        request.rivals = rivals;
        request.fanout = tally->has_all_rows ? no_hops : NULL;
        request.omit_tables |= tally->has_all_rows;
        perch_batch *batch;
        TRY(perch_sample(self->runtime, &request, &batch, err));
        const perch_status status = tally_batch(tally, batch, rivals > 0, err);
        perch_batch_release(batch, NULL);
        TRY(status);
        TRY(report_progress(tally->observer, "evaluating", first + request.link_count, split->size,
                            err));
    }
    return PERCH_OK;
}

static perch_status tally_links(link_tally *tally, bool is_final, perch_error *err)
{
    trainer *self = tally->self;
    TRY(wants_all_rows(self, &tally->has_all_rows, err));
    for (size_t sub = 0; tally->has_all_rows && sub < output_type_count(self); sub++)
        TRY(find_all_rows(tally, sub, err));
    TRY(tally_split(tally, 0, err));
    if (is_final || tally->has_all_rows)
        TRY(tally_split(tally, RIVALS, err));
    TRY(group_add_score(&self->ranks, &tally->total, err));
    return ranking_unite(&tally->outcomes, &self->ranks, err);
}

perch_status evaluate_links(trainer *self, const held_out *split, model_array weights,
                            bool is_final, const perch_observer *observer, figures *out,
                            perch_error *err)
{
    link_tally tally = {self, split, weights, observer, .outcomes = {&self->compute}};
    const perch_status status = tally_links(&tally, is_final, err);
    *out = (figures){figures_of(tally.total).loss, NAN, ranking_auc(&tally.outcomes),
                     ranking_mrr(&tally.outcomes)};
    ranking_free(&tally.outcomes);
    for (size_t sub = 0; sub < 2; sub++) {
        buffer_free(&tally.all_rows[sub]);
        buffer_free(&tally.batch_rows[sub]);
    }
    return status;
}
