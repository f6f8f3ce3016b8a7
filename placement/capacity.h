/* Whether a plan fits its memories, and how much more would. */
#ifndef PERCH_PLACEMENT_CAPACITY_H
#define PERCH_PLACEMENT_CAPACITY_H

#include "placement/plan.h"

/* PERCH_EBUDGET, naming the first rule that overfills a memory, the memory and both sizes. */
perch_status plan_check(const plan *subject, perch_error *err);

/* The least that is free in any of the memories. */
perch_status plan_free_bytes(const plan *subject, const size_t *memories, size_t count,
                             uint64_t *out, perch_error *err);

/* The longest prefix of `wanted->rows` that such a rule could place without overfilling its
 * memories. Tables stop where a memory would hold more than `cache` bytes of their rows, and lists
 * then go on alone. */
perch_status plan_fitting(const plan *subject, const rule *wanted, uint64_t cache, row_set *out,
                          perch_error *err);

#endif
