/* Jobs at ever tighter budgets. One that opens must finish. */
#ifndef PERCH_TESTS_BUDGET_SEEK_H
#define PERCH_TESTS_BUDGET_SEEK_H

#include "tests/support/check.h"

#include "base/pages.h"

/* Halves its way to the least budget, to within a page, at which `opens` is true. */
static inline void seek_least_budget(bool (*opens)(uint64_t budget, void *context), void *context)
{
    const uint64_t ample = 64 * MIB;
    uint64_t refused = 0;
    uint64_t opened = ample;
    while (opened - refused > buffer_footprint(1)) {
        const uint64_t budget = (refused + opened) / 2;
        *(opens(budget, context) ? &opened : &refused) = budget;
    }
    assert_in_range(opened, 1, ample - 1);
}

#endif
