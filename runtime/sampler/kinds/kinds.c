/* The table of the kinds of sampling. */
#include "runtime/sampler/kinds/kind.h"

#include "base/checked.h"

extern const sampling_kind weighted_temporal_kind, temporal_kind, weighted_kind, uniform_kind;

/* The last applies to every edge type. */
static const sampling_kind *const kinds[] = {
    &weighted_temporal_kind,
    &temporal_kind,
    &weighted_kind,
    &uniform_kind,
};

void choose_kinds(scheme *sampling)
{
    for (size_t i = 0; i < sampling->dataset->edge_type_count; i++) {
        const sampling_kind *const *kind = kinds;
        while (!(*kind)->applies(sampling, &sampling->relations[i]))
            kind++;
        sampling->relations[i].kind = *kind;
    }
}

kind_scratch scratch_of_kinds(const scheme *sampling)
{
    kind_scratch most = {0};
    for (size_t i = 0; i < sampling->dataset->edge_type_count; i++) {
        const sampling_kind *kind = sampling->relations[i].kind;
        most.for_a_chunk = MAX(most.for_a_chunk, kind->chunk_scratch_bytes);
        most.for_an_edge = MAX(most.for_an_edge, kind->edge_scratch_bytes);
    }
    return most;
}
