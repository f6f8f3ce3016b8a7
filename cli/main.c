/* The `perch` command. Exit status: 0 for success, 1 if the input or the run was at fault, 2 for
 * wrong usage. */
#include "cli/commands/commands.h"
#include "cli/common/ranks.h"
#include "cli/common/terminal.h"

#include "base/names.h"
#include "base/observer.h"

#include <stdio.h>
#include <stdlib.h>

enum { EXIT_USAGE = 2 };

static void print_help(FILE *stream)
{
    fputs("perch keeps graph neural network trainers fed.\n\nusage: perch COMMAND [arguments]\n\n",
          stream);
    for (size_t i = 0; command_at(i); i++)
        fprintf(stream, "  %-10s %s\n", command_at(i)->name, command_at(i)->summary);
    fputs("\nA JOB is a job file, or a dataset folder with every setting at its default.\n"
          "`perch COMMAND --help` lists a command's options.\n",
          stream);
}

static const command *find_command(const char *name)
{
    for (size_t i = 0; command_at(i); i++)
        if (same_text(command_at(i)->name, name))
            return command_at(i);
    return NULL;
}

static int refuse_command(const char *name)
{
    name_hint hint = hint_for(name);
    for (size_t i = 0; command_at(i); i++)
        hint_offer(&hint, command_at(i)->name);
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
    const perch_status status =
        (call->chosen->run_job ? run_with_job : call->chosen->run)(call, report, err);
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

static int tell_failure(const invocation *call, const outcome *end)
{
    if (!end->is_told_by_another)
        print_failure(call, end->error.message);
    if (!end->is_told_by_another && end->misused)
        fprintf(stderr, "`perch %s --help` shows the usage.\n", call->chosen->name);
    return end->misused ? EXIT_USAGE : EXIT_FAILURE;
}

/* Ranks join even after wrong usage, so that it is told once. `own` has the result of parsing. */
static int run_parsed(invocation *call, launch started, outcome own)
{
    mpi_world world = {{.ranks = 1}};
    if (call->chosen->joins_ranks)
        world.started = call->chosen->only_checks ? started : launch_to_join(started);
    json_t *report = NULL;
    perch_error err;
    perch_status status = ranks_join(&world, &err);
    call->group = world.work.ranks ? &world.work : NULL;
    if (status == PERCH_OK && own.error.status == PERCH_OK)
        status = make_report(call, started, &report, &err);
    if (status != PERCH_OK && own.error.status == PERCH_OK) {
        own.error = err;
        own.error.status = status;
    }
    call->group = NULL;
    own.misused = call->misused;
    const outcome joint = ranks_conclude(&world, own);
    outcome last = joint;
    if (joint.error.status == PERCH_OK && world.started.rank == 0)
        print_report(call, report, &last.error);
    json_decref(report);
    const int exit_status =
        last.error.status == PERCH_OK ? EXIT_SUCCESS : tell_failure(call, &last);
    ranks_leave(&world, &joint);
    if (exit_status != EXIT_SUCCESS)
        terminal_pass_on_signal();
    return exit_status;
}

static int run_command(const command *chosen, launch started, int count, char **words)
{
    outcome parsed = {0};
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
