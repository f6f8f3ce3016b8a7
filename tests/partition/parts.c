#include "tests/partition/parts.h"

#include "dataset/format/check.h"

typedef struct tally {
    const perch_dataset *whole;
    const perch_dataset *divided;
    int64_t nodes[MOST_PARTS];
    int64_t edges[MOST_PARTS];
    int64_t train[MOST_PARTS];
    int64_t halo[MOST_PARTS];
    int64_t entries;
    int64_t cut;
} tally;

perch_dataset *open_dataset(const char *folder)
{
    perch_dataset *dataset;
    assert_ok(perch_dataset_open(folder, &dataset, ERR));
    return dataset;
}

perch_status try_verify(const char *folder)
{
    char *report = NULL;
    const perch_status status = perch_verify(folder, NULL, &report, ERR);
    perch_free(report);
    return status;
}

static int64_t id_of(const stored_array *array, int64_t index)
{
    return id_at(array->view.dtype, array->view.data, index);
}

static void assert_copied(const stored_array *from, const stored_array *to)
{
    assert_non_null(strstr(to->path, "/common/"));
    assert_int_equal(to->view.dtype, from->view.dtype);
    assert_int_equal(array_bytes(&to->view), array_bytes(&from->view));
    assert_memory_equal(to->view.data, from->view.data, array_bytes(&from->view));
}

static void assert_all_copied(const array_list *from, const array_list *to)
{
    assert_int_equal(to->count, from->count);
    for (size_t i = 0; i < from->count; i++)
        assert_copied(&from->items[i], array_named(to, from->items[i].name));
}

static void assert_dealt(const stored_array *from, const stored_array *to, const uint8_t *owners,
                         size_t parts)
{
    const size_t bytes = array_row_bytes(from);
    assert_null(to->view.data);
    assert_int_equal(to->view.shape[0], from->view.shape[0]);
    for (size_t part = 0; part < parts; part++) {
        stored_array slice = to->slices[part];
        assert_null(slice.mapping);
        assert_non_null(strstr(slice.path, text_of("/part-%zu/", part)));
        assert_ok(array_open(&slice, ERR));
        size_t rows = 0;
        for (size_t row = 0; row < (size_t)from->view.shape[0]; row++)
            if (owners[row] == part)
                assert_memory_equal((const char *)slice.view.data + rows++ * bytes,
                                    (const char *)from->view.data + row * bytes, bytes);
        assert_int_equal(slice.view.shape[0], rows);
        array_unmap(&slice);
    }
}

static void assert_halo(tally *sums, size_t type, size_t part)
{
    const node_type *nodes = &sums->divided->nodes[type];
    const uint8_t *owners = nodes->owners.view.data;
    bool *named = test_memory(nodes->count + 1, sizeof *named);
    for (size_t i = 0; i < sums->whole->edge_type_count; i++) {
        const edge_type *edges = &sums->whole->edges[i];
        const uint8_t *parts = sums->divided->nodes[edges->to].owners.view.data;
        for (int64_t v = 0; edges->from == type && v < sums->whole->nodes[edges->to].count; v++)
            for (int64_t at = id_of(&edges->offsets, v); at < id_of(&edges->offsets, v + 1); at++)
                named[id_of(&edges->sources, at)] |= parts[v] == part;
    }
    stored_array slice = nodes->halo.slices[part];
    assert_ok(array_open(&slice, ERR));
    int64_t count = 0;
    for (int64_t v = 0; v < nodes->count; v++)
        if (named[v] && owners[v] != part)
            assert_int_equal(id_of(&slice, count++), v);
    assert_int_equal(slice.view.shape[0], count);
    sums->halo[part] += count;
    array_unmap(&slice);
}

static void assert_node_type(tally *sums, size_t type)
{
    const node_type *from = &sums->whole->nodes[type];
    const node_type *to = &sums->divided->nodes[type];
    const uint8_t *owners = to->owners.view.data;
    assert_int_equal(to->tables.count, from->tables.count);
    for (size_t i = 0; i < from->tables.count; i++)
        if (array_width(&from->tables.items[i].view) == 1)
            assert_copied(&from->tables.items[i], &to->tables.items[i]);
        else
            assert_dealt(&from->tables.items[i], &to->tables.items[i], owners,
                         sums->divided->part_count);
    assert_all_copied(&from->splits, &to->splits);
    assert_all_copied(&from->originals, &to->originals);
    assert_all_copied(&from->classes, &to->classes);
    for (size_t part = 0; part < sums->divided->part_count; part++)
        assert_halo(sums, type, part);
    for (int64_t v = 0; v < from->count; v++)
        sums->nodes[owners[v]]++;
    const stored_array *train = array_named(&from->splits, "train");
    for (int64_t i = 0; train && i < train->view.shape[0]; i++)
        sums->train[owners[id_of(train, i)]]++;
}

static void assert_edge_type(tally *sums, size_t type)
{
    const edge_type *from = &sums->whole->edges[type];
    const edge_type *to = &sums->divided->edges[type];
    const size_t parts = sums->divided->part_count;
    const uint8_t *owners = sums->divided->nodes[to->to].owners.view.data;
    const uint8_t *source_owners = sums->divided->nodes[to->from].owners.view.data;
    uint8_t *entry_owners = test_memory(from->count + 1, 1);
    for (int64_t v = 0; v < sums->whole->nodes[from->to].count; v++)
        for (int64_t at = id_of(&from->offsets, v); at < id_of(&from->offsets, v + 1); at++) {
            entry_owners[at] = owners[v];
            sums->edges[owners[v]]++;
            sums->cut += source_owners[id_of(&from->sources, at)] != owners[v];
        }
    sums->entries += from->count;
    assert_copied(&from->offsets, &to->offsets);
    assert_dealt(&from->sources, &to->sources, entry_owners, parts);
    assert_int_equal(!to->ids.name, !from->ids.name);
    if (from->ids.name)
        assert_dealt(&from->ids, &to->ids, entry_owners, parts);
    if (from->ascending.name)
        assert_copied(&from->ascending, &to->ascending);
    assert_int_equal(!to->owners.name, from->reverse_of != NOT_A_REVERSE);
    assert_int_equal(to->tables.count, from->tables.count);
    for (size_t i = 0; i < from->tables.count; i++)
        assert_dealt(&from->tables.items[i], &to->tables.items[i], to->owners.view.data, parts);
    assert_all_copied(&from->splits, &to->splits);
}

void assert_divided(const perch_dataset *whole, const char *folder, const json_t *report)
{
    assert_ok(try_verify(folder));
    perch_dataset *divided = open_dataset(folder);
    tally sums = {.whole = whole, .divided = divided};
    assert_int_equal(divided->node_type_count, whole->node_type_count);
    assert_int_equal(divided->edge_type_count, whole->edge_type_count);
    for (size_t i = 0; i < whole->node_type_count; i++)
        assert_node_type(&sums, i);
    for (size_t i = 0; i < whole->edge_type_count; i++)
        assert_edge_type(&sums, i);
    assert_near(number_in(report, "edge_cut"), (double)sums.cut / (double)MAX(sums.entries, 1),
                1e-9);
    assert_int_equal(json_array_size(json_at(report, "parts")), divided->part_count);
    for (size_t part = 0; part < divided->part_count; part++) {
        const json_t *entry = json_array_get(json_at(report, "parts"), part);
        assert_int_equal(json_integer_at(entry, "nodes"), sums.nodes[part]);
        assert_int_equal(json_integer_at(entry, "edges"), sums.edges[part]);
        assert_int_equal(json_integer_at(entry, "train"), sums.train[part]);
        assert_int_equal(json_integer_at(entry, "halo"), sums.halo[part]);
    }
    perch_dataset_close(divided);
}
