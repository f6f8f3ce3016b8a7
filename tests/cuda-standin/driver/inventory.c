/* What is alive, and the verdict on it when a context ends and when the process does. */
#include "tests/cuda-standin/driver/driver.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define LIVE_COUNTS(X)                                                                             \
    X(device_bytes)                                                                                \
    X(allocations)                                                                                 \
    X(imports) X(pinned_bytes) X(registrations) X(streams) X(events) X(modules) X(contexts)

static pid_t spoiled_process;

void spoil_exit(void)
{
    spoiled_process = getpid();
}

/* If `more` counts anything alive that `fewer` does not, says so and returns true. */
static bool tell_of_excess(const char *when, standin_inventory more, standin_inventory fewer)
{
    char list[512];
    int used = 0;
#define LIST(count)                                                                                \
    if (more.count != fewer.count)                                                                 \
        used += snprintf(list + used, sizeof list - used, " %s=%" PRIu64, #count,                  \
                         more.count - fewer.count);
    LIVE_COUNTS(LIST)
#undef LIST
    if (used)
        complain("leak: alive %s:%s", when, list);
    return used > 0;
}

void record_leaks(const context *owner, standin_inventory before)
{
    char when[64];
    snprintf(when, sizeof when, "at the last release of device %d's context", owner->ordinal);
    if (tell_of_excess(when, before, driver.inventory))
        spoil_exit();
#define KEEP(count) driver.leaked.count += before.count - driver.inventory.count;
    LIVE_COUNTS(KEEP)
#undef KEEP
    driver.inventory = before;
}

EXPORTED standin_inventory standin_take_inventory(void)
{
    driver_lock();
    const standin_inventory taken = driver.inventory;
    driver_unlock();
    return taken;
}

EXPORTED void standin_reset(void)
{
    driver_lock();
    if (tell_of_excess("at standin_reset", driver.inventory, driver.leaked))
        abort();
    driver_forget();
    driver_unlock();
}

/* A forked child is not blamed for what its parent made. */
__attribute__((destructor)) static void judge_at_exit(void)
{
    if (driver_is_inherited())
        return;
    driver_lock();
    const bool failed =
        tell_of_excess("at exit", driver.inventory, driver.leaked) || spoiled_process == getpid();
    driver_unlock();
    if (!failed)
        return;
    complain("the exit status is 1 because of the mistakes told above");
    fflush(NULL);
    _exit(EXIT_FAILURE);
}
