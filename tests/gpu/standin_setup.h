#ifndef PERCH_TESTS_GPU_STANDIN_SETUP_H
#define PERCH_TESTS_GPU_STANDIN_SETUP_H

#include "tests/cuda-standin/standin.h"
#include "tests/gpu/gpus.h"

#include <stdlib.h>

static inline void set_or_unset(const char *name, const char *value)
{
    assert_int_equal(value ? setenv(name, value, 1) : unsetenv(name), 0);
}

/* Starts afresh on another machine. `links` is NULL for all pairs. */
static inline void model_gpus(int count, const char *links)
{
    standin_reset();
    set_or_unset("PERCH_STANDIN_GPUS", text_of("%d", count));
    set_or_unset("PERCH_STANDIN_LINKS", links);
    set_or_unset("PERCH_STANDIN_MEMORY", NULL);
    set_or_unset("CUDA_VISIBLE_DEVICES", NULL);
}

static inline void assert_nothing_alive(void)
{
    const standin_inventory alive = standin_take_inventory();
    assert_int_equal(alive.device_bytes + alive.allocations + alive.imports, 0);
    assert_int_equal(alive.pinned_bytes + alive.registrations, 0);
    assert_int_equal(alive.streams + alive.events + alive.modules + alive.contexts, 0);
}

#endif
