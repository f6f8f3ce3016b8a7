#include "trainer/assess_links.h"

#include "base/observer.h"
#include "trainer/passes.h"
#include "trainer/ranking.h"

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
    buffer all_rows[2];   /* by part of the last layer, and then by node */
    buffer batch_rows[2]; /* those of a batch's nodes */
    score total;
    ranking ranks;
} link_tally;

static size_t type_of_part(const trainer *self, size_t part)
{
    return self->net.layers[self->net.layer_count - 1].parts[part].type;
}

/* Without times, a node has one row for all links and rivals. Working out every node's is then
 * cheap beside an epoch, unless the links are few among many nodes. */
static perch_status wants_all_rows(const trainer *self, bool *out, perch_error *err)
{
    int64_t links;
    int64_t nodes = 0;
    TRY(perch_split_size(self->runtime, "all", &links, err));
    for (size_t part = 0; part < output_part_count(self); part++)
        nodes += self->graph.types[type_of_part(self, part)].count;
    *out = !self->graph.timed && nodes <= ROOTS_PER_LINK * links;
    return PERCH_OK;
}

typedef struct row_store {
    size_t part;
    buffer *rows;
} row_store;

static perch_status store_rows(trainer *self, int64_t first, void *context, perch_error *err)
{
    const row_store *store = context;
    const part_state *made = &output_parts(self)[store->part];
    TRY(normalise_outputs(self, err));
    memcpy(rows_at(store->rows, first, self->net.outputs), made->out.data,
           (size_t)(made->rows * self->net.outputs) * sizeof(float));
    return PERCH_OK;
}

/* A row is zeros on every rank but one, so a sum joins them. */
static perch_status find_all_rows(link_tally *tally, size_t part, perch_error *err)
{
    trainer *self = tally->self;
    const size_t type = type_of_part(self, part);
    const node_batches job = {HELD_OUT_SPLITS, type, NULL, self->graph.types[type].count,
                              tally->weights};
    buffer *rows = &tally->all_rows[part];
    TRY(reserve_rows(rows, job.count, self->net.outputs, err));
    TRY(infer_nodes(self, job, store_rows, &(row_store){part, rows}, tally->observer, err));
    return peers_reduce(&self->peers, rows->data, (size_t)(job.count * self->net.outputs),
                        PERCH_F32, PERCH_COMBINE_SUM, err);
}

static perch_status look_up_pairs(link_tally *tally, const perch_batch *batch, link_batch *out,
                                  perch_error *err)
{
    const trainer *self = tally->self;
    *out = read_pairs(self, batch);
    for (size_t part = 0; part < output_part_count(self); part++) {
        const node_kind *type = &self->graph.types[type_of_part(self, part)];
        const int64_t *nodes = global_ids(batch, type);
        const int64_t count = nodes_before(batch, type, 0);
        TRY(reserve_rows(&tally->batch_rows[part], count, out->width, err));
        for (int64_t i = 0; i < count; i++)
            memcpy(rows_at(&tally->batch_rows[part], i, out->width),
                   rows_at(&tally->all_rows[part], nodes[i], out->width),
                   (size_t)out->width * sizeof(float));
    }
    for (size_t end = 0; end < 2; end++)
        out->rows[end] = tally->batch_rows[out->parts[end]].data;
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
        TRY(forward_pass(&(scene){self, batch, tally->weights}, err));
        TRY(links_of(self, batch, &pairs, err));
    }
    if (of_rivals)
        return ranking_add_rivals(&tally->ranks, &pairs,
                                  global_ids(batch, &self->graph.types[self->graph.links->to]),
                                  err);
    link_loss(&pairs, NULL, &tally->total);
    return ranking_add(&tally->ranks, &pairs, err);
}

/* Links that would share the nodes of a subgraph are kept apart. */
static int64_t links_per_batch(const link_tally *tally, int64_t rivals)
{
    const trainer *self = tally->self;
    if (!tally->has_all_rows && !self->graph.disjoint)
        return 1;
    const double roots = 2 + (rivals ? (double)rivals : 2 * self->settings.negatives);
    return (int64_t)ceil(EVALUATED_ROOTS / roots);
}

/* With `rivals` 0, against the job's own negatives. */
static perch_status tally_split(link_tally *tally, int64_t rivals, perch_error *err)
{
    static const int32_t no_hops[1];
    trainer *self = tally->self;
    const held_out *split = tally->split;
    const int64_t step = links_per_batch(tally, rivals);
    for (int64_t first = self->peers.rank * step; first < split->size;
         first += self->peers.count * step) {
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
    for (size_t part = 0; tally->has_all_rows && part < output_part_count(self); part++)
        TRY(find_all_rows(tally, part, err));
    TRY(tally_split(tally, 0, err));
    if (is_final || tally->has_all_rows)
        TRY(tally_split(tally, RIVALS, err));
    TRY(score_over_ranks(self, &tally->total, err));
    return ranking_unite(&tally->ranks, &self->peers, err);
}

perch_status assess_links(trainer *self, const held_out *split, model_array weights, bool is_final,
                          const perch_observer *observer, figures *out, perch_error *err)
{
    link_tally tally = {self, split, weights, observer};
    const perch_status status = tally_links(&tally, is_final, err);
    *out = (figures){figures_of(tally.total).loss, NAN, ranking_auc(&tally.ranks),
                     ranking_mrr(&tally.ranks)};
    ranking_free(&tally.ranks);
    for (size_t part = 0; part < 2; part++) {
        buffer_free(&tally.all_rows[part]);
        buffer_free(&tally.batch_rows[part]);
    }
    return status;
}
