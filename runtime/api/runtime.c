/* Opening a runtime, and asking about it. */
#include "base/options.h"
#include "base/plain_locale.h"
#include "runtime/session/session.h"

#include <unistd.h>

perch_status perch_open(const perch_job *job, perch_dataset *dataset,
                        const perch_observer *observer, perch_runtime **out, perch_error *err)
{
    USE_PLAIN_LOCALE();
    REQUIRE(job, err);
    REQUIRE(out, err);
    perch_observer watcher;
    TRY(OPTIONS_COPY(&watcher, observer, err));
    if (job->settings.group.ranks && job->settings.group_owner != getpid())
        return fail(err, PERCH_EFORKED,
                    "this job's group was set before fork(), and a child is not one of its ranks");
    return session_open(&(session_request){job, dataset, .to_run = true, .observer = &watcher}, out,
                        err);
}

void perch_close(perch_runtime *runtime)
{
    session_release(runtime);
}

const perch_device *perch_runtime_device_at(const perch_runtime *runtime, size_t index)
{
    static const perch_device cpu = {PERCH_CPU, 0};
    if (runtime && index < runtime->fed_count)
        return &runtime->fed[index]->id;
    return runtime && index == 0 ? &cpu : NULL;
}

const perch_dataset *perch_runtime_dataset(const perch_runtime *runtime)
{
    return runtime ? runtime->data.handle : NULL;
}

static json_t *describe_cluster(const store *rows)
{
    json_t *facts = cluster_describe(rows->data->peers);
    json_put(&facts, "store_bytes", json_integer((json_int_t)store_bytes(rows)));
    json_put(&facts, "remote_rows", json_boolean(store_has_remote_rows(rows)));
    return facts;
}

static json_t *describe(const perch_runtime *runtime, const snapshot *held)
{
    const bool fell_back = held->plan_json_without_rdma && !cluster_reads_by_rdma(&runtime->peers);
    const char *planned = fell_back ? held->plan_json_without_rdma : held->plan_json;
    json_t *report =
        json_pack("{so sI ss}", "plan", json_loads(planned, 0, NULL), "threads",
                  (json_int_t)runtime->affinity.threads, "isa", runtime->data.compute->name);
    json_put(&report, "sampling", scheme_describe(&runtime->sampling));
    json_put(&report, "cluster", describe_cluster(&held->rows));
    json_merge(&report, traffic_report(runtime->counts));
    return report;
}

perch_status perch_runtime_report(const perch_runtime *runtime, char **json, perch_error *err)
{
    USE_PLAIN_LOCALE();
    REQUIRE(runtime, err);
    REQUIRE(json, err);
    snapshot *held = session_snapshot(runtime);
    json_t *report = describe(runtime, held);
    snapshot_release(held);
    return json_finish(report, json, err);
}
