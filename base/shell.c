#include "base/shell.h"

#include "base/names.h"

static void write_quoted(FILE *stream, const char *word)
{
    static const char plain[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
                                "0123456789%+,-./:=@_";
    const char *quote = !*word || word[strspn(word, plain)] ? "'" : "";
    fputs(quote, stream);
    for (; *word; word++)
        if (*word == '\'')
            fputs("'\\''", stream);
        else
            fputc(*word, stream);
    fputs(quote, stream);
}

void write_shell_word(FILE *stream, const char *word)
{
    fputc(' ', stream);
    write_quoted(stream, word);
}

void write_shell_flag(FILE *stream, const char *flag, const char *value)
{
    write_shell_word(stream, flag);
    if (!value)
        return;
    fputc(starts_with(value, "--") ? '=' : ' ', stream);
    write_quoted(stream, value);
}
