/* The JOB operand and --set, which several commands share. */
#include "cli/common/command.h"

#include "base/names.h"
#include "base/observer.h"
#include "base/workers.h"
#include "trainer/model/settings.h"

#include <stdio.h>
#include <unistd.h>

static perch_status apply_override(invocation *call, perch_job *job, const char *text,
                                   perch_error *err)
{
    const char *equals = strchr(text, '=');
    if (!equals || equals == text)
        return misuse(call, err, "--set needs KEY=VALUE, not '%s'", text);
    char key[256];
    snprintf(key, sizeof key, "%.*s", (int)(equals - text), text);
    return perch_job_set(job, key, equals + 1, err);
}

static perch_status build_job(invocation *call, perch_job *job, perch_error *err)
{
    const char *const *defaults = call->chosen->job_default;
    if (defaults[0])
        TRY(perch_job_set(job, defaults[0], defaults[1], err));
    TRY(perch_job_read(job, call->operand, err));
    for (size_t i = 0; i < call->flag_count; i++)
        if (same_text(call->flags[i].which->name, "--set"))
            TRY(apply_override(call, job, call->flags[i].value, err));
    /* The library passes `train:` through unread. Here the trainer is ours, so every command checks
     * it. */
    train_settings settings CLEANUP(train_settings_free) = {0};
    return train_settings_read(job, &settings, err);
}

/* Unless it is told otherwise, mpirun binds each of two ranks to a single core. */
static perch_status join_group(const invocation *call, perch_job *job, perch_error *err)
{
    perch_job_info given = {sizeof given};
    TRY(perch_job_get_info(job, &given, err));
    const long threads = given.threads;
    const long cpus = (long)cpus_allowed();
    if (call->group->rank == 0 && cpus < threads && cpus < sysconf(_SC_NPROCESSORS_ONLN))
        log_warning(
            call->observer,
            "rank 0 has %ld threads, but is bound to %ld CPU%s; give mpirun --bind-to none, "
            "or srun a larger --cpus-per-task",
            threads, cpus, cpus == 1 ? "" : "s");
    return perch_job_set_group(job, call->group, err);
}

perch_status run_with_job(invocation *call, json_t **report, perch_error *err)
{
    perch_job *job;
    TRY(perch_job_create(&job, err));
    perch_status status = build_job(call, job, err);
    if (status == PERCH_OK && call->group)
        status = join_group(call, job, err);
    if (status == PERCH_OK)
        status = call->chosen->run_job(call, job, report, err);
    perch_job_free(job);
    return status;
}
