#include "runtime/dataset/guard.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/mman.h>

/* Above the kernel's usual limit on a process's mappings. */
enum { MOST_GUARDS = 1 << 16 };

struct mapping_guard {
    void *_Atomic start; /* NULL: it is free */
    atomic_size_t bytes;
    atomic_bool has_tripped;
};

/* A signal handler can take no lock, so this is a table that never moves. */
static mapping_guard guards[MOST_GUARDS];
static struct sigaction displaced;

static bool fill_with_zeros(const void *address)
{
    for (mapping_guard *guard = guards; guard < guards + MOST_GUARDS; guard++) {
        void *start = guard->start;
        const size_t bytes = guard->bytes;
        if ((uintptr_t)address - (uintptr_t)start >= bytes || start != guard->start)
            continue;
        guard->has_tripped = true; /* before any thread can see a zero */
        return mmap(start, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
               start;
    }
    return false;
}

/* Only once, since the other handler may have displaced this one, and hand the signal back. */
static void step_aside(void)
{
    sigaction(SIGBUS, &displaced, NULL);
    displaced = (struct sigaction){.sa_handler = SIG_DFL};
}

/* On return the access that failed is tried again. */
static void take_bus_error(int number, siginfo_t *facts, void *context)
{
    (void)context;
    const int code = errno;
    const bool was_sent = facts->si_code <= 0;
    if (was_sent || !fill_with_zeros(facts->si_addr))
        step_aside();
    if (was_sent)
        raise(number);
    errno = code;
}

static bool is_ours(const struct sigaction *action)
{
    return action->sa_sigaction == take_bus_error;
}

/* For each mapping, because the program may have set a handler of its own since the last. */
static void install_handler(void)
{
    const struct sigaction ours = {.sa_sigaction = take_bus_error,
                                   .sa_flags = SA_SIGINFO | SA_ONSTACK};
    struct sigaction before;
    if (sigaction(SIGBUS, &ours, &before) == 0 && !is_ours(&before))
        displaced = before;
}

/* The library may be unloaded. */
__attribute__((destructor)) static void remove_handler(void)
{
    struct sigaction present;
    if (sigaction(SIGBUS, NULL, &present) == 0 && is_ours(&present))
        step_aside();
}

mapping_guard *guard_mapping(void *start, size_t bytes)
{
    install_handler();
    for (mapping_guard *guard = guards; guard < guards + MOST_GUARDS; guard++)
        if (!guard->start &&
            atomic_compare_exchange_strong(&guard->start, &(void *){NULL}, start)) {
            guard->has_tripped = false;
            guard->bytes = bytes;
            return guard;
        }
    return NULL;
}

bool guard_has_tripped(const mapping_guard *guard)
{
    return guard->has_tripped;
}

void guard_release(mapping_guard *guard)
{
    if (!guard)
        return;
    guard->bytes = 0;
    guard->start = NULL;
}
