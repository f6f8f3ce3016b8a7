#include "dataset/format/mapping_guard.h"

#include <perch/dataset.h>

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

bool perch_recover_bus_error(const void *address)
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

mapping_guard *guard_mapping(void *start, size_t bytes)
{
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
