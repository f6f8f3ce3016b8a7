/* The library takes no signal. This is inline, so that a program which wants it has it as its own.
 * It needs POSIX's sigaction. */
#ifndef PERCH_SIGNALS_H
#define PERCH_SIGNALS_H

#include <errno.h>
#include <perch/dataset.h>
#include <signal.h>
#include <string.h>

static struct sigaction perch_displaced_action;

/* On return, the access that failed is tried again. */
static inline void perch_take_bus_error(int number, siginfo_t *facts, void *context)
{
    const int code = errno;
    const bool was_sent = facts->si_code <= 0;
    (void)context;
    if (was_sent || !perch_recover_bus_error(facts->si_addr)) {
        sigaction(number, &perch_displaced_action, NULL);
        /* That handler may have displaced this one in its turn, and hand the signal back. */
        memset(&perch_displaced_action, 0, sizeof perch_displaced_action);
        perch_displaced_action.sa_handler = SIG_DFL;
    }
    if (was_sent)
        raise(number);
    errno = code;
}

/* Makes a dataset's file that is truncated under a job end that job with an error, and not the
 * process with SIGBUS. Any other SIGBUS goes to the handler that was there. Call it again after
 * installing another. */
static inline void perch_catch_bus_errors(void)
{
    struct sigaction action;
    struct sigaction before;
    memset(&action, 0, sizeof action);
    action.sa_sigaction = perch_take_bus_error;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    if (sigaction(SIGBUS, &action, &before) == 0 && before.sa_sigaction != perch_take_bus_error)
        perch_displaced_action = before;
}

#endif
