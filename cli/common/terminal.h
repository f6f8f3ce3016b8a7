/* The command's observer: notes and a progress bar on standard error, and Ctrl-C. */
#ifndef PERCH_CLI_COMMON_TERMINAL_H
#define PERCH_CLI_COMMON_TERMINAL_H

#include <perch/status.h>

typedef struct terminal {
    int32_t rank;
    bool quiet;
    bool draws_bar;
    bool bar_is_showing;
    double drawn_at;
} terminal;

/* Also takes SIGINT and SIGTERM: the first cancels the work, and a second ends the process. Ranks
 * after the first show only their warnings. */
perch_observer terminal_open(terminal *screen, bool quiet, int32_t rank);

/* Takes the bar away, before anything else is printed. */
void terminal_clear(terminal *screen);

bool terminal_took_signal(void);

/* If a signal was taken, ends the process by it, so that a shell script stops too. */
void terminal_pass_on_signal(void);

#endif
