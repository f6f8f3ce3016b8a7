/* The `perch` command. Exit status: 0 for success, 1 if the input or the run was at fault, 2 for
 * wrong usage. */
#include "cli/command.h"
#include "cli/ranks.h"
#include "cli/terminal.h"

#include "base/checked.h"
#include "base/names.h"
#include "base/observer.h"

#include <stdio.h>
#include <stdlib.h>

enum { EXIT_USAGE = 2 };

static const command *const commands[] = {
    &import_command,    &generate_command, &info_command,   &verify_command,
    &partition_command, &topo_command,     &probe_command,  &doctor_command,
    &plan_command,      &profile_command,  &policy_command, &sample_command,
    &bench_command,     &train_command,    &manual_command, &completion_command,
};

const command *command_at(size_t index)
{
    return index < COUNT_OF(commands) ? commands[index] : NULL;
}

static void print_help(FILE *stream)
{
    fputs("perch keeps graph neural network trainers fed.\n\nusage: perch COMMAND [arguments]\n\n",
          stream);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(stream, "  %-10s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\nA JOB is a job file, or a dataset folder with every setting at its default.\n"
          "`perch COMMAND --help` lists a command's options.\n",
          stream);
}

static const command *find_command(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (same_text(commands[i]->name, name))
            return commands[i];
    return NULL;
}

static int refuse_command(const char *name)
{
    name_hint hint = hint_for(name);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        hint_offer(&hint, commands[i]->name);
    fprintf(stderr, "perch: unknown command '%s'; %s\n", name, hint_text(&hint));
    return EXIT_USAGE;
}

static perch_status make_report(invocation *call, launch started, json_t **report, perch_error *err)
{
    terminal screen;
    const perch_observer observer = terminal_open(&screen, call->quiet, started.rank);
    if (started.ranks > 1 && !call->group)
        log_warning(&observer,
                    "`perch %s` is one process's work, so only the first of the %d ranks runs it",
                    call->chosen->name, started.ranks);
    call->observer = &observer;
    const perch_status status = call->chosen->run(call, report, err);
    call->observer = NULL;
    terminal_clear(&screen);
    TRY(status);
    return *report ? PERCH_OK : fail_memory(err, "a report");
}

static perch_status print_report(const invocation *call, const json_t *report, perch_error *err)
{
    if (call->json) {
        json_dumpf(report, stdout, JSON_REAL_PRECISION(15));
        putchar('\n');
    } else {
        call->chosen->print(report);
    }
    return fflush(stdout) == 0 && !ferror(stdout) ? PERCH_OK
                                                  : fail_errno(err, "cannot write the result");
}

static int tell_failure(const invocation *call, const ending *end)
{
    if (!end->is_told_by_another)
        print_failure(call, end->error.message);
    if (!end->is_told_by_another && end->misused)
        fprintf(stderr, "`perch %s --help` shows the usage.\n", call->chosen->name);
    return end->misused ? EXIT_USAGE : EXIT_FAILURE;
}

/* Ranks join even after wrong usage, so that it is told once. `own` has the result of parsing. */
static int run_parsed(invocation *call, launch started, ending own)
{
    rank_ties ties = {{.ranks = 1}};
    if (call->chosen->joins_ranks)
        ties.started = call->chosen->only_checks ? started : launch_to_join(started);
    json_t *report = NULL;
    perch_error err;
    perch_status status = ranks_join(&ties, &err);
    call->group = ties.work.ranks ? &ties.work : NULL;
    if (status == PERCH_OK && own.error.status == PERCH_OK)
        status = make_report(call, started, &report, &err);
    if (status != PERCH_OK && own.error.status == PERCH_OK) {
        own.error = err;
        own.error.status = status;
    }
    call->group = NULL;
    own.misused = call->misused;
    const ending joint = ranks_conclude(&ties, own);
    ending last = joint;
    if (joint.error.status == PERCH_OK && ties.started.rank == 0)
        print_report(call, report, &last.error);
    json_decref(report);
    const int exit_status =
        last.error.status == PERCH_OK ? EXIT_SUCCESS : tell_failure(call, &last);
    ranks_leave(&ties, &joint);
    if (exit_status != EXIT_SUCCESS)
        terminal_pass_on_signal();
    return exit_status;
}

static int run_command(const command *chosen, launch started, int count, char **words)
{
    ending parsed = {0};
    invocation call = {.chosen = chosen, .flags = calloc((size_t)count + 1, sizeof(given_flag))};
    const perch_status status = call.flags ? parse_arguments(&call, count, words, &parsed.error)
                                           : fail_memory(&parsed.error, "arguments");
    int exit_status = EXIT_SUCCESS;
    if (status != PERCH_OK || !call.wants_help)
        exit_status = run_parsed(&call, started, parsed);
    else if (started.rank == 0)
        print_command_help(chosen);
    free(call.flags);
    return exit_status;
}

int main(int argc, char **argv)
{
    const launch started = launch_of_this_process();
    const command *named = argc < 2 ? NULL : find_command(argv[1]);
    if (started.rank > 0 && !(named && named->joins_ranks))
        return EXIT_SUCCESS;
    if (named)
        return run_command(named, started, argc - 2, argv + 2);
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    if (same_text(argv[1], "--version")) {
        printf("perch %s\n", perch_version());
        return EXIT_SUCCESS;
    }
    if (!same_text(argv[1], "help") && !same_text(argv[1], "--help") && !same_text(argv[1], "-h"))
        return refuse_command(argv[1]);
    if (argc > 2 && !find_command(argv[2]))
        return refuse_command(argv[2]);
    if (argc > 2)
        print_command_help(find_command(argv[2]));
    else
        print_help(stdout);
    return EXIT_SUCCESS;
}
