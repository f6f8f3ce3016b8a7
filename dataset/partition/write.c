#include "dataset/partition/write.h"

#include "base/document.h"
#include "dataset/format/check.h"
#include "dataset/format/parts.h"
#include "dataset/format/walk.h"
#include "dataset/partition/owners_and_halos.h"

#define LEAST_WINDOW_BYTES MIB
#define USUAL_WINDOW_BYTES (256 * MIB)

typedef struct division {
    dataset_builder *work;
    const perch_dataset *whole;
    const uint8_t *const *owners;
    uint64_t window_bytes; /* for write_edge_owners */
    int64_t cut_entries;
    int64_t nodes[MOST_PARTS];
    int64_t train[MOST_PARTS];
} division;

static size_t count_divided_arrays(const perch_dataset *whole)
{
    size_t count = whole->node_type_count; /* the halos */
    for (size_t i = 0; i < whole->edge_type_count; i++)
        count += whole->edges[i].ids.name ? 2 : 1;
    for (size_t i = 0; i < dataset_owner_count(whole); i++) {
        const array_owner owner = dataset_owner_at(whole, i);
        for (size_t k = 0; k < owner.tables->count; k++)
            count += table_is_divided(owner.is_edges, &owner.tables->items[k].view);
    }
    return count;
}

/* A manifest that could not be read back must not be written. The figures bound what an array, a
 * type with its owners and halo, and a slice each add to it. */
static bool manifest_holds(size_t arrays, size_t types, size_t slices)
{
    return 16 * arrays + 64 * types + 2 * slices <= DOCUMENT_MAX_NODES &&
           448 * arrays + 1280 * types + 35 * slices <= DOCUMENT_MAX_BYTES;
}

perch_status partition_check(const perch_dataset *whole, size_t parts, perch_error *err)
{
    if (parts < 2 || parts > MOST_PARTS)
        return fail(err, PERCH_EINVAL, "the number of parts must be from 2 to %d, not %zu%s",
                    MOST_PARTS, parts,
                    parts == 1 ? ": any number of ranks can share the dataset as it is" : "");
    if (whole->part_count > 1)
        return fail(err, PERCH_EINVAL,
                    "%s is already in %zu parts; partition the dataset that it was made from",
                    whole->path, whole->part_count);
    size_t arrays = 0;
    for (array_cursor at = {whole}; next_array(&at); arrays++)
        if (at.array->is_range)
            return fail(err, PERCH_EINVAL,
                        "'%s' is only one rank's range of rows, and cannot be divided",
                        at.array->name);
    const size_t divided = count_divided_arrays(whole);
    size_t most = parts;
    while (most > 1 && !manifest_holds(arrays, dataset_owner_count(whole), divided * most))
        most--;
    if (most < parts)
        return fail(err, PERCH_EUNSUPPORTED,
                    "a manifest cannot describe %zu arrays in %zu parts each; the most is %zu",
                    divided, parts, most);
    return PERCH_OK;
}

/* What is needed beside the window: the scatterer's buffers, readers, the checksum's buffer, a
 * halo. */
static uint64_t buffer_bytes(const perch_dataset *whole)
{
    uint64_t widest = 0;
    int64_t most_nodes = 0;
    for (array_cursor at = {whole}; next_array(&at);)
        widest = MAX(widest, array_row_bytes(at.array));
    for (size_t i = 0; i < whole->node_type_count; i++)
        most_nodes = MAX(most_nodes, whole->nodes[i].count);
    return SCATTER_BYTES + 3 * WALK_BYTES + widest + MIB + (uint64_t)most_nodes / 8;
}

uint64_t partition_fill_bytes(const perch_dataset *whole)
{
    /* A window that is a small share of the ids would take too many passes. */
    enum { MOST_PASSES = 16 };
    uint64_t window = LEAST_WINDOW_BYTES;
    for (size_t i = 0; i < whole->edge_type_count; i++)
        window = MAX(window, (uint64_t)whole->edges[i].id_count / MOST_PASSES);
    return buffer_bytes(whole) + window;
}

/* Tables come with the `owners` of their rows, and all else is copied whole. */
static perch_status write_arrays(array_place place, const char *subfolder, const array_list *from,
                                 const stored_array *owners, array_list *to, perch_error *err)
{
    place.subfolder = subfolder;
    for (size_t i = 0; i < from->count; i++) {
        const stored_array *array = &from->items[i];
        stored_array written;
        TRY(owners && table_is_divided(place.of_edges, &array->view)
                ? scatter_rows(place, array, owners, &written, err)
                : copy_whole(place, array, &written, err));
        TRY(dataset_add_array(place.work->dataset, to, &written, err));
    }
    return PERCH_OK;
}

static perch_status count_nodes(division *self, size_t type, perch_error *err)
{
    const node_type *nodes = &self->whole->nodes[type];
    const size_t parts = self->work->dataset->part_count;
    for (int64_t node = 0; node < nodes->count; node++) {
        const uint8_t part = self->owners[type][node];
        if (part >= parts)
            return fail(err, PERCH_ERANGE,
                        "node %s of '%s' is put in part %d, but there are %zu parts",
                        count_text(node).text, nodes->name, part, parts);
        self->nodes[part]++;
    }
    return PERCH_OK;
}

static perch_status count_training_nodes(division *self, size_t type, perch_error *err)
{
    const node_type *nodes = &self->whole->nodes[type];
    const stored_array *split = array_named(&nodes->splits, TRAIN_SPLIT);
    if (!split)
        return PERCH_OK;
    row_reader ids CLEANUP(rows_close) = ids_below(split, nodes->count);
    while (rows_remain(&ids)) {
        row_run run;
        TRY(rows_take(&ids, INT64_MAX, &run, err));
        for (int64_t i = 0; i < run.count; i++)
            self->train[self->owners[type][run.ids[i]]]++;
    }
    return PERCH_OK;
}

static perch_status write_node_type(division *self, size_t type, perch_error *err)
{
    const node_type *from = &self->whole->nodes[type];
    TRY(count_nodes(self, type, err));
    TRY(count_training_nodes(self, type, err));
    TRY(dataset_add_node_type(self->work->dataset, from->name, from->count, err));
    node_type *to = &self->work->dataset->nodes[type];
    const array_place place = {self->work, from->name, "parts"};
    const stored_array owners = {
        .name = "owners",
        .view = {.data = self->owners[type], .dtype = PERCH_U8, .ndim = 1, .shape = {from->count}}};
    TRY(copy_whole(place, &owners, &to->owners, err));
    TRY(write_arrays(place, "tables", &from->tables, &owners, &to->tables, err));
    TRY(write_arrays(place, "splits", &from->splits, NULL, &to->splits, err));
    TRY(write_arrays(place, "originals", &from->originals, NULL, &to->originals, err));
    return write_arrays(place, "classes", &from->classes, NULL, &to->classes, err);
}

static perch_status write_edge_tables(division *self, const edge_type *from, edge_type *to,
                                      perch_error *err)
{
    const array_place place = {self->work, from->name, "parts", .of_edges = true};
    TRY(write_edge_owners(place, self->whole, from, self->owners[from->to], self->window_bytes,
                          &to->owners, err));
    stored_array owners CLEANUP(array_unmap) = to->owners;
    TRY(array_open(&owners, err));
    TRY(write_arrays(place, "tables", &from->tables, &owners, &to->tables, err));
    return write_arrays(place, "splits", &from->splits, NULL, &to->splits, err);
}

static perch_status write_edge_type(division *self, const edge_type *from, perch_error *err)
{
    const array_place place = {self->work, from->name, "lists", .of_edges = true};
    const uint8_t *owners = self->owners[from->to];
    edge_type to = {.name = from->name,
                    .from = from->from,
                    .to = from->to,
                    .count = from->count,
                    .id_count = from->id_count,
                    .withheld_count = from->withheld_count,
                    .max_degree = from->max_degree,
                    .reverse_of = from->reverse_of};
    TRY(copy_whole(place, &from->offsets, &to.offsets, err));
    TRY(scatter_lists(place, &from->sources, from, owners, &to.sources, err));
    if (from->ids.name)
        TRY(scatter_lists(place, &from->ids, from, owners, &to.ids, err));
    if (from->ascending.name)
        TRY(copy_whole(place, &from->ascending, &to.ascending, err));
    if (from->withheld.name)
        TRY(copy_whole(place, &from->withheld, &to.withheld, err));
    if (from->reverse_of == NOT_A_REVERSE)
        TRY(write_edge_tables(self, from, &to, err));
    return dataset_add_edge_type(self->work->dataset, &to, err);
}

static json_t *describe_division(const division *self)
{
    const perch_dataset *dataset = self->work->dataset;
    json_t *parts = json_array();
    json_int_t all_edges = 0;
    for (size_t part = 0; part < dataset->part_count; part++) {
        const json_int_t edges = part_edges(dataset, part);
        const json_int_t halo = part_halo(dataset, part);
        json_push(&parts,
                  json_pack("{sI sI sI sI}", "nodes", (json_int_t)self->nodes[part], "edges", edges,
                            "train", (json_int_t)self->train[part], "halo", halo));
        all_edges += edges;
    }
    return json_pack("{sf so}", "edge_cut", (double)self->cut_entries / (double)MAX(all_edges, 1),
                     "parts", parts);
}

perch_status partition_fill(dataset_builder *work, const perch_dataset *whole,
                            const uint8_t *const *owners, size_t parts, uint64_t memory,
                            json_t **report, perch_error *err)
{
    const uint64_t allowed = MIN(memory, buffer_bytes(whole) + USUAL_WINDOW_BYTES);
    division self = {.work = work,
                     .whole = whole,
                     .owners = owners,
                     .window_bytes =
                         MAX(allowed, partition_fill_bytes(whole)) - buffer_bytes(whole)};
    work->dataset->part_count = parts;
    for (size_t i = 0; i < whole->node_type_count; i++)
        TRY(write_node_type(&self, i, err));
    for (size_t i = 0; i < whole->edge_type_count; i++)
        TRY(write_edge_type(&self, &whole->edges[i], err));
    for (size_t i = 0; i < whole->node_type_count; i++)
        TRY(write_halo((array_place){work, whole->nodes[i].name, "parts"}, i, owners[i],
                       &self.cut_entries, err));
    TRY(confirm_whole_files(whole, err));
    *report = describe_division(&self);
    return *report ? PERCH_OK : fail_memory(err, "a report");
}

perch_status partition_write(const perch_dataset *whole, const uint8_t *const *owners, size_t parts,
                             const char *output, const perch_observer *observer, json_t **report,
                             perch_error *err)
{
    TRY(partition_check(whole, parts, err));
    dataset_builder work CLEANUP(builder_end) = {0};
    json_auto_t *facts = NULL;
    TRY(builder_begin(&work, output, observer, err));
    TRY(partition_fill(&work, whole, owners, parts, UINT64_MAX, &facts, err));
    TRY(builder_commit(&work, err));
    if (report)
        *report = json_incref(facts);
    return PERCH_OK;
}
