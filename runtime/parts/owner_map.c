#include "runtime/parts/owner_map.h"

#include "base/checked.h"

static perch_status enter_ids(owner_map *index, const char *path, perch_error *err)
{
    const part_run held = index->parts->held;
    const size_t words = bitset_words(index->count);
    TRY(buffer_reserve(&index->directories, size_mul(held.count * words, sizeof(directory_word)),
                       "finding a part's rows", err));
    directory_word *directories = index->directories.data;
    for (size_t word = 0; word < words; word++) {
        for (size_t i = 0; i < held.count; i++)
            directories[i * words + word].before = index->owned[held.first + i];
        for (int64_t id = 64 * (int64_t)word; id < MIN(64 * (int64_t)word + 64, index->count);
             id++) {
            const size_t owner = index->owners[id];
            index->owned[owner]++;
            if (run_has(held, owner))
                directories[(owner - held.first) * words + word].members |= UINT64_C(1) << id % 64;
        }
    }
    for (size_t owner = index->parts->count; owner < MOST_PARTS; owner++)
        if (index->owned[owner])
            return fail(err, PERCH_EFORMAT, "%s: damaged: it names part %zu of %zu", path, owner,
                        index->parts->count);
    return PERCH_OK;
}

perch_status owner_map_open(owner_map *out, const part_ranks *parts, const stored_array *owners,
                            perch_error *err)
{
    *out = (owner_map){parts, .count = owners->view.shape[0]};
    TRY(buffer_reserve(&out->owner_bytes, (uint64_t)out->count + 1, "the parts' owners", err));
    TRY(array_read(owners, 0, (size_t)out->count, out->owner_bytes.data, err));
    out->owners = out->owner_bytes.data;
    return enter_ids(out, owners->path, err);
}

perch_status owner_map_of_ranges(owner_map *out, const part_ranks *parts, const int64_t *rows,
                                 perch_error *err)
{
    *out = (owner_map){parts};
    for (size_t i = 0; i < parts->count; i++)
        out->count += rows[i];
    TRY(buffer_reserve(&out->owner_bytes, (uint64_t)out->count, "the ranks' ranges", err));
    uint8_t *next = out->owner_bytes.data;
    out->owners = next;
    for (size_t i = 0; i < parts->count; next += rows[i++])
        memset(next, (int)i, (size_t)rows[i]);
    return enter_ids(out, "the ranks' ranges", err);
}

void owner_map_close(owner_map *index)
{
    buffer_free(&index->directories);
    buffer_free(&index->owner_bytes);
}

perch_status list_index_make(list_index *out, const owner_map *destinations, const int64_t *whole,
                             perch_error *err)
{
    const part_run held = destinations->parts->held;
    uint64_t count = 0;
    for (size_t i = 0; i < held.count; i++)
        count += (uint64_t)destinations->owned[held.first + i] + 1;
    TRY(buffer_reserve(&out->starts, count * sizeof(int64_t), "finding a part's lists", err));
    out->whole = whole;
    int64_t *last[MOST_PARTS];
    int64_t *next = out->starts.data;
    for (size_t i = 0; i < held.count; next += destinations->owned[held.first + i++] + 1)
        out->of_part[i] = last[i] = next;
    for (int64_t v = 0; v < destinations->count; v++) {
        const size_t i = destinations->owners[v] - held.first;
        if (i < held.count) {
            last[i][1] = last[i][0] + whole[v + 1] - whole[v];
            last[i]++;
        }
    }
    return PERCH_OK;
}
