/* The course of a run: epochs, validation, early stopping, and the final test. */
#include "trainer/train.h"

#include "base/clock.h"
#include "base/observer.h"
#include "trainer/assess.h"
#include "trainer/checkpoint.h"
#include "trainer/migration.h"
#include "trainer/predictions.h"
#include "trainer/preflight.h"
#include "trainer/whole.h"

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

static perch_status save(const run *course, perch_error *err)
{
    return course->self.settings.checkpoint ? checkpoint_save(&course->self, &course->reached, err)
                                            : PERCH_OK;
}

static perch_status resume(run *course, perch_error *err)
{
    progress *reached = &course->reached;
    const bool is_first_version = course->saved.is_first_version;
    TRY(checkpoint_restore(&course->saved, &course->self, reached, err));
    checkpoint_free(&course->saved);
    log_info(course->log, "resuming at epoch %" PRId64 ", batch %" PRId64, current_epoch(reached),
             reached->next_batch);
    return is_first_version
               ? migrate_run(&course->self, reached, &course->splits[VALID], course->observer, err)
               : PERCH_OK;
}

/* Whatever can be refused is refused before the first step. */
static perch_status prepare(run *course, perch_error *err)
{
    trainer *self = &course->self;
    const train_settings *settings = &self->settings;
    if (self->peers.rank == 0)
        TRY(check_outputs(self, err));
    if (settings->checkpoint)
        TRY(checkpoint_read(&course->saved, self, err));
    TRY(trainer_build(self, course->observer, err));
    if (self->peers.rank == 0 && settings->predictions)
        TRY(predictions_check(self, err));
    for (split_role role = VALID; role < HELD_OUT_SPLITS; role++)
        TRY(held_out_find(&course->splits[role], self, role, course->log, err));
    if (course->saved.header)
        return resume(course, err);
    if (settings->resume)
        log_info(course->log, "there is no %s yet, so training starts afresh",
                 settings->checkpoint);
    return PERCH_OK;
}

static void count_batch(run *course, const perch_batch *batch)
{
    const graph_schema *graph = &course->self.graph;
    for (size_t r = 0; r < graph->relation_count; r++)
        course->edges += perch_batch_array(batch, graph->relations[r].name, "edge_index")->shape[1];
    course->roots += batch_root_count(&course->self, batch);
}

static perch_status step_on_batches(run *course, perch_error *err)
{
    perch_batch *batch;
    TRY(next_training_batch(&course->self, course->loader, course->reached.next_batch, &batch,
                            err));
    if (batch)
        count_batch(course, batch);
    const perch_status status = trainer_step(&course->self, batch, &course->reached.so_far, err);
    perch_batch_release(batch, NULL);
    return status;
}

static perch_status count_layout_changes(const trainer *self, int64_t *out, perch_error *err)
{
    json_t *report;
    TRY(whole_report(self, &report, err));
    *out = json_integer_at(report, "layout_changes");
    json_decref(report);
    return PERCH_OK;
}

static perch_status step_on_whole(run *course, perch_error *err)
{
    trainer *self = &course->self;
    int64_t before;
    TRY(count_layout_changes(self, &before, err));
    TRY(trainer_step(self, NULL, &course->reached.so_far, err));
    TRY(count_layout_changes(self, &course->layout_changes, err));
    course->layout_changes -= before;
    if (self->peers.rank == 0) {
        course->edges += self->graph.edge_count;
        course->roots += self->whole.roots;
    }
    return PERCH_OK;
}

static perch_status take_step(run *course, int64_t batches, perch_error *err)
{
    progress *reached = &course->reached;
    const double began = clock_seconds();
    TRY(course->loader ? step_on_batches(course, err) : step_on_whole(course, err));
    const double seconds = clock_seconds() - began;
    course->seconds += seconds;
    reached->seconds += seconds;
    reached->next_batch = MIN(reached->next_batch + course->self.peers.count, batches);
    return PERCH_OK;
}

static perch_status train_epoch(run *course, perch_error *err)
{
    const int64_t batches = course->loader ? perch_loader_batches_per_epoch(course->loader) : 1;
    const int64_t every = course->self.settings.checkpoint_every;
    course->self.steps_per_epoch = (batches - 1) / course->self.peers.count + 1;
    char task[32];
    snprintf(task, sizeof task, "epoch %" PRId64, current_epoch(&course->reached));
    while (course->reached.next_batch < batches) {
        const int64_t step = course->reached.next_batch / course->self.peers.count;
        TRY(take_step(course, batches, err));
        if (every && (step + 1) % every == 0)
            TRY(save(course, err));
        TRY(report_progress(course->observer, task, course->reached.next_batch, batches, err));
    }
    if (course->reached.so_far.labelled == 0)
        return fail(err, PERCH_EINVAL, "none of the roots has a label in '%s'",
                    course->self.settings.labels);
    return PERCH_OK;
}

static void log_epoch(const run *course, double loss, figures valid)
{
    const progress *reached = &course->reached;
    const int64_t epoch = current_epoch(reached) - 1;
    const char *mark = reached->best_epoch == epoch ? " *" : "";
    char validation[64] = "";
    if (!isnan(valid.mrr))
        snprintf(validation, sizeof validation, "  valid AUC %.4f  MRR %.4f%s", valid.auc,
                 valid.mrr, mark);
    else if (!isnan(merit_of(&course->self, valid)))
        snprintf(validation, sizeof validation, "  valid %s%.4f%s", isnan(valid.auc) ? "" : "AUC ",
                 merit_of(&course->self, valid), mark);
    log_info(course->log, "epoch %3" PRId64 "  %6.2f s  loss %.4f%s", epoch, reached->seconds, loss,
             validation);
}

static perch_status finish_epoch(run *course, perch_error *err)
{
    progress *reached = &course->reached;
    trainer *self = &course->self;
    figures valid;
    TRY(assess(self, &course->splits[VALID], WEIGHTS, false, course->observer, &valid, err));
    const figures trained = figures_of(reached->so_far);
    json_t *epoch =
        json_pack("{so sf}", "loss", number_or_null(trained.loss), "seconds", reached->seconds);
    if (!self->graph.links)
        json_put(&epoch, "train_accuracy", number_or_null(trained.accuracy));
    json_push(&reached->epochs, epoch);
    TRY(judge_last_epoch(reached, self, valid, err));
    log_epoch(course, trained.loss, valid);
    *reached = (progress){.epochs = reached->epochs,
                          .best_epoch = reached->best_epoch,
                          .patient_since = reached->patient_since};
    return save(course, err);
}

static bool has_stalled(const run *course)
{
    const int64_t patience = course->self.settings.patience;
    return patience &&
           current_epoch(&course->reached) - 1 - course->reached.patient_since >= patience;
}

static perch_status train_epochs(run *course, perch_error *err)
{
    const progress *reached = &course->reached;
    TRY(open_training_batches(&course->self, current_epoch(reached), reached->next_batch,
                              &course->loader, err));
    while (current_epoch(reached) < course->self.settings.epochs && !has_stalled(course)) {
        TRY(train_epoch(course, err));
        TRY(finish_epoch(course, err));
    }
    return PERCH_OK;
}

/* The epochs may have left out the MRR. */
static perch_status complete_validation(run *course, perch_error *err)
{
    progress *reached = &course->reached;
    figures valid = validation_of(reached, reached->best_epoch);
    if (isnan(valid.auc) || !isnan(valid.mrr))
        return PERCH_OK;
    TRY(assess(&course->self, &course->splits[VALID], BEST_WEIGHTS, true, course->observer, &valid,
               err));
    return set_validation(reached, &course->self, reached->best_epoch, valid, err);
}

/* One pass serves both the test and the predictions, which need every node. */
static perch_status test_best(run *course, figures *out, perch_error *err)
{
    trainer *self = &course->self;
    held_out *test = &course->splits[TEST];
    if (!self->settings.predictions)
        return assess(self, test, BEST_WEIGHTS, true, course->observer, out, err);
    TRY(predict_classes(self, test, course->observer, &course->classes, out, err));
    return self->peers.rank == 0 ? predictions_write(self, course->classes.data, err) : PERCH_OK;
}

static json_t *report_on(const run *course, figures test, json_t *ranks)
{
    const progress *reached = &course->reached;
    const trainer *self = &course->self;
    const double seconds = course->seconds > 0 ? course->seconds : INFINITY;
    json_t *report =
        json_pack("{ss ss ss ss sO}", "model", model_names[self->settings.model], "mode",
                  mode_names[self->settings.mode], "task", self->graph.links ? "links" : "nodes",
                  "evaluation", self->graph.exact ? "exact" : "sampled", "epochs", reached->epochs);
    put_figures(&report, self, TEST, test);
    put_figures(&report, self, VALID, validation_of(reached, reached->best_epoch));
    json_merge(&report,
               json_pack("{sI sb sf sf so so}", "best_epoch", (json_int_t)reached->best_epoch,
                         "stopped_early", current_epoch(reached) < self->settings.epochs,
                         "edges_per_second", (double)course->edges / seconds, "roots_per_second",
                         (double)course->roots / seconds, "predictions",
                         json_text(self->settings.predictions), "ranks", ranks));
    if (self->settings.mode == TENSOR)
        json_put(&report, "layout_changes_per_epoch", json_integer(course->layout_changes));
    return report;
}

static perch_status make_report(run *course, figures test, json_t **report, perch_error *err)
{
    peer_set *peers = &course->self.peers;
    json_t *own;
    json_t *ranks;
    TRY(peers_reduce(peers, &course->edges, 1, PERCH_I64, PERCH_COMBINE_SUM, err));
    TRY(peers_reduce(peers, &course->roots, 1, PERCH_I64, PERCH_COMBINE_SUM, err));
    TRY(peers_describe_rank(peers, &own, err));
    json_t *graph = NULL;
    if (trains_whole(&course->self.settings)) {
        whole_report(&course->self, &graph,
                     err); /* it can only run out of memory, as `own` shows */
        json_put(&own, "graph", graph);
    }
    TRY(peers_gather_json(peers, own, &ranks, err));
    *report = report_on(course, test, ranks);
    return *report ? PERCH_OK : fail_memory(err, "a report");
}

/* When a run is interrupted or loses a rank, its last whole step is sound, and worth keeping. */
static perch_status save_what_is_sound(const run *course, perch_status status, perch_error *err)
{
    const char *path = course->self.settings.checkpoint;
    if (!path || (status != PERCH_ECANCELLED && status != PERCH_EPEER))
        return status;
    const perch_error cause = status == PERCH_EPEER && err ? *err : (perch_error){0, "interrupted"};
    TRY(save(course, err));
    return fail(err, status, "%s; set train.resume=true to go on from %s", cause.message, path);
}

static perch_status run_course(run *course, json_t **report, perch_error *err)
{
    if (!course->reached.epochs)
        return fail_memory(err, "the epochs' history");
    course->log = first_ranks_observer(&course->self.peers, course->observer);
    TRY(prepare(course, err));
    TRY(save_what_is_sound(course, train_epochs(course, err), err));
    TRY(complete_validation(course, err));
    figures test;
    TRY(test_best(course, &test, err));
    return make_report(course, test, report, err);
}

perch_status train(perch_job *job, perch_dataset *dataset, const char *command,
                   const perch_observer *observer, json_t **report, perch_error *err)
{
    run course = {.observer = observer,
                  .reached = {.epochs = json_array(), .best_epoch = -1, .patient_since = -1}};
    perch_status status = trainer_study(&course.self, job, dataset, command, observer, err);
    if (status == PERCH_OK)
        status = run_course(&course, report, err);
    abandon_on_failure(course.self.runtime, status, err);
    perch_loader_close(course.loader);
    held_out_free(&course.splits[VALID]);
    held_out_free(&course.splits[TEST]);
    checkpoint_free(&course.saved);
    buffer_free(&course.classes);
    json_decref(course.reached.epochs);
    trainer_close(&course.self);
    return status;
}
