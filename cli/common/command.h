/* What a subcommand is: its usage, a function that makes its report, and one that prints that. */
#ifndef PERCH_CLI_COMMON_COMMAND_H
#define PERCH_CLI_COMMON_COMMAND_H

#include "base/json.h"

#include <perch/perch.h>

enum { MAX_FLAGS = 32 };

typedef struct flag {
    const char *name;  /* "--output" */
    const char *value; /* its placeholder in the help; NULL if it takes none */
    const char *help;
    const char *alias; /* "-o" */
    bool required;
    bool repeats;
} flag;

typedef struct invocation invocation;

typedef struct command {
    const char *name;
    const char *operand; /* its placeholder; in brackets if optional; NULL if there is none */
    const char *summary;
    flag flags[MAX_FLAGS];
    perch_status (*run)(invocation *call, json_t **report, perch_error *err);
    void (*print)(const json_t *report);
    /* In place of `run`: it gets the job that the operand and --set describe. */
    perch_status (*run_job)(invocation *call, perch_job *job, json_t **report, perch_error *err);
    const char *job_default[2]; /* a key and a value that those may override */
    bool joins_ranks; /* under a launcher; any other command runs on the first rank alone */
    bool only_checks; /* so each of torchrun's ranks, which cannot be joined, may run it alone */
} command;

typedef struct given_flag {
    const flag *which;
    const char *value;
} given_flag;

struct invocation {
    const command *chosen;
    const char *operand;
    given_flag *flags;
    size_t flag_count;
    bool json;
    bool quiet;
    bool wants_help;
    bool misused; /* the failure was in the command line itself */
    const perch_observer *observer;
    const perch_group *group; /* NULL: the process is alone */
};

#define SET_FLAG                                                                                   \
    {                                                                                              \
        "--set", "KEY=VALUE", "override a key of the job; VALUE is YAML", .repeats = true          \
    }
#define OUTPUT_FLAG                                                                                \
    {                                                                                              \
        "--output", "DATASET", "the folder to make; it must not exist", "-o", .required = true     \
    }
#define MACHINE_FLAG                                                                               \
    {                                                                                              \
        "--machine", "FILE", "a described machine, instead of this one"                            \
    }

/* NULL past the last. A command's own flags come before those that are common to all. */
const flag *flag_at(const command *chosen, size_t index);
bool flag_is_common(const flag *which);

/* As the help shows them: "perch generate -o DATASET [options]", and "-o, --output DATASET". */
typedef struct written_form {
    char text[128];
} written_form;
written_form form_of_command(const command *chosen);
written_form form_of_flag(const flag *which);

/* Parses what follows the command's name. `call->flags` must have room for every word. */
perch_status parse_arguments(invocation *call, int count, char **words, perch_error *err);
void print_command_help(const command *chosen);

/* Prints a failure's message. Each line of it that offers flags becomes a whole command. */
void print_failure(const invocation *call, const char *message);

/* A flag's value, "" if it takes none, or NULL if it was not given. */
const char *flag_value(const invocation *call, const char *name);

/* Leaves `*out` alone if the flag was not given. */
perch_status flag_integer(invocation *call, const char *name, int64_t least, int64_t *out,
                          perch_error *err);

/* Reads "A<separator>B", two whole numbers. */
perch_status flag_pair(invocation *call, const char *name, char separator, int64_t out[2],
                       perch_error *err);

#define misuse(call, err, ...) ((call)->misused = true, fail(err, PERCH_EINVAL, __VA_ARGS__))

/* Makes the job, in the call's group, and gives it to the command's `run_job`. */
perch_status run_with_job(invocation *call, json_t **report, perch_error *err);

#endif
