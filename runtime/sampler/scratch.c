#include "runtime/sampler/scratch.h"

#include "base/checked.h"

int label_hash_bits(uint64_t most)
{
    int bits = 4;
    while (bits < 48 && UINT64_C(1) << bits < size_mul(most, 2))
        bits++;
    return bits;
}

int64_t label_limit(const scheme *sampling, const batch_spec *spec, size_t type)
{
    if (!sampling->disjoint)
        return sampling->dataset->nodes[type].count;
    return (int64_t)MIN(size_mul((uint64_t)spec_root_count(spec), UINT64_C(1) << sampling->id_bits),
                        INT64_MAX / 2);
}

/* A cell per node is the fastest, unless a hash table for this request is so much smaller that it
 * stays in the cache. */
perch_status labels_plan(label_space *space, uint64_t most, int64_t all, uint64_t *total,
                         perch_error *err)
{
    const int bits = label_hash_bits(most);
    const uint64_t hashed_bytes = sizeof(hashed_label) << bits;
    const uint64_t direct_bytes = size_mul((uint64_t)all, sizeof(uint32_t));
    const bool direct =
        space && space->keeps_form ? space->direct.data != NULL : direct_bytes < 4 * hashed_bytes;
    if (!space)
        return buffer_plan(NULL, direct ? direct_bytes : hashed_bytes, NULL, total, err);
    TRY(buffer_plan(direct ? &space->direct : &space->hashed, direct ? direct_bytes : hashed_bytes,
                    "relabelling", total, err));
    space->table.direct = direct ? space->direct.data : NULL;
    space->table.hashed = space->hashed.data;
    space->table.hash_bits = bits;
    return PERCH_OK;
}

perch_status sampler_plan_chunk(sampler *self, const scheme *sampling, uint64_t *total,
                                perch_error *err)
{
    const char *what = "sampling";
    const size_t for_kinds = scratch_of_kinds(sampling).for_a_chunk;
    if (sampling->disjoint)
        TRY(buffer_plan(MEMBER_OF(self, plain_ids), CHUNK_NODES * sizeof(int64_t), what, total,
                        err));
    if (for_kinds)
        TRY(buffer_plan(MEMBER_OF(self, chunk_scratch), for_kinds, what, total, err));
    return buffer_plan(MEMBER_OF(self, lists), CHUNK_NODES * sizeof(list_span), what, total, err);
}
