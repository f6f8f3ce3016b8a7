/* Writing commands that a person can paste into a shell. */
#ifndef PERCH_BASE_SHELL_H
#define PERCH_BASE_SHELL_H

#include <stdio.h>

/* Writes a space and the word, in quotes if it needs them. */
void write_shell_word(FILE *stream, const char *word);

/* The same for a flag and its value, which is NULL if it takes none. */
void write_shell_flag(FILE *stream, const char *flag, const char *value);

/* A line of an error's message that starts so holds flags that mend the command which failed. */
#define OFFERED_FLAGS "    --"

#endif
