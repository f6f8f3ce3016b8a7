/* `perch train`: the built-in trainer. */
#include "cli/commands/commands.h"
#include "cli/output/text.h"

#include "base/checked.h"
#include "base/file.h"
#include "base/names.h"
#include "base/shell.h"
#include "trainer/run/train.h"

static void print_figures(const json_t *report)
{
    static const char *const figures[][2] = {{"valid_accuracy", "valid accuracy"},
                                             {"test_accuracy", "test accuracy"},
                                             {"valid_auc", "valid AUC"},
                                             {"valid_mrr", "valid MRR"},
                                             {"test_auc", "test AUC"},
                                             {"test_mrr", "test MRR"}};
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        if (json_is_real(json_object_get(report, figures[i][0])))
            printf("  %-15s %.4f\n", figures[i][1], json_number_at(report, figures[i][0]));
}

static void print_ranks(const json_t *report)
{
    const json_t *rank = item_of(report, "ranks", 0);
    if (!item_of(report, "ranks", 1)) {
        printf("  peak memory     %s\n", bytes_at(rank, "peak_rss_bytes").text);
        return;
    }
    for (size_t i = 0; (rank = item_of(report, "ranks", i)); i++)
        printf("  rank %-10zu peak memory %s, sent %s\n", i, bytes_at(rank, "peak_rss_bytes").text,
               bytes_at(rank, "bytes_sent").text);
}

static void print_outcome(const json_t *report)
{
    printf("trained for %zu epochs%s; the best was epoch %s\n",
           json_array_size(json_object_get(report, "epochs")),
           is_true_at(report, "stopped_early") ? ", until validation stopped improving" : "",
           count_at(report, "best_epoch").text);
    print_figures(report);
    if (json_number_at(report, "roots_per_second") > 0)
        printf("  throughput      %s %s/s, %s %sedges/s\n",
               count_at(report, "roots_per_second").text,
               text_is(report, "task", "links") ? "links" : "roots",
               rate_text(json_number_at(report, "edges_per_second")).text,
               text_is(report, "mode", "minibatch") ? "sampled " : "");
    print_ranks(report);
    if (*json_text_at(report, "predictions"))
        printf("  predictions     %s\n", json_text_at(report, "predictions"));
}

/* This command as a shell would take it. */
static perch_status write_command(FILE *stream, const void *context, perch_error *err)
{
    (void)err;
    const invocation *call = context;
    fputs("perch train", stream);
    write_shell_word(stream, call->operand);
    for (size_t i = 0; i < call->flag_count; i++)
        if (same_text(call->flags[i].which->name, "--set")) {
            write_shell_word(stream, "--set");
            write_shell_word(stream, call->flags[i].value);
        }
    return PERCH_OK;
}

static perch_status train_job(invocation *call, perch_job *job, json_t **report, perch_error *err)
{
    arena pool CLEANUP(arena_free) = {0};
    const char *line;
    TRY(text_write(&pool, write_command, call, "a command", &line, err));
    return train(job, NULL, line, call->observer, report, err);
}

const command train_command = {
    "train",
    "JOB",
    "Train GraphSAGE, GCN or GAT on nodes or links, and test it",
    {SET_FLAG},
    .run_job = train_job,
    .print = print_outcome,
    .joins_ranks = true,
};
