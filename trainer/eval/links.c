/* Measuring the model on held-out links, none of which has any effect on another's scores. */
#include "trainer/eval/evaluate.h"

#include "base/observer.h"
#include "trainer/eval/ranking.h"
#include "trainer/model/pass.h"

#include <math.h>

/* An epoch runs the model on this many roots for each link, at the least. */
enum { ROOTS_PER_LINK = 4 };

typedef struct link_tally {
    evaluation *job;
    bool has_all_rows;
    buffer all_rows[2];   /* by sublayer of the last layer, and then by node */
    buffer batch_rows[2]; /* those of a batch's nodes */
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

static perch_status store_rows(evaluation *job, int64_t first, perch_error *err)
{
    trainer *self = job->self;
    const sublayer *made =
        output_layer(self) + (output_layer(self)->shape->type != job->split->type);
    const tile all = tile_of(&self->compute, made->rows);
    TRY(normalise_outputs(self, err));
    all.ops->dense->copy(all, self->net.outputs, made->out.data, NULL,
                         rows_at(job->rows, first, self->net.outputs));
    return PERCH_OK;
}

/* A row is zeros on every rank but one, so a sum joins them. */
static perch_status find_all_rows(evaluation job, size_t sub, buffer *rows, perch_error *err)
{
    trainer *self = job.self;
    held_out all = all_nodes_of(self, output_layer(self)[sub].shape->type);
    job.split = &all;
    job.rows = rows;
    TRY(reserve_rows(&self->compute, rows, all.size, self->net.outputs, err));
    TRY(infer_nodes(&job, store_rows, err));
    return group_sum(&self->ranks, rows->data, (size_t)(all.size * self->net.outputs), PERCH_F32,
                     err);
}

static perch_status look_up_pairs(link_tally *tally, const perch_batch *batch, link_batch *out,
                                  perch_error *err)
{
    trainer *self = tally->job->self;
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
    trainer *self = tally->job->self;
    link_batch pairs;
    if (tally->has_all_rows) {
        TRY(look_up_pairs(tally, batch, &pairs, err));
    } else {
        TRY(forward_pass(&(model_pass){self, batch, tally->job->weights}, err));
        TRY(normalise_outputs(self, err));
        pairs = read_pairs(self, batch);
    }
    if (of_rivals)
        return ranking_add_rivals(&tally->outcomes, &pairs,
                                  global_ids(batch, &self->graph.types[self->graph.links->to]),
                                  err);
    self->compute.ops->loss->link_loss(all_pairs(&self->compute, &pairs), &pairs, NULL,
                                       &tally->job->total);
    return ranking_add(&tally->outcomes, &pairs, err);
}

/* Links that would share the nodes of a subgraph are kept apart. */
static int64_t links_per_batch(const link_tally *tally, int64_t rivals)
{
    const trainer *self = tally->job->self;
    if (!tally->has_all_rows && !self->graph.disjoint)
        return 1;
    const double roots = 2 + (rivals ? (double)rivals : 2 * negatives_per_link(&self->settings));
    return (int64_t)ceil(EVALUATED_ROOTS / roots);
}

/* With `rivals` 0, against the job's own negatives. */
static perch_status tally_split(link_tally *tally, int64_t rivals, perch_error *err)
{
    static const int32_t no_hops[1];
    trainer *self = tally->job->self;
    const held_out *split = tally->job->split;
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
        perch_batch *batch CLEANUP(release_batch) = NULL;
        TRY(perch_sample(self->runtime, &request, &batch, err));
        TRY(tally_batch(tally, batch, rivals > 0, err));
        TRY(report_progress(tally->job->observer, "evaluating", first + request.link_count,
                            split->size, err));
    }
    return PERCH_OK;
}

static void link_tally_free(link_tally *tally)
{
    ranking_free(&tally->outcomes);
    for (size_t sub = 0; sub < 2; sub++) {
        buffer_free(&tally->all_rows[sub]);
        buffer_free(&tally->batch_rows[sub]);
    }
}

perch_status evaluate_links(evaluation *job, bool is_final, metrics *out, perch_error *err)
{
    trainer *self = job->self;
    link_tally tally CLEANUP(link_tally_free) = {job, .outcomes = {&self->compute}};
    TRY(wants_all_rows(self, &tally.has_all_rows, err));
    for (size_t sub = 0; tally.has_all_rows && sub < output_type_count(self); sub++)
        TRY(find_all_rows(*job, sub, &tally.all_rows[sub], err));
    TRY(tally_split(&tally, 0, err));
    if (is_final || tally.has_all_rows)
        TRY(tally_split(&tally, RIVALS, err));
    TRY(group_add_totals(&self->ranks, &job->total, err));
    TRY(ranking_join(&tally.outcomes, &self->ranks, err));
    *out = (metrics){metrics_of(job->total).loss, NAN, ranking_auc(&tally.outcomes),
                     ranking_mrr(&tally.outcomes)};
    return PERCH_OK;
}
