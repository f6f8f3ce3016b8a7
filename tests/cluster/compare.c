#include "tests/cluster/compare.h"

#include "base/file.h"
#include "base/names.h"
#include "tests/support/kinds.h"
#include "tests/support/policies.h"

enum { BATCH_SIZE = 24, BATCHES = 5, MOST_JOBS = 24 };

typedef struct expected_job {
    const char *loader;
    const char *whole; /* the folder; NULL for wrap_ratings() */
    uint64_t digests[BATCHES];
} expected_job;

typedef struct comparison {
    const char *route;
    size_t parts;
    int32_t ranks;
    size_t turn; /* at the policies */
    expected_job jobs[MOST_JOBS];
    size_t job_count;
} comparison;

/* Bytes that came from other hosts. */
typedef struct crossings {
    double rows;
    double draws;
} crossings;

static const char *policy_in_turn(size_t turn)
{
    const char *const policies[] = {
        "policy: host, threads: 2",
        "policy: file, threads: 1",
        "policy: partition_cache, policy_options: {cache: 20%}, threads: 1",
        "policy: auto, policy_options: {cache: 10%, hotness: probability}, threads: 2",
        text_of("policy: %s, policy_options: {seed: %zu}, threads: 1", RANDOM_POLICY, turn),
        "policy: auto, threads: 1",
    };
    return policies[turn % COUNT_OF(policies)];
}

static const char *job_text(const char *folder, const char *loader, const char *settings)
{
    return text_of("{dataset: %s, seed: 5, loader: {batch_size: %d, %s}, %s}", folder, BATCH_SIZE,
                   loader, settings);
}

static const char *folder_of(const char *whole, size_t parts)
{
    return parts == 1 ? whole : text_of("%s-%zu", whole ? whole : "ratings", parts);
}

static void assert_digests(perch_loader *loader, const expected_job *job, int32_t rank,
                           int32_t ranks, const char *yaml)
{
    for (int32_t number = rank; number < BATCHES; number += ranks) {
        perch_batch *batch;
        assert_ok(perch_loader_next(loader, &batch, ERR));
        const uint64_t digest = digest_of(batch);
        perch_batch_release(batch, NULL);
        if (digest != job->digests[number])
            print_error("batch %d of %s\n", number, yaml);
        assert_int_equal(digest, job->digests[number]);
    }
}

static void compare_job(const perch_group *group, const comparison *all, size_t index,
                        crossings *crossed)
{
    const expected_job *job = &all->jobs[index];
    const int32_t rank = group ? group->rank : 0;
    const char *yaml = job_text(
        folder_of(job->whole, all->parts), job->loader,
        text_of("cluster: {route: %s}, %s", all->route, policy_in_turn(all->turn + index)));
    perch_runtime *runtime = open_on(group, yaml, NULL);
    const perch_loader_options options = {
        sizeof options, .batches = (BATCHES - rank + all->ranks - 1) / all->ranks};
    perch_loader *loader;
    assert_ok(perch_loader_open(runtime, &options, &loader, ERR));
    assert_digests(loader, job, rank, all->ranks, yaml);
    const json_t *report = report_of_loader(loader);
    crossed->rows +=
        bytes_from(report, "tables", same_text(all->route, "rdma") ? "rdma" : "requested");
    crossed->draws += bytes_from(report, "lists", "requested");
    for (int32_t peer = 0; peer < all->ranks; peer++)
        assert_string_equal(text_in(report_of(runtime), text_of("cluster.routes.%d", peer)),
                            peer == rank                    ? "self"
                            : same_text(all->route, "auto") ? "shm"
                            : same_text(all->route, "ucx")  ? "tcp"
                                                            : all->route);
    perch_loader_close(loader);
    perch_close(runtime);
}

static void compare_jobs(const perch_group *group, void *context)
{
    const comparison *all = context;
    crossings crossed = {0};
    for (size_t job = 0; job < all->job_count; job++)
        compare_job(group, all, job, &crossed);
    const bool across_hosts =
        all->parts > 1 && (same_text(all->route, "ucx") || same_text(all->route, "rdma"));
    assert_int_equal(crossed.rows > 0, across_hosts);
    assert_int_equal(crossed.draws > 0, across_hosts);
}

static void expect(comparison *all, const char *const *loaders, const char *whole)
{
    for (; *loaders; loaders++) {
        expected_job *job = &all->jobs[all->job_count++];
        *job = (expected_job){*loaders, whole};
        const char *plain = job_text(whole ? whole : "wrapped", *loaders,
                                     "isa: reference, threads: 1, policy: host, device: cpu");
        perch_runtime *runtime = open_job(plain, whole ? NULL : wrap_ratings());
        take_digests(runtime, (perch_loader_options){.batches = BATCHES}, job->digests);
        perch_close(runtime);
    }
}

/* Divided on the diagonal, so that each group has typed, temporal, weighted and link jobs. */
static void keep_group(comparison *all, size_t group, size_t groups)
{
    size_t kept = 0;
    for (size_t i = 0; i < all->job_count; i++)
        if ((i + i / groups) % groups == group)
            all->jobs[kept++] = all->jobs[i];
    all->job_count = kept;
}

void assert_kinds_as_in_one_process(const char *route, size_t parts, int32_t ranks, size_t turn,
                                    size_t groups)
{
    static const char *const untimed[] = {"fanout: [4, 3]", NULL};
    static comparison known;
    static size_t on_disk;
    if (known.job_count == 0) {
        import_follows("follows");
        expect(&known, untimed, "follows");
        expect(&known, plain_kinds, "follows");
        on_disk = known.job_count;
        expect(&known, typed_kinds, NULL);
    }
    if (!path_exists(folder_of("follows", parts))) {
        scatter(wrap_ratings(), parts, folder_of(NULL, parts));
        scatter(open_folder("follows"), parts, folder_of("follows", parts));
    }
    comparison all = known;
    all.turn = turn + 1;
    all.route = route;
    all.parts = parts;
    all.ranks = ranks;
    all.job_count = parts == 1 ? on_disk : known.job_count;
    keep_group(&all, turn % groups, groups);
    if (ranks == 1)
        compare_jobs(NULL, &all);
    else
        run_ranks(ranks, compare_jobs, &all);
}
