/* The arrays that a batch shows of its buffers. */
#include "runtime/sampler/batch.h"

static perch_array ids_array(const void *ids, int64_t count)
{
    return (perch_array){.data = ids, .dtype = PERCH_I64, .ndim = 1, .shape = {count, 1}};
}

static perch_array ids_matrix(const void *ids, int64_t rows, int64_t width)
{
    return (perch_array){.data = ids, .dtype = PERCH_I64, .ndim = 2, .shape = {rows, width}};
}

/* Counts stay on the host, where the code that slices by them runs. */
static void show_counts(perch_batch *batch, const char *type, const char *name,
                        const int64_t *counts, int64_t length)
{
    batch->entries[batch->entry_count++] =
        (perch_batch_entry){type, name, ids_array(counts, length)};
}

static void show(perch_batch *batch, const char *type, const char *name, perch_array array)
{
    array.device = batch_gpu(batch) ? batch_gpu(batch)->id : (perch_device){PERCH_CPU};
    batch->entries[batch->entry_count++] = (perch_batch_entry){type, name, array};
}

static void show_subgraph(perch_batch *batch)
{
    const scheme *sampling = batch->sampling;
    for (size_t i = 0; i < sampling->dataset->node_type_count; i++) {
        const char *type = sampling->dataset->nodes[i].name;
        const batch_nodes *nodes = &batch->nodes[i];
        show(batch, type, "n_id", ids_array(nodes->ids.data, nodes->count));
        show_counts(batch, type, "num_sampled_nodes", nodes->per_hop, batch->hops + 1);
        if (sampling->disjoint)
            show(batch, type, "batch", ids_array(nodes->groups.data, nodes->count));
    }
    for (size_t i = 0; i < sampling->dataset->edge_type_count; i++) {
        const char *type = sampling->dataset->edges[i].name;
        const batch_edges *edges = &batch->edges[i];
        show(batch, type, "edge_index", ids_matrix(edges->index.data, 2, edges->count));
        if (sampling->job->subgraph == DIRECTIONAL)
            show_counts(batch, type, "num_sampled_edges", edges->per_hop, batch->hops);
        if (sampling->data->edge_ids)
            show(batch, type, "e_id", ids_array(edges->ids.data, edges->count));
    }
}

static void show_links(perch_batch *batch)
{
    const scheme *sampling = batch->sampling;
    const char *type = sampling->dataset->edges[sampling->links.relation].name;
    const int64_t count = batch->links.count;
    const int64_t all = batch->links.destinations;
    const int64_t *indices = (const int64_t *)batch->link_arrays.data + count;
    show(batch, type, "input_id", ids_array(batch->link_arrays.data, count));
    if (!batch->links.triplets) {
        show(batch, type, "edge_label_index", ids_matrix(indices, 2, all));
        show(batch, type, "edge_label", (perch_array){indices + 2 * all, PERCH_F32, 1, {all, 1}});
        return;
    }
    const int64_t each = batch->links.per_link;
    show(batch, type, "src_index", ids_array(indices, count));
    show(batch, type, "dst_pos_index", ids_array(indices + count, count));
    show(batch, type, "dst_neg_index",
         each == 1 ? ids_array(indices + 2 * count, count)
                   : ids_matrix(indices + 2 * count, count, each));
}

static void show_table(perch_batch *batch, size_t index)
{
    const scheme *sampling = batch->sampling;
    const batch_table table = sampling->data->carried[index];
    perch_array rows = sampling->data->entries[table.source].columns[0]->view;
    rows.data = batch->tables[index].data;
    rows.shape[1] = array_width(&rows);
    rows.shape[0] = batch_rows_for(batch, table);
    show(batch,
         table.of_edges ? sampling->dataset->edges[table.type].name
                        : sampling->dataset->nodes[table.type].name,
         sampling->data->sources[table.source].table, rows);
}

void batch_publish(perch_batch *batch, bool with_tables)
{
    batch->entry_count = 0;
    batch->has_tables = with_tables;
    show_subgraph(batch);
    if (batch->links.present)
        show_links(batch);
    for (size_t i = 0; with_tables && i < batch->sampling->data->carried_count; i++)
        show_table(batch, i);
}
