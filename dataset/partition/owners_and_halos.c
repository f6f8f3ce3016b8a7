#include "dataset/partition/owners_and_halos.h"

#include "base/bitset.h"
#include "base/observer.h"
#include "dataset/format/parts.h"
#include "dataset/format/walk.h"

/* The ids [first, first + count). */
typedef struct id_window {
    int64_t first;
    int64_t count;
    const uint8_t *node_owners;
    uint8_t *owners;
    uint8_t *ascending; /* NULL: every entry is the user's edge */
} id_window;

static perch_status note_owners(void *context, const list_run *run, perch_error *err)
{
    (void)err;
    const id_window window = *(const id_window *)context;
    const uint8_t part = window.node_owners[run->node];
    for (int64_t i = 0; i < run->count; i++) {
        const int64_t at = (run->ids ? run->ids[i] : run->position + i) - window.first;
        if (at >= 0 && at < window.count &&
            (!window.ascending ||
             is_users_edge(window.ascending[at / 8], at, run->sources[i], run->node)))
            window.owners[at] = part;
    }
    return PERCH_OK;
}

perch_status write_edge_owners(array_place place, const perch_dataset *whole,
                               const edge_type *edges, const uint8_t *owners, uint64_t memory,
                               stored_array *out, perch_error *err)
{
    const stored_array like = {.name = "owners", .view = {.dtype = PERCH_U8, .ndim = 1}};
    const list_walk walk = {.dataset = whole,
                            .edges = edges,
                            .with_ids = true,
                            .observer = place.work->observer,
                            .task = "finding the edges' parts"};
    array_writer writer;
    TRY(start_common(place, &like, &writer, err));

    buffer room CLEANUP(buffer_free) = {0};
    /* Eight ids take nine bytes, and windows start at whole bytes of `ascending`. */
    const int64_t groups = (int64_t)MIN(memory / 9, divide_up((uint64_t)edges->id_count, 8));
    TRY(buffer_reserve(&room, 9 * (uint64_t)groups, "the edges' owners", err));
    id_window window = {.node_owners = owners, .owners = room.data};
    window.ascending = edges->ascending.name ? window.owners + 8 * groups : NULL;
    for (; window.first < edges->id_count; window.first += window.count) {
        window.count = MIN(8 * groups, edges->id_count - window.first);
        if (window.ascending)
            TRY(array_read(&edges->ascending, (uint64_t)window.first / 8,
                           divide_up((uint64_t)window.count, 8), window.ascending, err));
        TRY(walk_lists(&walk, note_owners, &window, err));
        TRY(walk_withheld(&walk, note_owners, &window, err));
        TRY(writer_append(&writer, window.owners, window.count, err));
    }
    return builder_finish_array(place.work, &writer, out, err);
}

static perch_status append_members(array_writer *writer, const uint64_t *set, int64_t limit,
                                   perch_error *err)
{
    enum { IDS_AT_A_TIME = 4096 };
    int64_t ids[IDS_AT_A_TIME + 64];
    int64_t count = 0;
    for (size_t word = 0; word < bitset_words(limit); word++) {
        for (uint64_t bits = set[word]; bits; bits &= bits - 1)
            ids[count++] = (int64_t)word * 64 + __builtin_ctzll(bits);
        if (count >= IDS_AT_A_TIME) {
            TRY(writer_append_ids(writer, ids, count, err));
            count = 0;
        }
    }
    return writer_append_ids(writer, ids, count, err);
}

perch_status write_halo(array_place place, size_t type, const uint8_t *owners, int64_t *cut_entries,
                        perch_error *err)
{
    buffer set CLEANUP(buffer_free) = {0};
    const perch_dataset *dataset = place.work->dataset;
    node_type *nodes = &dataset->nodes[type];
    const stored_array like = {.name = "halo", .view = shape_of_ids(nodes->count)};
    TRY(buffer_reserve(&set, bitset_size(nodes->count), "a halo", err));
    TRY(start_divided(place.work, &like, &nodes->halo, err));
    for (size_t part = 0; part < dataset->part_count; part++) {
        array_writer writer;
        int64_t cut;
        TRY(report_progress(place.work->observer, "finding halos", (int64_t)part,
                            (int64_t)dataset->part_count, err));
        TRY(part_find_halo(dataset, part, type, owners, set.data, &cut, err));
        TRY(start_slice(place, part, &like, &writer, err));
        TRY(append_members(&writer, set.data, nodes->count, err));
        TRY(builder_finish_array(place.work, &writer, &nodes->halo.slices[part], err));
        nodes->halo.view.shape[0] += writer.shape.shape[0];
        *cut_entries += cut;
    }
    return PERCH_OK;
}
