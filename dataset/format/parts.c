#include "dataset/format/parts.h"

#include "base/bitset.h"
#include "base/file.h"
#include "dataset/format/walk.h"

#include <limits.h>

bool part_is_present(const perch_dataset *dataset, size_t part)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" PART_FOLDER, dataset->path, part);
    return path_is_folder(path);
}

int64_t part_edges(const perch_dataset *dataset, size_t part)
{
    int64_t entries = 0;
    for (size_t i = 0; i < dataset->edge_type_count; i++)
        entries += dataset->edges[i].sources.slices[part].view.shape[0];
    return entries;
}

int64_t part_halo(const perch_dataset *dataset, size_t part)
{
    int64_t nodes = 0;
    for (size_t i = 0; i < dataset->node_type_count; i++)
        nodes += dataset->nodes[i].halo.slices[part].view.shape[0];
    return nodes;
}

static perch_status mark_foreign(row_reader *sources, size_t part, const uint8_t *owners,
                                 uint64_t *halo, int64_t *cut_entries, perch_error *err)
{
    while (rows_remain(sources)) {
        row_run run;
        TRY(rows_take(sources, INT64_MAX, &run, err));
        int64_t cut = 0;
        for (const int64_t *id = run.ids; id < run.ids + run.count; id++) {
            const bool is_foreign = owners[*id] != part;
            halo[*id / 64] |= (uint64_t)is_foreign << *id % 64;
            cut += is_foreign;
        }
        *cut_entries += cut;
    }
    return PERCH_OK;
}

perch_status part_find_halo(const perch_dataset *dataset, size_t part, size_t type,
                            const uint8_t *owners, uint64_t *halo, int64_t *cut_entries,
                            perch_error *err)
{
    const int64_t nodes = dataset->nodes[type].count;
    memset(halo, 0, bitset_size(nodes));
    *cut_entries = 0;
    for (size_t i = 0; i < dataset->edge_type_count; i++) {
        if (dataset->edges[i].from != type)
            continue;
        stored_array slice CLEANUP(array_unmap) = dataset->edges[i].sources.slices[part];
        TRY(array_open(&slice, err));
        row_reader sources CLEANUP(rows_close) = ids_below(&slice, nodes);
        TRY(mark_foreign(&sources, part, owners, halo, cut_entries, err));
    }
    return PERCH_OK;
}
