/* `loader.fanout`: as it is written, and as samplers use it. */
#ifndef PERCH_RUNTIME_JOB_FANOUT_H
#define PERCH_RUNTIME_JOB_FANOUT_H

#include "dataset/format/dataset.h"
#include "runtime/job/settings.h"

perch_status fanout_parse(arena *pool, const doc_node *value, fanout_setting *out,
                          perch_error *err);
json_t *fanout_describe(const fanout_setting *setting);

typedef struct fanouts {
    const int32_t *counts;
    int32_t hops;
    bool by_type; /* `counts` has the hops of each edge type in turn */
} fanouts;

static inline int32_t fanout_of(fanouts all, size_t relation, int32_t hop)
{
    return all.counts[(all.by_type ? relation * (size_t)all.hops : 0) + (size_t)hop];
}

/* The result is by type. */
perch_status fanout_resolve(arena *pool, const fanout_setting *setting,
                            const perch_dataset *dataset, fanouts *out, perch_error *err);

#endif
