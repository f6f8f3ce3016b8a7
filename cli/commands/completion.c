/* Completion for bash and zsh, written from the same tables as the help. What is offered for a
 * value follows from its placeholder. */
#include "cli/commands/commands.h"
#include "cli/output/script.h"

#include "base/names.h"
#include "trainer/model/settings.h"

typedef enum candidates { NOTHING, FILES, FOLDERS, CHOICES, KEYS, POLICIES, COMMANDS } candidates;

static candidates candidates_for(const char *placeholder)
{
    if (!placeholder)
        return NOTHING;
    if (strchr(placeholder, '|'))
        return CHOICES;
    if (same_text(placeholder, "KEY=VALUE"))
        return KEYS;
    if (same_text(placeholder, "DIR") || same_text(placeholder, "DATASET"))
        return FOLDERS;
    return starts_with(placeholder, "FILE") || same_text(placeholder, "JOB") ||
                   same_text(placeholder, "[SOURCE]") || same_text(placeholder, "SPLIT")
               ? FILES
               : NOTHING;
}

static candidates candidates_for_operand(const command *chosen)
{
    return chosen == &policy_command ? POLICIES : candidates_for(chosen->operand);
}

static void put_keys(FILE *script, json_t *object, const char *ending)
{
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        fprintf(script, " %s%s", json_object_iter_key(at), ending);
}

/* Each word follows a space. */
static perch_status put_words(FILE *script, candidates kind, const char *placeholder,
                              perch_error *err)
{
    json_auto_t *described = NULL;
    if (kind == KEYS) {
        TRY(describe_defaults(&described, err));
        put_keys(script, described, "=");
    }
    if (kind == POLICIES) {
        char *json;
        TRY(perch_policies(&json, err));
        TRY(json_adopt(json, &described, err));
        put_keys(script, json_object_get(described, "policies"), "");
    }
    for (size_t i = 0; kind == COMMANDS && command_at(i); i++)
        fprintf(script, " %s", command_at(i)->name);
    if (kind == CHOICES) {
        fputc(' ', script);
        for (; *placeholder; placeholder++)
            fputc(*placeholder == '|' ? ' ' : *placeholder, script);
    }
    return PERCH_OK;
}

static const char bash_opening[] =
    "# bash completion for perch, from `perch completion bash`.\n"
    "_perch_words() { mapfile -t COMPREPLY < <(compgen -W \"$*\" -- \"$current\"); }\n"
    "\n"
    "_perch() {\n"
    "    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}\n"
    "    local command=${COMP_WORDS[1]}\n"
    "    COMPREPLY=()\n"
    "    # bash breaks --flag=value and --set key=value into three words.\n"
    "    if [[ $current == = ]]; then\n"
    "        current=\n"
    "        [[ $previous == --* ]] || previous='='\n"
    "    elif [[ $previous == = && ${COMP_WORDS[COMP_CWORD - 2]} == --* ]]; then\n"
    "        previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
    "    fi\n"
    "    ((COMP_CWORD > 1)) || command=\n"
    "    case \"$command $previous $current\" in\n"
    "    *' = '*) compopt -o default ;;\n";

/* Ends an arm of the `case`. */
static perch_status put_bash_candidates(FILE *script, candidates kind, const char *placeholder,
                                        perch_error *err)
{
    if (kind == FILES || kind == FOLDERS)
        fprintf(script, " compopt -o %s", kind == FILES ? "default" : "dirnames");
    else if (kind != NOTHING)
        fputs(kind == KEYS ? " compopt -o nospace; _perch_words" : " _perch_words", script);
    TRY(put_words(script, kind, placeholder, err));
    fputs(" ;;\n", script);
    return PERCH_OK;
}

static perch_status put_bash_command(FILE *script, const command *chosen, perch_error *err)
{
    const flag *each;
    for (size_t i = 0; (each = flag_at(chosen, i)); i++) {
        if (!each->value)
            continue;
        fprintf(script, "    '%s %s '*", chosen->name, each->name);
        if (each->alias)
            fprintf(script, " | '%s %s '*", chosen->name, each->alias);
        fputc(')', script);
        TRY(put_bash_candidates(script, candidates_for(each->value), each->value, err));
    }
    fprintf(script, "    '%s '*%s) _perch_words", chosen->name, chosen->operand ? "' -'*" : "");
    for (size_t i = 0; (each = flag_at(chosen, i)); i++)
        fprintf(script, " %s", each->name);
    fputs(" ;;\n", script);
    if (!chosen->operand)
        return PERCH_OK;
    fprintf(script, "    '%s '*)", chosen->name);
    return put_bash_candidates(script, candidates_for_operand(chosen), chosen->operand, err);
}

static perch_status write_bash(FILE *script, const void *context, perch_error *err)
{
    (void)context;
    fputs(bash_opening, script);
    for (size_t i = 0; command_at(i); i++)
        TRY(put_bash_command(script, command_at(i), err));
    fputs("    ' '*' -'*) _perch_words --help --version ;;\n    ' '* | 'help help '*)", script);
    TRY(put_bash_candidates(script, COMMANDS, NULL, err));
    fputs("    esac\n}\ncomplete -F _perch perch\n", script);
    return PERCH_OK;
}

/* Within single quotes, and with a backslash before each of `special`. */
static void put_zsh_text(FILE *script, const char *text, const char *special)
{
    for (; *text; text++)
        if (*text == '\'')
            fputs("'\\''", script);
        else
            fprintf(script, strchr(special, *text) ? "\\%c" : "%c", *text);
}

/* Ends one of the specifications that `_arguments` takes. */
static perch_status put_zsh_candidates(FILE *script, candidates kind, const char *placeholder,
                                       perch_error *err)
{
    static const char *const actions[] = {[NOTHING] = " ",
                                          [FILES] = "_files",
                                          [FOLDERS] = "_files -/",
                                          [CHOICES] = "compadd",
                                          [KEYS] = "compadd -S \"\" -Q",
                                          [POLICIES] = "compadd",
                                          [COMMANDS] = "compadd"};
    fputc(':', script);
    put_zsh_text(script, placeholder, ":");
    fprintf(script, kind < CHOICES ? ":%s" : ":{%s", actions[kind]);
    TRY(put_words(script, kind, placeholder, err));
    fputs(kind < CHOICES ? "'" : "}'", script);
    return PERCH_OK;
}

static perch_status put_zsh_flag(FILE *script, const flag *each, const char *name, perch_error *err)
{
    fputs(" \\\n        '", script);
    if (each->alias && !each->repeats)
        fprintf(script, "(%s %s)", each->alias, each->name);
    fprintf(script, "%s%s%s[", each->repeats ? "*" : "", name,
            each->value && name == each->name ? "=" : "");
    put_zsh_text(script, each->help, "[]\\");
    fputs(each->value ? "]" : "]'", script);
    return each->value ? put_zsh_candidates(script, candidates_for(each->value), each->value, err)
                       : PERCH_OK;
}

static perch_status put_zsh_command(FILE *script, const command *chosen, perch_error *err)
{
    fprintf(script, "    %s) _arguments", chosen->name);
    const flag *each;
    for (size_t i = 0; (each = flag_at(chosen, i)); i++) {
        TRY(put_zsh_flag(script, each, each->name, err));
        if (each->alias)
            TRY(put_zsh_flag(script, each, each->alias, err));
    }
    if (chosen->operand) {
        fputs(" \\\n        '1", script);
        TRY(put_zsh_candidates(script, candidates_for_operand(chosen), chosen->operand, err));
    }
    fputs(" ;;\n", script);
    return PERCH_OK;
}

static perch_status write_zsh(FILE *script, const void *context, perch_error *err)
{
    (void)context;
    fputs("#compdef perch\n# zsh completion for perch, from `perch completion zsh`.\n"
          "_perch() {\n    local -a summaries=(\n",
          script);
    for (size_t i = 0; command_at(i); i++) {
        fprintf(script, "        '%s:", command_at(i)->name);
        put_zsh_text(script, command_at(i)->summary, "\\");
        fputs("'\n", script);
    }
    fputs("    )\n"
          "    if ((CURRENT == 2)) || [[ $CURRENT == 3 && $words[2] == help ]]; then\n"
          "        _describe command summaries\n"
          "        return\n"
          "    fi\n"
          "    shift words\n"
          "    ((CURRENT--))\n"
          "    case $words[1] in\n",
          script);
    for (size_t i = 0; command_at(i); i++)
        TRY(put_zsh_command(script, command_at(i), err));
    fputs("    esac\n}\n"
          "# This file is either found in $fpath, or sourced.\n"
          "if [[ $funcstack[1] == _perch ]]; then _perch \"$@\"; else compdef _perch perch; fi\n",
          script);
    return PERCH_OK;
}

static perch_status run_completion(invocation *call, json_t **report, perch_error *err)
{
    if (!same_text(call->operand, "bash") && !same_text(call->operand, "zsh"))
        return misuse(call, err, "there is completion for bash and zsh, not '%s'", call->operand);
    return report_script(same_text(call->operand, "bash") ? write_bash : write_zsh, report, err);
}

const command completion_command = {
    .name = "completion",
    .operand = "bash|zsh",
    .summary = "Print a script that completes perch's commands in that shell",
    .run = run_completion,
    .print = print_script,
};
