/* Setting a trainer up. */
#include "trainer/run/trainer.h"

#include "base/observer.h"
#include "trainer/model/pass.h"
#include "trainer/run/tables.h"
#include "trainer/run/whole_graph.h"
#include "trainer/run/whole_job.h"
#include "trainer/tasks/nodes.h"

#include <inttypes.h>
#include <string.h>

static perch_status check_depth(const train_settings *settings, perch_error *err)
{
    if (settings->job.hops == 0)
        return fail(err, PERCH_EINVAL, "training needs at least one hop in loader.fanout");
    if (settings->layers != settings->job.hops)
        return fail(err, PERCH_EINVAL,
                    "%s: train.layers is %" PRId64
                    ", but loader.fanout has %d hops; each layer takes one",
                    place_of(settings, &settings->layers), settings->layers, settings->job.hops);
    return PERCH_OK;
}

static perch_status adapt_link_task(const train_settings *settings, perch_job *job,
                                    perch_error *err)
{
    if (place_of(settings, &settings->labels))
        return fail(err, PERCH_EINVAL,
                    "%s: train.labels is for classifying nodes, and loader.links predicts links",
                    place_of(settings, &settings->labels));
    if (settings->predictions)
        return fail(err, PERCH_EINVAL,
                    "train.predictions writes nodes' classes, and loader.links predicts links");
    if (settings->job.link_labels)
        return fail(err, PERCH_EUNSUPPORTED,
                    "the trainer predicts whether links exist, so it has no use for "
                    "loader.link_labels");
    if (settings->job.negatives == 0)
        return fail(err, PERCH_EINVAL,
                    "predicting links needs negatives to tell them from, and loader.negatives is "
                    "0; leave it out for 1 per link");
    return settings->job.negatives > 0 ? PERCH_OK
                                       : perch_job_set(job, "loader.negatives", "1", err);
}

static perch_status read_dataset(trainer *self, perch_job *job, const perch_dataset *dataset,
                                 const char *command, perch_error *err)
{
    train_settings *settings = &self->settings;
    perch_dataset_info about = {sizeof about};
    TRY(perch_dataset_get_info(dataset, &about, err));
    TRY(schema_read_types(&self->graph, &settings->pool, dataset, about, err));
    if (has_self_loops(settings) && (self->graph.type_count > 1 || self->graph.relation_count > 1))
        return fail(err, PERCH_EUNSUPPORTED,
                    "%s %s needs one node type and one edge type, and the dataset has %zu and %zu; "
                    "plain sage has weights for each",
                    settings->decoupled ? "decoupled" : "train.model", settings->model->name,
                    self->graph.type_count, self->graph.relation_count);
    json_put(&settings->identity, "dataset",
             about.path ? json_sprintf("%016" PRIx64, about.fingerprint) : json_string(""));
    return choose_tables(self, job, dataset, about.parts > 1, command, err);
}

static void close_dataset(perch_dataset **dataset)
{
    perch_dataset_close(*dataset);
}

static perch_status open_runtime(trainer *self, perch_job *job, perch_dataset *dataset,
                                 const char *command, const perch_observer *observer,
                                 perch_error *err)
{
    perch_dataset *own CLEANUP(close_dataset) = NULL;
    if (!dataset)
        TRY(perch_job_open_dataset(job, &own, err));
    dataset = dataset ? dataset : own;
    TRY(read_dataset(self, job, dataset, command, err));
    if (!self->settings.job.needs_gpu)
        TRY(perch_job_set(job, "device", "cpu", err));
    TRY(perch_open(job, dataset, observer, &self->runtime, err));
    self->ranks = rank_group_of(self->runtime);
    if (self->settings.mode == FULL && self->ranks.count > 1)
        return fail(err, PERCH_EINVAL,
                    "train.mode full is for one process; with %d ranks, choose sar or tensor",
                    self->ranks.count);
    if (!trains_whole(&self->settings))
        json_put(&self->settings.identity, "number of ranks", json_integer(self->ranks.count));
    return self->settings.identity ? PERCH_OK : fail_memory(err, "the trainer's settings");
}

static perch_status make_states(trainer *self, perch_error *err)
{
    arena *pool = &self->net.pool;
    self->hidden = arena_alloc(pool, self->graph.type_count, sizeof *self->hidden);
    for (int64_t i = 0; i < self->net.layer_count; i++) {
        const model_layer *layer = &self->net.layers[i];
        sublayer *states = self->layers[i] = arena_alloc(pool, layer->count, sizeof *states);
        if (!states || !self->hidden)
            return fail_memory(err, "the model");
        for (size_t s = 0; s < layer->count; s++) {
            const sublayer_shape *shape = &layer->shapes[s];
            states[s] = (sublayer){shape, arena_alloc(pool, shape->term_count, sizeof(term_state))};
            if (!states[s].terms)
                return fail_memory(err, "the model");
        }
    }
    return PERCH_OK;
}

perch_status trainer_shape_model(trainer *self, const perch_observer *observer, perch_error *err)
{
    int64_t outputs = self->settings.hidden;
    if (!self->graph.links)
        TRY(read_labels(self, &outputs, err));
    TRY(inputs_choose(self, first_ranks_observer(&self->ranks, observer), err));
    TRY(model_init(&self->net, &self->compute, &self->settings, &self->graph, outputs, err));
    return make_states(self, err);
}

static perch_status adapt_job(train_settings *settings, perch_job *job, perch_error *err)
{
    TRY(check_depth(settings, err));
    if (trains_whole(settings))
        return adapt_whole_job(settings, job, err);
    return settings->job.links ? adapt_link_task(settings, job, err) : PERCH_OK;
}

static void log_device(const train_settings *settings, const perch_observer *observer)
{
    if (settings->unused_keys)
        log_warning(observer, "train.mode %s makes no batches, so it has no use for %s",
                    mode_names[settings->mode], settings->unused_keys);
    if (trains_whole(settings) && settings->job.needs_gpu)
        log_info(observer, "the trainer aggregates on the GPU, and computes the rest on the CPU");
    else if (trains_whole(settings))
        log_info(observer, "the trainer computes on the CPU");
    else if (settings->job.needs_gpu)
        log_warning(observer, "the trainer computes on the CPU: it copies each subgraph back from "
                              "the GPU, and reads features on the host");
    else
        log_info(observer, "the trainer computes on the CPU, so its batches are made there");
}

perch_status trainer_open_job(trainer *out, perch_job *job, perch_dataset *dataset,
                              const char *command, const perch_observer *observer, perch_error *err)
{
    memset(out, 0, sizeof *out);
    TRY(train_settings_read(job, &out->settings, err));
    if (!(out->task = arena_alloc(&out->settings.pool, 1, sizeof *out->task)))
        return fail_memory(err, "the task");
    TRY(adapt_job(&out->settings, job, err));
    TRY(open_runtime(out, job, dataset, command, observer, err));
    perch_runtime_info opened = {sizeof opened};
    TRY(perch_runtime_get_info(out->runtime, &opened, err));
    TRY(schema_read_sampling(&out->graph, &out->settings, &opened, err));
    TRY(cpu_operations.open(&out->compute, out->runtime, opened.threads, err));
    log_device(&out->settings, first_ranks_observer(&out->ranks, observer));
    return PERCH_OK;
}

perch_status trainer_build(trainer *self, const perch_observer *observer, perch_error *err)
{
    TRY(trainer_shape_model(self, observer, err));
    TRY(whole_graph_open(self, err));
    return inputs_make(self, err);
}

perch_status trainer_open(trainer *out, perch_job *job, perch_dataset *dataset, const char *command,
                          const perch_observer *observer, perch_error *err)
{
    TRY(trainer_open_job(out, job, dataset, command, observer, err));
    return trainer_build(out, observer, err);
}

static void task_free(task_state *task)
{
    buffer_free(&task->classes);
    buffer_free(&task->labels);
    buffer_free(&task->root_repeats);
    buffer_free(&task->link_gradients[0]);
    buffer_free(&task->link_gradients[1]);
}

void trainer_close(trainer *self)
{
    for (int64_t layer = 0; layer < MAX_LAYERS; layer++)
        release_layer(self, layer);
    release_inputs(self);
    if (self->compute.ops)
        self->compute.ops->close(&self->compute);
    if (self->task)
        task_free(self->task);
    perch_graph_close(self->whole);
    buffer_free(&self->tile_gradients);
    for (size_t type = 0; self->types && type < self->graph.type_count; type++)
        buffer_free(&self->types[type].derived_rows);
    model_free(&self->net);
    perch_close(self->runtime);
    train_settings_free(&self->settings);
}
