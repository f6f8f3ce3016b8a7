#include "base/pages.h"

#include "base/checked.h"
#include "base/file.h"
#include "base/number.h"

#include <numaif.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef PERCH_HAS_ASAN
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes) ((void)(start), (void)(bytes))
#define ASAN_UNPOISON_MEMORY_REGION(start, bytes) ((void)(start), (void)(bytes))
#endif

#define HUGE_PAGE (2 * MIB)

uint64_t ledger_left(const ledger *budget)
{
    return size_sub(budget->limit, atomic_load(&budget->used));
}

perch_status ledger_charge(ledger *budget, uint64_t bytes, const char *what, perch_error *err)
{
    uint64_t used = atomic_load(&budget->used);
    do {
        if (bytes > size_sub(budget->limit, used))
            return fail(
                err, PERCH_EBUDGET, "%s would take %s, but only %s of the %s %s is left", what,
                bytes_text(bytes).text, bytes_text(size_sub(budget->limit, used)).text,
                bytes_text(budget->limit).text, budget->name ? budget->name : "budget.host");
    } while (!atomic_compare_exchange_weak(&budget->used, &used, used + bytes));
    return PERCH_OK;
}

/* Charges for the step from the buffer's capacity up to a larger one, which is then its own. */
static perch_status charge(buffer *room, uint64_t capacity, const char *what, perch_error *err)
{
    ledger *planned = room->budget ? room->budget->planned : NULL;
    const uint64_t more = capacity - room->capacity;
    if (room->budget)
        TRY(ledger_charge(planned && !room->capacity ? planned : room->budget, more, what, err));
    room->growth += planned && room->capacity ? more : 0;
    room->capacity = capacity;
    return PERCH_OK;
}

/* The step down to a smaller one. */
static void refund(buffer *room, uint64_t capacity)
{
    ledger *budget = room->budget;
    const uint64_t less = room->capacity - capacity;
    const uint64_t growth = MIN(less, room->growth);
    if (budget) {
        atomic_fetch_sub(&budget->used, growth);
        atomic_fetch_sub(&(budget->planned ? budget->planned : budget)->used, less - growth);
    }
    room->growth -= growth;
    room->capacity = capacity;
}

uint64_t buffer_footprint(uint64_t bytes)
{
    return round_up(bytes, (uint64_t)sysconf(_SC_PAGESIZE));
}

/* The kernel uses huge pages only for aligned ranges that lie wholly within the mapping, so the
 * start is aligned, and the ragged end stays in small pages and never exceeds what was charged. */
static void *map_pages(size_t bytes)
{
    const size_t slack = bytes >= HUGE_PAGE ? HUGE_PAGE : 0;
    char *mapped = mmap(NULL, size_add(bytes, slack), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped == MAP_FAILED)
        return NULL;
    if (!slack)
        return mapped;
    const size_t lead = round_up((uintptr_t)mapped, HUGE_PAGE) - (uintptr_t)mapped;
    if (lead)
        munmap(mapped, lead);
    munmap(mapped + lead + bytes, slack - lead);
    madvise(mapped + lead, bytes, MADV_HUGEPAGE); /* advice only: small pages work too */
    return mapped + lead;
}

static void unmap_pages(void *data, size_t bytes)
{
    if (data) {
        ASAN_UNPOISON_MEMORY_REGION(data, bytes);
        munmap(data, bytes);
    }
}

static perch_status enlarge(buffer *room, uint64_t bytes, const char *what, perch_error *err)
{
    const buffer old = *room;
    /* Growing by half again keeps repeated growth linear, but must not be what breaks a budget. */
    if (charge(room, buffer_footprint(MAX(bytes, old.capacity + old.capacity / 2)), what, NULL))
        TRY(charge(room, buffer_footprint(bytes), what, err));
    void *data = map_pages(room->capacity);
    if (!data) {
        refund(room, old.capacity);
        return fail(err, PERCH_ENOMEM, "out of memory for %s (%s)", what, bytes_text(bytes).text);
    }
    if (old.data) {
        ASAN_UNPOISON_MEMORY_REGION(old.data, old.capacity);
        memcpy(data, old.data, old.capacity);
    }
    unmap_pages(old.data, old.capacity);
    room->data = data;
    ASAN_POISON_MEMORY_REGION((char *)data + bytes, room->capacity - bytes);
    return PERCH_OK;
}

perch_status buffer_attach(buffer *room, int fd, uint64_t bytes, const char *what, perch_error *err)
{
    const uint64_t capacity = buffer_footprint(MAX(bytes, 1));
    TRY(charge(room, capacity, what, err));
    void *aligned = map_pages(capacity);
    if (!aligned || mmap(aligned, capacity, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd,
                         0) == MAP_FAILED) {
        unmap_pages(aligned, capacity);
        refund(room, 0);
        return fail(err, PERCH_ENOMEM, "out of memory for %s (%s)", what, bytes_text(bytes).text);
    }
    madvise(aligned, capacity, MADV_HUGEPAGE);
    room->data = aligned;
    return PERCH_OK;
}

perch_status buffer_share(buffer *room, uint64_t bytes, const char *what, int *fd, perch_error *err)
{
    *fd = memfd_create("perch-store", MFD_CLOEXEC);
    if (*fd < 0 || ftruncate(*fd, (off_t)buffer_footprint(MAX(bytes, 1))) != 0)
        return fail_errno(err, "cannot make %s of shared memory for %s", bytes_text(bytes).text,
                          what);
    return buffer_attach(room, *fd, bytes, what, err);
}

uint64_t buffer_next_capacity(const buffer *room, uint64_t bytes)
{
    return buffer_footprint(MAX(bytes, room->budget ? 0 : room->capacity + room->capacity / 2));
}

static perch_status replace_foreign(buffer *room, uint64_t bytes, const char *what,
                                    perch_error *err)
{
    TRY(charge(room, buffer_next_capacity(room, bytes), what, err));
    if (room->data)
        room->foreign->give_back(room->foreign, room->data);
    room->data = NULL;
    const perch_status status =
        room->foreign->take(room->foreign, room->capacity, what, &room->data, err);
    if (status != PERCH_OK)
        refund(room, 0);
    return status;
}

perch_status buffer_reserve(buffer *room, uint64_t bytes, const char *what, perch_error *err)
{
    if (!room->data || bytes > room->capacity)
        return (room->foreign ? replace_foreign : enlarge)(room, MAX(bytes, 1), what, err);
    if (!room->foreign)
        ASAN_UNPOISON_MEMORY_REGION(room->data, bytes);
    return PERCH_OK;
}

perch_status buffer_plan(buffer *room, uint64_t bytes, const char *what, uint64_t *total,
                         perch_error *err)
{
    *total = size_add(*total, buffer_footprint(MAX(bytes, 1)));
    return room ? buffer_reserve(room, bytes, what, err) : PERCH_OK;
}

perch_status buffer_place(buffer *room, const int *nodes, size_t count, perch_error *err)
{
    enum { WORD_BITS = 8 * sizeof(unsigned long) };
    unsigned long mask[MOST_NUMA_NODES / WORD_BITS] = {0};
    for (size_t i = 0; i < count; i++) {
        if (nodes[i] < 0 || nodes[i] >= MOST_NUMA_NODES)
            return fail(err, PERCH_EINVAL, "there is no NUMA node %d", nodes[i]);
        mask[nodes[i] / WORD_BITS] |= 1UL << (nodes[i] % WORD_BITS);
    }
    /* Preferred, not bound: a full node then costs speed, where binding would kill the process. */
    const int mode = count > 1 ? MPOL_INTERLEAVE : MPOL_PREFERRED;
    if (mbind(room->data, room->capacity, mode, mask, MOST_NUMA_NODES + 1, 0) != 0)
        return fail_errno(err, "cannot place pages on NUMA node %d", nodes[0]);
    return PERCH_OK;
}

void buffer_shrink(buffer *room)
{
    const ledger *budget = room->budget;
    if (!room->growth || room->foreign || budget->used <= ledger_left(budget->planned))
        return;
    const size_t planned = room->capacity - room->growth;
    unmap_pages((char *)room->data + planned, room->growth);
    refund(room, planned);
}

void buffer_clear(buffer *room)
{
    if (!room->data)
        return;
    ASAN_UNPOISON_MEMORY_REGION(room->data, room->capacity);
    memset(room->data, 0, room->capacity);
}

void buffer_free(buffer *room)
{
    if (!room->foreign)
        unmap_pages(room->data, room->capacity);
    else if (room->data)
        room->foreign->give_back(room->foreign, room->data);
    refund(room, 0);
    *room = (buffer){.budget = room->budget, .foreign = room->foreign};
}

uint64_t peak_resident_bytes(void)
{
    return file_number_after("/proc/self/status", "VmHWM:", 10) * KIB;
}
