/* The ranks' measurements as one report, and that for people. */
#include "cli/bench/measurement.h"
#include "cli/output/text.h"

#include "base/checked.h"

#include <stdio.h>

static perch_status describe_rank(const measurement *own, const rank_group *peers, json_t **out,
                                  perch_error *err)
{
    char *text;
    json_auto_t *runtime = NULL;
    json_auto_t *read = NULL;
    TRY(perch_runtime_report(peers->runtime, &text, err));
    TRY(json_adopt(text, &runtime, err));
    if (own->readers)
        TRY(loaders_report(own->readers, &read, err));
    TRY(describe_own_rank(peers, out, err));
    json_merge(out, json_pack("{sI sf sf sI sI sI si sO sO sO sO}", "batches",
                              (json_int_t)own->batches, "seconds", own->seconds, "startup_seconds",
                              own->startup_seconds, "nodes", (json_int_t)own->nodes, "edges",
                              (json_int_t)own->edges, "bytes", (json_int_t)own->bytes, "gpus",
                              own->gpus, "threads", json_object_get(runtime, "threads"), "isa",
                              json_object_get(runtime, "isa"), "share",
                              json_object_get(read ? read : runtime, "share"), "traffic",
                              json_object_get(read ? read : runtime, "traffic")));
    return PERCH_OK;
}

static double largest(const json_t *ranks, const char *key)
{
    double most = 0;
    for (size_t i = 0; i < json_array_size(ranks); i++)
        most = MAX(most, json_number_at(json_array_get(ranks, i), key));
    return most;
}

/* The ranks work side by side, so the batches of all take as long as the slowest's. */
static json_t *report_on(const char *stage, json_t *ranks, const json_t *sums)
{
    const double batches = json_number_at(sums, "batches");
    json_t *report = json_pack(
        "{ss sO sO sO sO}", "stage", stage, "batches", json_object_get(sums, "batches"), "threads",
        json_object_get(sums, "threads"), "isa", json_object_get(json_array_get(ranks, 0), "isa"),
        "gpus", json_object_get(sums, "gpus"));
    json_merge(&report, json_pack("{sf sf sf sf sf sI sO sO sO}", "seconds_per_batch",
                                  largest(ranks, "seconds") / batches, "edges_per_batch",
                                  json_number_at(sums, "edges") / batches, "nodes_per_batch",
                                  json_number_at(sums, "nodes") / batches, "bytes_per_batch",
                                  json_number_at(sums, "bytes") / batches, "startup_seconds",
                                  largest(ranks, "startup_seconds"), "peak_rss_bytes",
                                  (json_int_t)largest(ranks, "peak_rss_bytes"), "share",
                                  json_object_get(sums, "share"), "traffic",
                                  json_object_get(sums, "traffic"), "ranks", ranks));
    return report;
}

perch_status bench_report(const measurement *own, rank_group *peers, json_t **out, perch_error *err)
{
    json_t *described;
    json_t *ranks;
    TRY(describe_rank(own, peers, &described, err));
    TRY(group_gather_json(peers, described, &ranks, err));
    json_t *sums = add_reports(ranks);
    *out = sums ? report_on(own->stage, ranks, sums) : NULL;
    json_decref(sums);
    json_decref(ranks);
    return *out ? PERCH_OK : fail_memory(err, "a report");
}

static void print_ranks(const json_t *report)
{
    printf("\n%6s %8s %12s %11s %11s  %s\n", "rank", "batches", "peak memory", "stores", "sent",
           "rows from");
    const json_t *rank;
    for (size_t i = 0; (rank = item_of(report, "ranks", i)); i++) {
        printf("%6zu %8s %12s %11s %11s  ", i, count_at(rank, "batches").text,
               bytes_at(rank, "peak_rss_bytes").text, bytes_at(rank, "store_bytes").text,
               bytes_at(rank, "bytes_sent").text);
        print_shares(json_object_get(rank, "share"));
    }
}

void print_bench_report(const json_t *report)
{
    const double seconds = json_number_at(report, "seconds_per_batch");
    printf("%s: %s per batch, over %s batches on ", json_text_at(report, "stage"),
           seconds_text(seconds).text, count_at(report, "batches").text);
    if (json_integer_at(report, "gpus"))
        printf("%s GPU%s\n", count_at(report, "gpus").text,
               json_integer_at(report, "gpus") > 1 ? "s" : "");
    else
        printf("%s threads (%s)\n", count_at(report, "threads").text, json_text_at(report, "isa"));
    printf("  a batch      %s nodes, %s edges\n", count_at(report, "nodes_per_batch").text,
           count_at(report, "edges_per_batch").text);
    printf("  throughput   %s edges/s",
           rate_text(json_number_at(report, "edges_per_batch") / seconds).text);
    if (json_number_at(report, "bytes_per_batch") > 0)
        printf(", %sB/s of rows",
               rate_text(json_number_at(report, "bytes_per_batch") / seconds).text);
    if (json_object_get(report, "ordering_seconds")) {
        printf("\n  opening      %s, of which %s for the nodes' order\n  peak memory  %s\n",
               seconds_text(json_number_at(report, "startup_seconds")).text,
               seconds_text(json_number_at(report, "ordering_seconds")).text,
               bytes_at(report, "peak_rss_bytes").text);
        return;
    }
    printf("\n  first batch  %s after opening\n",
           seconds_text(json_number_at(report, "startup_seconds")).text);
    printf("  peak memory  %s\n  rows from    ", bytes_at(report, "peak_rss_bytes").text);
    print_shares(json_object_get(report, "share"));
    if (item_of(report, "ranks", 1))
        print_ranks(report);
}
