#include "cli/common/terminal.h"

#include "base/clock.h"
#include "base/names.h"

#include <perch/signals.h>

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { BAR_WIDTH = 30 };
#define SECONDS_BETWEEN_DRAWS 0.1

static volatile sig_atomic_t signal_taken;

static void take_signal(int number)
{
    signal_taken = number;
}

bool terminal_took_signal(void)
{
    return signal_taken != 0;
}

static bool is_cancelled(void *context)
{
    (void)context;
    return terminal_took_signal();
}

void terminal_clear(terminal *screen)
{
    if (screen->bar_is_showing)
        fputs("\r\033[K", stderr);
    screen->bar_is_showing = false;
}

static void show_message(void *context, perch_log_level level, const char *message)
{
    terminal *screen = context;
    if (level == PERCH_LOG_INFO && screen->quiet)
        return;
    terminal_clear(screen);
    if (screen->rank > 0)
        fprintf(stderr, "perch: warning: rank %d: %s\n", screen->rank, message);
    else
        fprintf(stderr, "%s%s\n", level == PERCH_LOG_WARNING ? "perch: warning: " : "", message);
}

static void show_progress(void *context, const char *task, int64_t done, int64_t total)
{
    terminal *screen = context;
    const double now = clock_seconds();
    if (!screen->draws_bar || total <= 0 || now - screen->drawn_at < SECONDS_BETWEEN_DRAWS)
        return;
    const double share = done < total ? (double)done / (double)total : 1;
    char bar[BAR_WIDTH + 1] = {0};
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = i < (int)(share * BAR_WIDTH) ? '#' : '-';
    fprintf(stderr, "\r%-16s [%s] %3.0f%%\033[K", task, bar, 100 * share);
    screen->drawn_at = now;
    screen->bar_is_showing = true;
}

perch_observer terminal_open(terminal *screen, bool quiet, int32_t rank)
{
    quiet |= rank > 0;
    const char *kind = getenv("TERM");
    *screen = (terminal){.rank = rank,
                         .quiet = quiet,
                         .draws_bar =
                             !quiet && isatty(STDERR_FILENO) && !(kind && same_text(kind, "dumb"))};
    const struct sigaction once = {.sa_handler = take_signal,
                                   .sa_flags = SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &once, NULL);
    sigaction(SIGTERM, &once, NULL);
    perch_catch_bus_errors();
    signal(SIGXFSZ, SIG_IGN); /* a write past the limit on file size is then an ordinary error */
    return (perch_observer){sizeof(perch_observer), screen, show_message, show_progress,
                            is_cancelled};
}

void terminal_pass_on_signal(void)
{
    if (signal_taken)
        raise(signal_taken);
}
