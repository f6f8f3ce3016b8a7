#include "tests/cuda-standin/driver/region.h"

#include "tests/cuda-standin/driver/object.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { ALLOCATION_ALIGNMENT = 256 };

static region *regions; /* in order of address */
static size_t region_count;

uint64_t fresh_device_address(uint64_t bytes)
{
    static uint64_t unused = DEVICE_MEMORY_START;
    const uint64_t start = unused + GIB + ALLOCATION_ALIGNMENT;
    unused = round_up(start + bytes, GIB);
    return start;
}

static size_t first_ending_after(uint64_t address)
{
    size_t low = 0;
    for (size_t high = region_count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (regions[middle].start + regions[middle].bytes > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

region *region_within(uint64_t address, uint64_t bytes)
{
    const size_t index = first_ending_after(address);
    if (index == region_count)
        return NULL;
    region *next = &regions[index];
    return next->start < size_add(address, bytes) ? next : NULL;
}

region *pinned_within(const void *host, uint64_t bytes)
{
    const uint64_t address = (uintptr_t)host;
    if (address >= REGISTERED_START)
        return NULL;
    bytes = MIN(bytes, REGISTERED_START - address);
    region *allocated = region_within(address, bytes);
    return allocated ? allocated : region_within(REGISTERED_START + address, bytes);
}

region *region_imported(const context *opener, uint64_t token)
{
    for (size_t i = 0; i < region_count; i++)
        if (regions[i].kind == REGION_IMPORTED && regions[i].owner == opener &&
            regions[i].shared->name.token == token)
            return &regions[i];
    return NULL;
}

static void count_region(const region *self, int change)
{
    if (self->kind == REGION_DEVICE) {
        driver.inventory.allocations += change;
        driver.inventory.device_bytes += change * self->bytes;
        self->owner->used_bytes += change * self->bytes;
    } else if (self->kind == REGION_IMPORTED) {
        driver.inventory.imports += change;
    } else {
        driver.inventory.registrations += change;
        driver.inventory.pinned_bytes += change * self->bytes;
    }
}

void region_add(region made)
{
    regions = with_room(regions, region_count, sizeof *regions);
    const size_t index = first_ending_after(made.start);
    memmove(regions + index + 1, regions + index, (region_count++ - index) * sizeof *regions);
    made.id = take_ids(1);
    regions[index] = made;
    count_region(&made, 1);
    driver.inventory.allocation_calls++;
}

static void free_pages(const region *self)
{
    if (self->shared && segment_withdraw(self->shared)) {
        complain_of_call("0x%" PRIx64 " is freed while another process has it open", self->start);
        spoil_exit();
    }
    munmap(self->data, self->bytes);
}

void region_remove(region *self)
{
    count_region(self, -1);
    if (self->kind == REGION_IMPORTED)
        segment_close(self->shared);
    else if (self->kind != REGION_REGISTERED)
        free_pages(self);
    memmove(self, self + 1, (regions + --region_count - self) * sizeof *regions);
}

void drop_regions(const context *owner)
{
    for (size_t i = region_count; i-- > 0;)
        if (regions[i].owner == owner)
            region_remove(&regions[i]);
}

static const char *why_absent(uint64_t address)
{
    if (address >= DEVICE_MEMORY_START)
        return "is in no allocation: out of bounds, or freed";
    if (address >= REGISTERED_START)
        return "is in no registration: out of bounds, or unregistered";
    if (pinned_within(as_pointer(address), 1))
        return "is the host's address of registered memory, not the device's";
    return "is in no memory that the GPU knows";
}

static const char *why_barred(const region *self, const context *viewer)
{
    if (region_is_withdrawn(self))
        return "has been freed by the process that exported it";
    if (self->kind == REGION_IMPORTED)
        return self->owner == viewer ? NULL : "was imported by another context";
    if (self->kind == REGION_DEVICE)
        return self->owner == viewer || viewer->reaches >> self->owner->ordinal & 1
                   ? NULL
                   : "is on another device, to which peer access is not enabled";
    if (self->kind == REGION_REGISTERED && !self->mapped)
        return "was registered without DEVICEMAP";
    return self->portable || self->owner == viewer
               ? NULL
               : "was registered in another context without PORTABLE";
}

const char *find_window(const void *viewer, uint64_t address, window *out)
{
    region *found = region_within(address, 1);
    if (!found)
        return why_absent(address);
    *out = (window){found->start, found->bytes, found->data, region_disguise(found),
                    .writable = !found->read_only};
    if (region_is_on_device(found)) {
        const bool local = found->owner == viewer && !found->on_peer;
        out->loaded_bytes = local ? &found->reads.local_bytes : &found->reads.peer_bytes;
    } else {
        out->loaded_bytes = &found->reads.host_bytes;
        out->loaded_lines = &found->reads.host_lines;
    }
    return why_barred(found, viewer);
}

EXPORTED standin_reads standin_reads_of(const void *address)
{
    driver_lock();
    const region *found = region_within((uintptr_t)address, 1);
    if (!found)
        found = pinned_within(address, 1);
    if (!found) {
        complain("standin_reads_of: %p is in no allocation or registration", address);
        abort();
    }
    const standin_reads reads = found->reads;
    driver_unlock();
    return reads;
}
