/* The public face of jobs. */
#include "runtime/job/job.h"

#include "base/file.h"
#include "base/names.h"
#include "base/options.h"
#include "base/plain_locale.h"
#include "runtime/job/keys.h"

#include <math.h>
#include <stdlib.h>

perch_status perch_job_create(perch_job **out, perch_error *err)
{
    REQUIRE(out, err);
    perch_job *job = calloc(1, sizeof *job);
    if (!job)
        return fail_memory(err, "a job");
    atomic_init(&job->holders, 1);
    job->settings = default_settings;
    *out = job;
    return PERCH_OK;
}

perch_job *job_retain(const perch_job *job)
{
    perch_job *shared = (perch_job *)job; /* the count is no part of the job's value */
    atomic_fetch_add(&shared->holders, 1);
    return shared;
}

void perch_job_free(perch_job *job)
{
    if (!job || atomic_fetch_sub(&job->holders, 1) > 1)
        return;
    arena_free(&job->pool);
    free(job);
}

bool declares_profile(const doc_node *root)
{
    const doc_node *format = doc_find(root, "format");
    return format && format->text && same_text(format->text, PROFILE_FORMAT);
}

/* "loader.seed: 1" beside "loader: {seed: 2}" is one key given twice. */
static perch_status check_given_once(const doc_node *root, const doc_node *entry, perch_error *err)
{
    for (const doc_node *section = root->items; section < root->items + root->count; section++) {
        const char *key = key_within(entry->key, section->key);
        const doc_node *other = key ? doc_find(section, key) : NULL;
        if (other)
            return fail(err, PERCH_EFORMAT, "%s: the key '%s' is also given at %s", entry->place,
                        entry->key, other->place);
    }
    return PERCH_OK;
}

static perch_status assign_file(const assignment *target, const char *path, perch_error *err)
{
    if (ends_with(path, ".npz") || ends_with(path, ".npy"))
        return fail(err, PERCH_EFORMAT,
                    "%s is neither a job nor a dataset; `perch import` makes a dataset of it",
                    path);
    doc_node root;
    TRY(document_read(target->pool, path, &root, err));
    if (root.kind == DOC_NULL)
        return PERCH_OK;
    if (root.kind != DOC_MAP)
        return fail(err, PERCH_EFORMAT, "%s: a job is a map of keys, such as 'dataset: cora'",
                    root.place);
    if (declares_profile(&root)) {
        target->settings->dataset = (placed_text){path, NULL};
        return PERCH_OK;
    }
    if (doc_find(&root, "format"))
        return fail(err, PERCH_EFORMAT, "%s is not a job; for a dataset, give its folder", path);
    for (size_t i = 0; i < root.count; i++) {
        TRY(check_given_once(&root, &root.items[i], err));
        TRY(assign_key(target, root.items[i].key, &root.items[i], err));
    }
    return PERCH_OK;
}

perch_status perch_job_read(perch_job *job, const char *path, perch_error *err)
{
    USE_PLAIN_LOCALE();
    REQUIRE(job, err);
    REQUIRE(path, err);
    job_settings settings = job->settings;
    const assignment target = {&job->pool, &settings, path_folder(&job->pool, path)};
    const char *own_path = arena_text(&job->pool, path);
    if (!target.folder || !own_path)
        return fail_memory(err, "a path");
    if (path_is_folder(path))
        settings.dataset = (placed_text){own_path, NULL};
    else
        TRY(assign_file(&target, own_path, err));
    job->settings = settings;
    return PERCH_OK;
}

perch_status perch_job_set(perch_job *job, const char *key, const char *value, perch_error *err)
{
    USE_PLAIN_LOCALE();
    REQUIRE(job, err);
    REQUIRE(key, err);
    REQUIRE(value, err);
    job_settings settings = job->settings;
    const assignment target = {&job->pool, &settings, "."};
    const char *own_key = arena_text(&job->pool, key);
    const char *place = arena_printf(&job->pool, "setting %s=%.100s", key, value);
    if (!own_key || !place)
        return fail_memory(err, "a setting");
    doc_node parsed;
    TRY(document_parse(&job->pool, value, place, false, &parsed, err));
    TRY(assign_key(&target, own_key, &parsed, err));
    job->settings = settings;
    return PERCH_OK;
}

perch_status perch_job_open_dataset(const perch_job *job, perch_dataset **out, perch_error *err)
{
    REQUIRE(job, err);
    const placed_text path = job->settings.dataset;
    if (!path.text)
        return fail(err, PERCH_EINVAL, "the job names no dataset; add 'dataset: FOLDER'");
    const perch_status status = perch_dataset_open(path.text, out, err);
    if (path.place)
        error_prefix(err, status, "%s", path.place);
    return status;
}

bool perch_job_train_setting(const perch_job *job, size_t index, perch_setting *out)
{
    if (!job || !out || index >= job->settings.train.count)
        return false;
    const open_setting *item = &job->settings.train.items[index];
    *out = (perch_setting){item->key, item->flow, item->value.place, item->folder};
    return true;
}

perch_status perch_job_describe(const perch_job *job, char **json, perch_error *err)
{
    REQUIRE(job, err);
    REQUIRE(json, err);
    return json_finish(describe_settings(&job->settings), json, err);
}

perch_status group_copy(perch_group *out, const perch_group *group, perch_error *err)
{
    TRY(OPTIONS_COPY(out, group, err));
    if (group && (out->rank < 0 || out->rank >= out->ranks))
        return fail(err, PERCH_EINVAL, "there is no rank %d among %d; they count from 0", out->rank,
                    out->ranks);
    if (group && (!out->all_gather || !out->all_reduce))
        return fail(err, PERCH_EINVAL, "a group needs both all_gather and all_reduce");
    return PERCH_OK;
}

perch_status job_complete(job_settings *job, perch_error *err)
{
    if (job->negatives < 0 && job->negative_mode == NEGATIVES_TRIPLET)
        job->negatives = 1;
    TRY(check_keys_apply(job, err));
    if (job->time.text && !job->disjoint && is_given(job, "loader.disjoint"))
        return fail(err, PERCH_EINVAL,
                    "loader.disjoint cannot be false with loader.time: each root has its own time");
    if (job->weight.text && job->time_strategy == TIME_LAST && !job->replace)
        return fail(err, PERCH_EINVAL,
                    "loader.weight would have no effect: time_strategy: last takes all of the "
                    "latest edges, unless loader.replace is set");
    if (!job->links.text)
        return PERCH_OK;
    if (job->roots.text || job->root_time.text)
        return fail(err, PERCH_EINVAL, "%s is for roots that are nodes, but loader.links is set",
                    job->roots.text ? "loader.roots" : "loader.root_time");
    if (job->negative_mode == NEGATIVES_TRIPLET &&
        (job->negatives < 1 || job->negatives != floor(job->negatives) || job->link_labels.text))
        return fail(err, PERCH_EINVAL,
                    "triplets need a whole number of loader.negatives, from 1, and have no labels");
    if (job->strict_negatives && job->negatives <= 0)
        return fail(err, PERCH_EINVAL, "loader.strict_negatives is set, but not loader.negatives");
    return PERCH_OK;
}
