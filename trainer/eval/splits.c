#include "trainer/eval/splits.h"

#include "base/bitset.h"
#include "base/dtype.h"
#include "base/mix.h"
#include "base/names.h"
#include "base/number.h"
#include "base/observer.h"
#include "trainer/model/pass.h"
#include "trainer/tasks/nodes.h"

#include <math.h>
#include <stdlib.h>

static double mean_of(double total, int64_t count)
{
    return count ? total / (double)count : NAN;
}

metrics metrics_of(loss_totals total)
{
    return (metrics){mean_of(total.loss, total.labelled),
                     mean_of((double)total.correct, total.labelled), NAN, NAN};
}

static int64_t member_of(const perch_array *split, int64_t index)
{
    int64_t id = 0;
    dtype_integer_at(split->dtype, split->data, (size_t)index, &id);
    return id;
}

/* Sets `split->nodes` to its nodes or links that are not among `roots`, whose `data` is NULL if all
 * are trained on. */
static perch_status find_untrained(held_out *split, const trainer *self, const char *type,
                                   const perch_array *roots, perch_error *err)
{
    perch_array ids;
    int64_t all;
    buffer is_root CLEANUP(buffer_free) = {0};
    TRY(perch_dataset_split(perch_runtime_dataset(self->runtime), type, split->name, &ids, err));
    TRY(perch_split_size(self->runtime, "all", &all, err));
    TRY(buffer_reserve(&is_root, bitset_words(all) * sizeof(uint64_t), "roots", err));
    TRY(buffer_reserve(&split->untrained, (size_t)ids.shape[0] * sizeof(int64_t), "a split", err));
    for (int64_t i = 0; roots->data && i < roots->shape[0]; i++)
        bitset_put(is_root.data, (size_t)member_of(roots, i), true);
    int64_t *kept = split->untrained.data;
    int64_t count = 0;
    for (int64_t i = 0; roots->data && i < ids.shape[0]; i++) {
        kept[count] = member_of(&ids, i);
        count += !bitset_has(is_root.data, (size_t)kept[count]);
    }
    split->nodes = (perch_array){kept, PERCH_I64, 1, {count}};
    return PERCH_OK;
}

static perch_status find_nodes(held_out *split, const trainer *self, const perch_observer *observer,
                               perch_error *err)
{
    perch_array roots;
    TRY(find_roots(self, &roots, err));
    TRY(find_untrained(split, self, root_kind(self)->name, &roots, err));
    const int64_t kept = split->nodes.shape[0];
    if (kept == 0)
        log_warning(observer, "the %s nodes are trained on, so there is no %s accuracy",
                    split->name, split->name);
    else if (kept < split->size)
        log_warning(observer, "%s of the %s nodes are trained on, so only the others are measured",
                    count_text(split->size - kept).text, split->name);
    split->size = kept;
    return PERCH_OK;
}

/* Another type's split of the same name is other links. */
static bool covers(const char *held, const char *type, const char *split)
{
    const char *name = without_type(held);
    return (name == held || (name == held + strlen(type) + 1 && starts_with(held, type))) &&
           (same_text(name, split) || same_text(name, "all"));
}

/* Whether the graph holds the split's links when the model scores them. */
static bool stays_in_graph(const trainer *self, const held_out *split)
{
    bool hidden = self->settings.job.hold_out_count < 0 || self->graph.timed_links;
    for (const char **held = self->settings.hold_out; *held; held++)
        hidden |= covers(*held, self->graph.links->name, split->name);
    return !hidden;
}

static perch_status are_trained_on(held_out *split, const trainer *self, bool *out,
                                   perch_error *err)
{
    const char *trained = without_type(self->settings.job.links);
    const char *type = self->graph.links->name;
    *out = same_text(trained, "all") || same_text(trained, split->name);
    perch_array roots;
    /* The splits that a job makes up are not the dataset's, and share no link. */
    if (*out || perch_dataset_split(perch_runtime_dataset(self->runtime), type, trained, &roots,
                                    NULL) != PERCH_OK)
        return PERCH_OK;
    TRY(find_untrained(split, self, type, &roots, err));
    *out = split->nodes.shape[0] < split->size;
    split->nodes = (perch_array){0};
    buffer_free(&split->untrained);
    return PERCH_OK;
}

static perch_status check_links(held_out *split, const trainer *self,
                                const perch_observer *observer, perch_error *err)
{
    bool trained_on;
    TRY(are_trained_on(split, self, &trained_on, err));
    if (!trained_on && !stays_in_graph(self, split))
        return PERCH_OK;
    log_warning(observer, "%s links are %s, so there is no %s AUC or MRR", split->name,
                trained_on ? "trained on" : "in the graph, since loader.hold_out lacks them",
                split->name);
    split->size = 0;
    return PERCH_OK;
}

perch_status held_out_find(held_out *out, const trainer *self, split_role role,
                           const perch_observer *observer, perch_error *err)
{
    *out = (held_out){role, role == VALID ? "valid" : "test", self->graph.root_type};
    const perch_status status = perch_split_size(self->runtime, out->name, &out->size, err);
    if (status != PERCH_OK && status != PERCH_EINVAL)
        return status;
    if (out->size > 0)
        return (self->graph.links ? check_links : find_nodes)(out, self, observer, err);
    log_warning(observer, "there is no %s split, so there is no %s %s", out->name, out->name,
                self->graph.links ? "AUC or MRR" : "accuracy");
    return PERCH_OK;
}

void held_out_free(held_out *split)
{
    buffer_free(&split->untrained);
    buffer_free(&split->repeats);
    for (size_t i = 0; i < split->needed_count; i++)
        buffer_free(&split->needed[i].ids);
    free(split->needed);
}

held_out all_nodes_of(const trainer *self, size_t type)
{
    const int64_t count = self->graph.types[type].count;
    return (held_out){HELD_OUT_SPLITS, "all", type, count, {NULL, PERCH_I64, 1, {count}}};
}

/* The key is not the job's: runs with different seeds are then judged on the same negatives, and no
 * run has trained on them. */
perch_sample_request fixed_request(const trainer *self, split_role role, int64_t batch)
{
    static const perch_device cpu = {PERCH_CPU};
    return (perch_sample_request){.size = sizeof(perch_sample_request),
                                  .key = {mix(0, FOR_EVALUATION), role, batch},
                                  .omit_tables = !carries_features(&self->graph),
                                  .device = &cpu};
}

perch_status infer_nodes(evaluation *job, batch_function take, perch_error *err)
{
    trainer *self = job->self;
    const held_out *split = job->split;
    for (int64_t first = 0; first < split->size; first += EVALUATED_ROOTS) {
        int64_t roots[EVALUATED_ROOTS];
        perch_sample_request request = fixed_request(self, split->role, first / EVALUATED_ROOTS);
        request.root_type = self->graph.types[split->type].name;
        request.roots = roots;
        request.root_count = MIN(EVALUATED_ROOTS, split->size - first);
        if (is_own_turn(&self->ranks, request.key.batch)) {
            for (int64_t i = 0; i < request.root_count; i++)
                roots[i] = node_at(&split->nodes, first + i);
            perch_batch *batch CLEANUP(release_batch) = NULL;
            TRY(perch_sample(self->runtime, &request, &batch, err));
            TRY(forward_pass(&(model_pass){self, batch, job->weights}, err));
            TRY(take(job, first, err));
        }
        TRY(report_progress(job->observer, "evaluating", first + request.root_count, split->size,
                            err));
    }
    return PERCH_OK;
}
