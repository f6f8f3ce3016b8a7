/* The man page, written from the same tables as the help. */
#include "cli/commands/commands.h"
#include "cli/output/script.h"

static const char introduction[] =
    ".SH NAME\n"
    "perch \\- keep graph neural network trainers fed\n"
    ".SH SYNOPSIS\n"
    ".B perch\n"
    ".I COMMAND\n"
    ".RI [ arguments ]\n"
    ".br\n"
    ".B perch \\-\\-version\n"
    ".SH DESCRIPTION\n"
    "perch reads the machine's topology, runs a policy that says where each part of\n"
    "a graph should live, and serves sampled batches from there.\n"
    "Placement changes speed, never results.\n"
    ".PP\n"
    "A JOB is a job file, or a dataset folder with every setting at its default.\n"
    "Results go to standard output, and progress and warnings to standard error.\n";

static const char conclusion[] =
    ".SH ENVIRONMENT\n"
    ".TP\n.B PERCH_CACHE\n"
    "The folder that keeps estimates of hotness, and notes of which files have been checked.\n"
    "If it is empty, no estimate is kept, and the notes go under TMPDIR.\n"
    "The default is perch under XDG_CACHE_HOME, or else under ~/.cache.\n"
    ".TP\n.B CUDA_VISIBLE_DEVICES\n"
    "The GPUs that may be used.\n"
    ".TP\n.BR UCX_NET_DEVICES \", \" UCX_TCP_PORT_RANGE\n"
    "The interfaces and ports of requests between hosts, unless cluster.interface and\n"
    "cluster.ports are set.\n"
    ".TP\n.B UCX_TLS\n"
    "The transports of UCX, for a job whose cluster.requests is ucx.\n"
    ".SH EXIT STATUS\n"
    "0 for success, 1 if the input or the run was at fault, and 2 for wrong usage.\n"
    ".SH EXAMPLES\n"
    ".EX\n"
    "perch generate \\-o graph\n"
    "perch plan graph \\-\\-compare\n"
    "perch train graph \\-\\-set train.epochs=10\n"
    ".EE\n"
    ".SH SEE ALSO\n"
    ".BR mpirun (1),\n"
    "and the manual in share/doc/perch under the prefix that perch is installed in.\n";

/* One line, which begins with a mark of no width so that it is never taken for a request. */
static void put_line(FILE *page, const char *text, const char *ending)
{
    fputs("\\&", page);
    for (; *text; text++)
        if (*text == '\\')
            fputs("\\e", page);
        else if (*text == '-')
            fputs("\\-", page);
        else
            fputc(*text, page);
    fprintf(page, "%s\n", ending);
}

static void put_flags(FILE *page, const command *chosen, bool common)
{
    const flag *each;
    for (size_t i = 0; (each = flag_at(chosen, i)); i++)
        if (flag_is_common(each) == common) {
            fputs(".TP\n.B\n", page);
            put_line(page, form_of_flag(each).text, "");
            put_line(page, each->help, each->repeats ? "; may be repeated" : "");
        }
}

static perch_status write_manual(FILE *page, const void *context, perch_error *err)
{
    (void)context;
    (void)err;
    fprintf(page, ".TH PERCH 1 \"\" \"perch %s\"\n%s.SH COMMANDS\n", perch_version(), introduction);
    const command *each;
    for (size_t i = 0; (each = command_at(i)); i++) {
        fputs(".SS\n", page);
        put_line(page, form_of_command(each).text, "");
        put_line(page, each->summary, ".");
        if (each->joins_ranks)
            fputs("Under mpirun or srun, it runs over all ranks.\n", page);
        put_flags(page, each, false);
    }
    fputs(".SH OPTIONS\nEvery command takes these.\n", page);
    put_flags(page, &manual_command, true);
    fputs(conclusion, page);
    return PERCH_OK;
}

static perch_status run_manual(invocation *call, json_t **report, perch_error *err)
{
    (void)call;
    return report_script(write_manual, report, err);
}

const command manual_command = {
    .name = "manual",
    .summary = "Print the man page, to pipe into `man -l -`",
    .run = run_manual,
    .print = print_script,
};
