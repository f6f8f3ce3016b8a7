/* The course of a run: epochs, validation, early stopping, and the final test. */
#include "trainer/run/train.h"

#include "base/clock.h"
#include "base/observer.h"
#include "trainer/eval/evaluate.h"
#include "trainer/run/checkpoint.h"
#include "trainer/run/outputs.h"
#include "trainer/run/whole_graph.h"

#include <inttypes.h>
#include <math.h>

typedef struct run {
    trainer self;
    const perch_observer *observer;
    const perch_observer *log; /* NULL but on the first rank */
    checkpoint saved;          /* until the run has resumed from it */
    progress reached;
    perch_loader *loader;
    held_out splits[HELD_OUT_SPLITS];
    buffer classes; /* the predictions */
    int64_t edges;  /* trained on since this process started */
    int64_t roots;  /* or links */
    double seconds;
    int64_t layout_changes; /* in the last step on the whole graph */
} run;

static perch_status save(const run *state, perch_error *err)
{
    return state->self.settings.checkpoint ? checkpoint_save(&state->self, &state->reached, err)
                                           : PERCH_OK;
}

static perch_status resume(run *state, perch_error *err)
{
    progress *reached = &state->reached;
    const bool is_first_version = state->saved.is_first_version;
    TRY(checkpoint_restore(&state->saved, &state->self, reached, err));
    checkpoint_free(&state->saved);
    log_info(state->log, "resuming at epoch %" PRId64 ", batch %" PRId64, current_epoch(reached),
             reached->next_batch);
    return is_first_version
               ? migrate_run(&state->self, reached, &state->splits[VALID], state->observer, err)
               : PERCH_OK;
}

/* Whatever can be refused is refused before the first step. */
static perch_status prepare(run *state, perch_error *err)
{
    trainer *self = &state->self;
    const train_settings *settings = &self->settings;
    if (self->ranks.rank == 0)
        TRY(check_outputs(self, err));
    if (settings->checkpoint)
        TRY(checkpoint_read(&state->saved, self, err));
    TRY(trainer_build(self, state->observer, err));
    if (self->ranks.rank == 0 && settings->predictions)
        TRY(predictions_check(self, err));
    for (split_role role = VALID; role < HELD_OUT_SPLITS; role++)
        TRY(held_out_find(&state->splits[role], self, role, state->log, err));
    if (state->saved.header)
        return resume(state, err);
    if (settings->resume)
        log_info(state->log, "there is no %s yet, so training starts afresh", settings->checkpoint);
    return PERCH_OK;
}

static void count_batch(run *state, const perch_batch *batch)
{
    const graph_schema *graph = &state->self.graph;
    for (size_t r = 0; r < graph->relation_count; r++)
        state->edges += perch_batch_array(batch, graph->relations[r].name, "edge_index")->shape[1];
    state->roots += batch_root_count(&state->self, batch);
}

static perch_status step_on_batches(run *state, perch_error *err)
{
    perch_batch *batch CLEANUP(release_batch) = NULL;
    TRY(next_training_batch(&state->self, state->loader, state->reached.next_batch, &batch, err));
    if (batch)
        count_batch(state, batch);
    return trainer_step(&state->self, batch, &state->reached.so_far, err);
}

static perch_status count_layout_changes(const trainer *self, int64_t *out, perch_error *err)
{
    json_auto_t *report = NULL;
    TRY(whole_graph_report(self, &report, err));
    const json_t *count = json_object_get(report, "layout_changes");
    *out = json_integer_value(count);
    return count ? PERCH_OK : fail(err, PERCH_EFORMAT, "the graph's report lacks layout_changes");
}

static perch_status step_on_whole(run *state, perch_error *err)
{
    trainer *self = &state->self;
    int64_t before;
    TRY(count_layout_changes(self, &before, err));
    TRY(trainer_step(self, NULL, &state->reached.so_far, err));
    TRY(count_layout_changes(self, &state->layout_changes, err));
    state->layout_changes -= before;
    if (self->ranks.rank == 0) {
        state->edges += self->graph.edge_count;
        state->roots += self->task->roots;
    }
    return PERCH_OK;
}

static perch_status take_step(run *state, int64_t batches, perch_error *err)
{
    progress *reached = &state->reached;
    const double began = clock_seconds();
    TRY(state->loader ? step_on_batches(state, err) : step_on_whole(state, err));
    const double seconds = clock_seconds() - began;
    state->seconds += seconds;
    reached->seconds += seconds;
    reached->next_batch = MIN(reached->next_batch + state->self.ranks.count, batches);
    return PERCH_OK;
}

static perch_status train_epoch(run *state, perch_error *err)
{
    const int64_t batches = state->loader ? perch_loader_batches_per_epoch(state->loader) : 1;
    const int64_t every = state->self.settings.checkpoint_every;
    state->self.net.steps_per_epoch = (batches - 1) / state->self.ranks.count + 1;
    char task[32];
    snprintf(task, sizeof task, "epoch %" PRId64, current_epoch(&state->reached));
    while (state->reached.next_batch < batches) {
        const int64_t step = state->reached.next_batch / state->self.ranks.count;
        TRY(take_step(state, batches, err));
        if (every && (step + 1) % every == 0)
            TRY(save(state, err));
        TRY(report_progress(state->observer, task, state->reached.next_batch, batches, err));
    }
    if (state->reached.so_far.labelled == 0)
        return fail(err, PERCH_EINVAL, "none of the roots has a label in '%s'",
                    state->self.settings.labels);
    return PERCH_OK;
}

static void log_epoch(const run *state, double loss, metrics valid)
{
    const progress *reached = &state->reached;
    const int64_t epoch = current_epoch(reached) - 1;
    const char *mark = reached->best_epoch == epoch ? " *" : "";
    char validation[64] = "";
    if (!isnan(valid.mrr))
        snprintf(validation, sizeof validation, "  valid AUC %.4f  MRR %.4f%s", valid.auc,
                 valid.mrr, mark);
    else if (!isnan(main_metric(&state->self, valid)))
        snprintf(validation, sizeof validation, "  valid %s%.4f%s", isnan(valid.auc) ? "" : "AUC ",
                 main_metric(&state->self, valid), mark);
    log_info(state->log, "epoch %3" PRId64 "  %6.2f s  loss %.4f%s", epoch, reached->seconds, loss,
             validation);
}

static perch_status finish_epoch(run *state, perch_error *err)
{
    progress *reached = &state->reached;
    trainer *self = &state->self;
    metrics valid;
    TRY(evaluate(self, &state->splits[VALID], WEIGHTS, false, state->observer, &valid, err));
    const metrics trained = metrics_of(reached->so_far);
    json_t *epoch =
        json_pack("{so sf}", "loss", number_or_null(trained.loss), "seconds", reached->seconds);
    if (!self->graph.links)
        json_put(&epoch, "train_accuracy", number_or_null(trained.accuracy));
    json_push(&reached->epochs, epoch);
    TRY(validate_last_epoch(reached, self, valid, err));
    log_epoch(state, trained.loss, valid);
    *reached = (progress){.epochs = reached->epochs,
                          .best_epoch = reached->best_epoch,
                          .patient_since = reached->patient_since};
    return save(state, err);
}

static bool has_stalled(const run *state)
{
    const int64_t patience = state->self.settings.patience;
    return patience &&
           current_epoch(&state->reached) - 1 - state->reached.patient_since >= patience;
}

static perch_status train_epochs(run *state, perch_error *err)
{
    const progress *reached = &state->reached;
    TRY(open_training_batches(&state->self, current_epoch(reached), reached->next_batch,
                              &state->loader, err));
    while (current_epoch(reached) < state->self.settings.epochs && !has_stalled(state)) {
        TRY(train_epoch(state, err));
        TRY(finish_epoch(state, err));
    }
    return PERCH_OK;
}

/* The epochs may have left out the MRR. */
static perch_status complete_validation(run *state, perch_error *err)
{
    progress *reached = &state->reached;
    metrics valid = validation_of(reached, reached->best_epoch);
    if (isnan(valid.auc) || !isnan(valid.mrr))
        return PERCH_OK;
    TRY(evaluate(&state->self, &state->splits[VALID], BEST_WEIGHTS, true, state->observer, &valid,
                 err));
    return set_validation(reached, &state->self, reached->best_epoch, valid, err);
}

/* One pass serves both the test and the predictions, which need every node. */
static perch_status test_best(run *state, metrics *out, perch_error *err)
{
    trainer *self = &state->self;
    held_out *test = &state->splits[TEST];
    if (!self->settings.predictions)
        return evaluate(self, test, BEST_WEIGHTS, true, state->observer, out, err);
    TRY(predict_classes(self, test, state->observer, &state->classes, out, err));
    return self->ranks.rank == 0 ? predictions_write(self, state->classes.data, err) : PERCH_OK;
}

static json_t *report_on(const run *state, metrics test, json_t *ranks)
{
    const progress *reached = &state->reached;
    const trainer *self = &state->self;
    const double seconds = state->seconds > 0 ? state->seconds : INFINITY;
    json_t *report =
        json_pack("{ss ss ss ss sO}", "model", self->settings.model->name, "mode",
                  mode_names[self->settings.mode], "task", self->graph.links ? "links" : "nodes",
                  "evaluation", self->graph.exact ? "exact" : "sampled", "epochs", reached->epochs);
    put_metrics(&report, self, TEST, test);
    put_metrics(&report, self, VALID, validation_of(reached, reached->best_epoch));
    json_merge(&report,
               json_pack("{sI sb sf sf so so}", "best_epoch", (json_int_t)reached->best_epoch,
                         "stopped_early", current_epoch(reached) < self->settings.epochs,
                         "edges_per_second", (double)state->edges / seconds, "roots_per_second",
                         (double)state->roots / seconds, "predictions",
                         json_text(self->settings.predictions), "ranks", ranks));
    if (self->settings.mode == TENSOR)
        json_put(&report, "layout_changes_per_epoch", json_integer(state->layout_changes));
    return report;
}

static perch_status make_report(run *state, metrics test, json_t **report, perch_error *err)
{
    rank_group *ranks = &state->self.ranks;
    json_t *own;
    json_t *all;
    TRY(group_sum(ranks, &state->edges, 1, PERCH_I64, err));
    TRY(group_sum(ranks, &state->roots, 1, PERCH_I64, err));
    TRY(describe_own_rank(ranks, &own, err));
    json_t *graph = NULL;
    if (trains_whole(&state->self.settings)) {
        whole_graph_report(&state->self, &graph,
                           err); /* it can only run out of memory, as `own` shows */
        json_put(&own, "graph", graph);
    }
    TRY(group_gather_json(ranks, own, &all, err));
    *report = report_on(state, test, all);
    return *report ? PERCH_OK : fail_memory(err, "a report");
}

/* When a run is interrupted or loses a rank, its last whole step is sound, and worth keeping. */
static perch_status save_what_is_sound(const run *state, perch_status status, perch_error *err)
{
    const char *path = state->self.settings.checkpoint;
    if (!path || (status != PERCH_ECANCELLED && status != PERCH_EPEER))
        return status;
    const perch_error cause = status == PERCH_EPEER && err ? *err : (perch_error){0, "interrupted"};
    TRY(save(state, err));
    return fail(err, status, "%s; set train.resume=true to go on from %s", cause.message, path);
}

static perch_status run_to_the_end(run *state, json_t **report, perch_error *err)
{
    if (!state->reached.epochs)
        return fail_memory(err, "the epochs' history");
    state->log = first_ranks_observer(&state->self.ranks, state->observer);
    TRY(prepare(state, err));
    TRY(save_what_is_sound(state, train_epochs(state, err), err));
    TRY(complete_validation(state, err));
    metrics test;
    TRY(test_best(state, &test, err));
    return make_report(state, test, report, err);
}

perch_status train(perch_job *job, perch_dataset *dataset, const char *command,
                   const perch_observer *observer, json_t **report, perch_error *err)
{
    run state = {.observer = observer,
                 .reached = {.epochs = json_array(), .best_epoch = -1, .patient_since = -1}};
    perch_status status = trainer_open_job(&state.self, job, dataset, command, observer, err);
    if (status == PERCH_OK)
        status = run_to_the_end(&state, report, err);
    abandon_on_failure(state.self.runtime, status, err);
    perch_loader_close(state.loader);
    held_out_free(&state.splits[VALID]);
    held_out_free(&state.splits[TEST]);
    checkpoint_free(&state.saved);
    buffer_free(&state.classes);
    json_decref(state.reached.epochs);
    trainer_close(&state.self);
    return status;
}
