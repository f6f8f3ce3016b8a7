/* `perch profile`. */
#include "base/file.h"
#include "base/options.h"
#include "base/plain_locale.h"
#include "placement/hit_curve.h"
#include "runtime/job/keys.h"
#include "runtime/session/session.h"
#include "runtime/store/files.h"

#include <perch/tools.h>

#include <inttypes.h>

/* Whole numbers keep the file the same in every locale. */
static void write_share(FILE *stream, const char *before, double share, double whole)
{
    const long millionths =
        whole > 0 && share < whole ? (long)(1e6 * share / whole + 0.5) : 1000000;
    fprintf(stream, "%s%ld.%06ld", before, millionths / 1000000, millionths % 1000000);
}

static perch_status write_curve(FILE *stream, rankings *known, size_t index, double all_reads,
                                perch_error *err)
{
    const row_source *source = &known->work->sources[index];
    ranking *order;
    TRY(ranking_natural(known, index, &order, err));
    TRY(ranking_by(known, (ranked_range){order, 0, order->count}, "blend", false, &order, err));
    fputs("    curve: [", stream);
    ranked_range hottest = {order, 0, 0};
    for (int point = 1; point < CURVE_POINTS; point++) {
        const int64_t rows = (int64_t)(curve_share(point) * (double)source->rows);
        const bool first = hottest.end == 0;
        if (rows == hottest.end)
            continue;
        hottest.end = rows;
        double reads;
        TRY(range_reads(hottest, &reads, err));
        write_share(stream, first ? "\n      [" : ",\n      [", (double)rows, (double)source->rows);
        write_share(stream, ", ", reads, all_reads);
        if (!source->table)
            write_share(stream, ", ",
                        (double)(range_bytes(hottest) - (uint64_t)rows * source->row_bytes),
                        (double)source->entries * (double)source->entry_bytes);
        fputc(']', stream);
    }
    fputs("]\n", stream);
    return PERCH_OK;
}

static perch_status write_source(FILE *stream, rankings *known, size_t index, perch_error *err)
{
    const workload *work = known->work;
    const row_source *source = &work->sources[index];
    demand wanted;
    TRY(work->expected.get(work->expected.context, index, true, &wanted, err));
    fprintf(stream, "  \"%s\":\n    rows: %" PRId64 "\n    reads: %.0f\n", source->name,
            source->rows, wanted.reads);
    if (source->table)
        fprintf(stream, "    row_bytes: %" PRIu64 "\n", source->row_bytes);
    else
        fprintf(stream, "    entries: %" PRId64 "\n    entry_bytes: %" PRIu64 "\n    drawn: %.0f\n",
                source->entries, source->entry_bytes, wanted.entries);
    return write_curve(stream, known, index, wanted.reads, err);
}

/* JSON is YAML too. */
static perch_status write_sampling(FILE *stream, const job_settings *job, perch_error *err)
{
    json_t *given = describe_section(job, "loader", true);
    json_put(&given, "fanout", fanout_describe(&job->fanout));
    char *text;
    TRY(json_finish(given, &text, err));
    fprintf(stream, "loader: %s\n", text);
    perch_free(text);
    return PERCH_OK;
}

static perch_status write_profile(FILE *stream, const void *context, perch_error *err)
{
    planning *subject = *(planning *const *)context;
    const workload *work = &subject->work;
    fprintf(stream, "format: " PROFILE_FORMAT "\nversion: %d\nskew: measured\n", PROFILE_VERSION);
    TRY(write_sampling(stream, subject->given.sampling->job, err));
    fprintf(stream, "batch_bytes: %" PRIu64 "\nworker_bytes: %" PRIu64 "\n", work->batch_bytes,
            work->worker_bytes);
    fprintf(stream, "gpu_worker_bytes: %" PRIu64 "\n", work->gpu_worker_bytes);
    for (int tables = 0; tables < 2; tables++) {
        fputs(tables ? "tables:\n" : "lists:\n", stream);
        for (size_t i = 0; i < work->source_count; i++)
            if ((work->sources[i].table != NULL) == tables && work->sources[i].rows > 0)
                TRY(write_source(stream, &subject->shared.known, i, err));
    }
    return files_confirm(subject->given.sampling->data, err);
}

static bool is_profile(const char *path)
{
    arena pool CLEANUP(arena_free) = {0};
    doc_node root;
    return document_read(&pool, path, &root, NULL) == PERCH_OK && declares_profile(&root);
}

static perch_status profile_session(session *open, const char *path, const perch_observer *observer,
                                    perch_error *err)
{
    if (open->described.path)
        return fail(err, PERCH_EINVAL, "%s is a profile already", open->described.path);
    open->budget.limit = UINT64_MAX; /* the job is not being run */
    planning context CLEANUP(planning_close) = {0};
    TRY(session_open_planning(open, 0, observer, &context, err));
    return file_replace(path, write_profile, &(planning *){&context}, err);
}

perch_status perch_profile(const perch_job *job, const perch_profile_options *options,
                           const perch_observer *observer, char **json, perch_error *err)
{
    USE_PLAIN_LOCALE();
    REQUIRE(job, err);
    REQUIRE(json, err);
    perch_profile_options own;
    perch_observer watcher;
    TRY(OPTIONS_COPY(&own, options, err));
    TRY(OPTIONS_COPY(&watcher, observer, err));
    REQUIRE(own.output, err);
    if (path_exists(own.output) && !is_profile(own.output))
        return fail(err, PERCH_EIO, "%s already exists, and is not a profile", own.output);
    session *open;
    TRY(session_open(&(session_request){job, own.dataset, .observer = &watcher}, &open, err));
    const perch_status status = profile_session(open, own.output, &watcher, err);
    session_release(open);
    TRY(status);
    return json_finish(json_pack("{so}", "path", json_text(own.output)), json, err);
}
