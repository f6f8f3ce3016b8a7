#include "trainer/run/whole_job.h"

#include "base/names.h"

static bool changes_the_task(const char *key)
{
    return same_text(key, "loader.links") || same_text(key, "loader.time") ||
           same_text(key, "loader.weight") || same_text(key, "loader.subgraph");
}

static bool is_for_batches(const char *key)
{
    return (starts_with(key, "loader.") && !chooses_the_graph(key)) || starts_with(key, "policy") ||
           same_text(key, "cluster.roots");
}

static perch_status clear_batch_keys(train_settings *settings, perch_job *job, json_t *given,
                                     const json_t *defaults, perch_error *err)
{
    const char *key;
    json_t *value;
    json_object_foreach(given, key, value)
    {
        if (!is_for_batches(key) || json_equal(value, json_object_get(defaults, key)))
            continue;
        if (changes_the_task(key))
            return fail(err, PERCH_EUNSUPPORTED,
                        "train.mode %s classifies nodes by all of their edges, so it cannot honour "
                        "%s; that needs train.mode minibatch",
                        mode_names[settings->mode], key);
        const char *others = settings->unused_keys;
        const bool gives_layers =
            same_text(key, "loader.fanout") && !place_of(settings, &settings->layers);
        settings->unused_keys =
            arena_printf(&settings->pool, "%s%s%s%s", others ? others : "", others ? ", " : "", key,
                         gives_layers ? " (but for its length)" : "");
        if (!settings->unused_keys)
            return fail_memory(err, "a message");
        TRY(perch_job_set(job, key, "null", err));
    }
    return PERCH_OK;
}

perch_status keep_nothing_for_batches(perch_job *job, int64_t hops, perch_error *err)
{
    char fanout[2 * MAX_LAYERS + 2] = "[";
    for (int64_t hop = 0; hop < hops; hop++) {
        fanout[2 * hop + 1] = '1';
        fanout[2 * hop + 2] = hop + 1 < hops ? ',' : ']';
    }
    TRY(perch_job_set(job, "loader.fanout", fanout, err));
    TRY(perch_job_set(job, "loader.batch_size", "1", err));
    return perch_job_set(job, "policy", "file", err);
}

perch_status check_whole_device(const train_settings *settings, perch_error *err)
{
    if (settings->mode == SAR && settings->job.needs_gpu)
        return fail(err, PERCH_EUNSUPPORTED,
                    "train.mode sar aggregates on the CPU; for device cuda, choose tensor or full");
    return PERCH_OK;
}

perch_graph_options whole_graph_options(const train_settings *settings, train_mode mode,
                                        const perch_runtime *runtime)
{
    static const perch_division divisions[] = {[MINIBATCH] = PERCH_BY_NODES,
                                               [FULL] = PERCH_WHOLE,
                                               [SAR] = PERCH_BY_NODES,
                                               [TENSOR] = PERCH_BY_COLUMNS};
    const bool on_gpu = settings->job.needs_gpu && divisions[mode] != PERCH_BY_NODES;
    return (perch_graph_options){
        .size = sizeof(perch_graph_options),
        .division = divisions[mode],
        .self_loops = has_self_loops(settings),
        .prefetch = divisions[mode] == PERCH_BY_NODES ? (int32_t)settings->prefetch : 0,
        .device = on_gpu ? perch_runtime_device_at(runtime, 0) : NULL};
}

perch_status adapt_whole_job(train_settings *settings, perch_job *job, perch_error *err)
{
    TRY(check_whole_device(settings, err));
    json_auto_t *given = NULL;
    json_auto_t *defaults = NULL;
    TRY(describe_job(job, &given, err));
    TRY(describe_defaults(&defaults, err));
    TRY(clear_batch_keys(settings, job, given, defaults, err));
    return keep_nothing_for_batches(job, settings->layers, err);
}
