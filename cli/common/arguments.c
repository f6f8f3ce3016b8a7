/* The command line's syntax, and the help that describes it. */
#include "cli/common/command.h"

#include "base/checked.h"
#include "base/names.h"
#include "base/number.h"
#include "base/shell.h"

#include <stdio.h>

static const flag common_flags[] = {
    {"--json", NULL, "print the result as one JSON object"},
    {"--quiet", NULL, "show no progress or notes, only warnings", "-q"},
    {"--help", NULL, "show this help", "-h"},
};

const flag *flag_at(const command *chosen, size_t index)
{
    size_t own = 0;
    while (own < MAX_FLAGS && chosen->flags[own].name)
        own++;
    if (index < own)
        return &chosen->flags[index];
    return index - own < COUNT_OF(common_flags) ? &common_flags[index - own] : NULL;
}

bool flag_is_common(const flag *which)
{
    for (size_t i = 0; i < COUNT_OF(common_flags); i++)
        if (which == &common_flags[i])
            return true;
    return false;
}

const char *flag_value(const invocation *call, const char *name)
{
    for (size_t i = 0; i < call->flag_count; i++)
        if (same_text(call->flags[i].which->name, name))
            return call->flags[i].value;
    return NULL;
}

static perch_status find_flag(invocation *call, const char *word, const flag **out,
                              perch_error *err)
{
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word, "="), word);
    name_hint hint = hint_for(name);
    for (size_t i = 0; (*out = flag_at(call->chosen, i)); i++) {
        if (same_text(name, (*out)->name) || ((*out)->alias && same_text(name, (*out)->alias)))
            return PERCH_OK;
        hint_offer(&hint, (*out)->name);
    }
    return misuse(call, err, "unknown option '%s'; %s", name, hint_text(&hint));
}

/* Takes the flag at words[*at], and its value, which may be the next word. */
static perch_status take_flag(invocation *call, int count, char **words, int *at, perch_error *err)
{
    const flag *found;
    TRY(find_flag(call, words[*at], &found, err));
    const char *attached = strchr(words[*at], '=');
    if (!found->value && attached)
        return misuse(call, err, "%s takes no value", found->name);
    if (found->value && !attached && (*at + 1 == count || starts_with(words[*at + 1], "--")))
        return misuse(call, err, "%s needs a value: %s", found->name, found->value);
    if (found->value && !found->repeats && flag_value(call, found->name))
        return misuse(call, err, "%s was given twice", found->name);
    const char *value = attached ? attached + 1 : found->value ? words[++*at] : "";
    call->flags[call->flag_count++] = (given_flag){found, value};
    return PERCH_OK;
}

static perch_status check_complete(invocation *call, perch_error *err)
{
    const command *chosen = call->chosen;
    if (chosen->operand && chosen->operand[0] != '[' && !call->operand)
        return misuse(call, err, "%s is missing", chosen->operand);
    const flag *each;
    for (size_t i = 0; (each = flag_at(chosen, i)); i++)
        if (each->required && !flag_value(call, each->name))
            return misuse(call, err, "%s %s is missing", each->alias ? each->alias : each->name,
                          each->value);
    return PERCH_OK;
}

perch_status parse_arguments(invocation *call, int count, char **words, perch_error *err)
{
    bool flags_ended = false;
    for (int at = 0; at < count; at++) {
        const char *word = words[at];
        if (!flags_ended && same_text(word, "--"))
            flags_ended = true;
        else if (!flags_ended && word[0] == '-' && word[1])
            TRY(take_flag(call, count, words, &at, err));
        else if (call->chosen->operand && !call->operand)
            call->operand = word;
        else
            return misuse(call, err, "unexpected argument '%s'", word);
    }
    call->json = flag_value(call, "--json");
    call->quiet = flag_value(call, "--quiet");
    call->wants_help = flag_value(call, "--help");
    return call->wants_help ? PERCH_OK : check_complete(call, err);
}

perch_status flag_integer(invocation *call, const char *name, int64_t least, int64_t *out,
                          perch_error *err)
{
    const char *text = flag_value(call, name);
    if (text && (!parse_integer(text, out) || *out < least))
        return misuse(call, err, "%s must be a whole number of at least %d, not '%s'", name,
                      (int)least, text);
    return PERCH_OK;
}

perch_status flag_pair(invocation *call, const char *name, char separator, int64_t out[2],
                       perch_error *err)
{
    const char *text = flag_value(call, name);
    if (!text)
        return PERCH_OK;
    const char *middle = strchr(text, separator);
    char first[32];
    snprintf(first, sizeof first, "%.*s", middle ? (int)(middle - text) : 0, text);
    if (!middle || !parse_integer(first, &out[0]) || !parse_integer(middle + 1, &out[1]) ||
        out[0] < 0 || out[1] < 0)
        return misuse(call, err, "%s must be two whole numbers such as 1%c4, not '%s'", name,
                      separator, text);
    return PERCH_OK;
}

static bool offers_flag(const char *line, size_t length, const char *name)
{
    const char *at = memmem(line, length, name, strlen(name));
    return at && at[-1] == ' ' && strchr(" =\n", at[strlen(name)]);
}

/* The user's own command, less the flags that the line gives anew. */
static void print_mended_command(const invocation *call, const char *line, size_t length)
{
    const bool operand_is_dashed = call->operand && call->operand[0] == '-';
    fprintf(stderr, "    perch %s", call->chosen->name);
    if (call->operand && !operand_is_dashed)
        write_shell_word(stderr, call->operand);
    for (const given_flag *each = call->flags; each < call->flags + call->flag_count; each++)
        if (!offers_flag(line, length, each->which->name))
            write_shell_flag(stderr, each->which->alias ? each->which->alias : each->which->name,
                             each->which->value ? each->value : NULL);
    const size_t indent = strspn(line, " ");
    fprintf(stderr, " %.*s", (int)(length - indent), line + indent);
    if (operand_is_dashed) {
        write_shell_word(stderr, "--");
        write_shell_word(stderr, call->operand);
    }
}

void print_failure(const invocation *call, const char *message)
{
    fputs("perch: ", stderr);
    for (const char *line = message; line;) {
        const size_t length = strcspn(line, "\n");
        if (starts_with(line, OFFERED_FLAGS))
            print_mended_command(call, line, length);
        else
            fwrite(line, 1, length, stderr);
        fputc('\n', stderr);
        line = line[length] ? line + length + 1 : NULL;
    }
}

/* Adds a word after a space, or nothing for NULL. */
static void add_word(written_form *form, const char *word)
{
    const size_t length = strlen(form->text);
    if (word)
        snprintf(form->text + length, sizeof form->text - length, " %s", word);
}

written_form form_of_command(const command *chosen)
{
    written_form form = {"perch"};
    add_word(&form, chosen->name);
    add_word(&form, chosen->operand);
    const flag *each;
    for (size_t i = 0; (each = flag_at(chosen, i)); i++)
        if (each->required) {
            add_word(&form, each->alias ? each->alias : each->name);
            add_word(&form, each->value);
        }
    add_word(&form, "[options]");
    return form;
}

written_form form_of_flag(const flag *which)
{
    written_form form;
    snprintf(form.text, sizeof form.text, "%s%s%s", which->alias ? which->alias : "",
             which->alias ? ", " : "", which->name);
    add_word(&form, which->value);
    return form;
}

void print_command_help(const command *chosen)
{
    printf("usage: %s\n\n%s.\n\n", form_of_command(chosen).text, chosen->summary);
    const flag *each;
    for (size_t i = 0; (each = flag_at(chosen, i)); i++)
        printf("  %-25s %s\n", form_of_flag(each).text, each->help);
}
