#include "dataset/format/relation.h"

#include "base/checked.h"

enum { EDGES_AT_A_TIME = 4096 };

static perch_status write_directions(const list_order *order, array_writer *writer,
                                     perch_error *err)
{
    int64_t ends[EDGES_AT_A_TIME][2];
    writer->shape = (perch_array){.dtype = PERCH_U8, .ndim = 1};
    for (int64_t first = 0; first < order->edges.layout.rows; first += EDGES_AT_A_TIME) {
        const int64_t count = MIN(EDGES_AT_A_TIME, order->edges.layout.rows - first);
        uint8_t bits[EDGES_AT_A_TIME / 8] = {0};
        TRY(matrix_read_integers(&order->edges, first, count, ends[0], err));
        for (int64_t i = 0; i < count; i++)
            bits[i / 8] |= (uint8_t)((ends[i][0] <= ends[i][1]) << i % 8);
        TRY(writer_append(writer, bits, (count + 7) / 8, err));
    }
    return PERCH_OK;
}

static perch_status write_withheld(edge_type *edges, const matrix *pairs, const array_home *home,
                                   perch_error *err)
{
    array_writer writer;
    int64_t ends[EDGES_AT_A_TIME][2];
    TRY(home->start(home->context, edges->name, "withheld", &writer, &edges->withheld, err));
    writer.shape = (perch_array){.dtype = PERCH_I64, .ndim = 2, .shape = {0, 2}};
    for (int64_t first = listed_id_count(edges); first < edges->id_count;
         first += EDGES_AT_A_TIME) {
        const int64_t count = MIN(EDGES_AT_A_TIME, edges->id_count - first);
        TRY(matrix_read_integers(pairs, first, count, ends[0], err));
        TRY(writer_append(&writer, ends, count, err));
    }
    return home->finish(home->context, &writer, &edges->withheld, err);
}

static perch_status write_arrays(edge_type *edges, list_order order, const array_home *home,
                                 perch_error *err)
{
    array_writer writers[LIST_ARRAYS];
    TRY(home->scratch(home->context, &order.scratch_fd, err));
    for (int i = 0; i < LIST_ARRAYS; i++)
        TRY(home->start(home->context, edges->name, list_array_names[i], &writers[i],
                        edge_type_array(edges, i), err));
    TRY(lists_build(&order, writers, edges, err));
    home->release(home->context, order.scratch_fd);
    for (int i = 0; i < LIST_ARRAYS; i++)
        TRY(home->finish(home->context, &writers[i], edge_type_array(edges, i), err));
    if (edges->withheld_count > 0 && edges->reverse_of == NOT_A_REVERSE)
        TRY(write_withheld(edges, &order.edges, home, err));
    if (edges->count == listed_id_count(edges))
        return PERCH_OK;
    TRY(home->start(home->context, edges->name, "ascending", writers, &edges->ascending, err));
    TRY(write_directions(&order, writers, err));
    return home->finish(home->context, writers, &edges->ascending, err);
}

static list_order mirrored(list_order order)
{
    order.swap_ends = true;
    const int64_t sources = order.source_count;
    order.source_count = order.destination_count;
    order.destination_count = sources;
    return order;
}

static perch_status add_both(perch_dataset *dataset, edge_type both[2], list_order order,
                             const array_home *home, perch_error *err)
{
    const bool needs_mirror = order.undirected && both[0].from != both[0].to;
    order.undirected &= !needs_mirror;
    TRY(dataset_check_name(both[0].name, err));
    TRY(write_arrays(&both[0], order, home, err));
    TRY(dataset_add_edge_type(dataset, &both[0], err));
    if (!needs_mirror)
        return PERCH_OK;
    TRY(dataset_start_reverse(dataset, dataset->edge_type_count - 1, &both[1], err));
    TRY(write_arrays(&both[1], mirrored(order), home, err));
    return dataset_add_edge_type(dataset, &both[1], err);
}

perch_status relation_add(perch_dataset *dataset, edge_type edges, list_order order,
                          const array_home *home, perch_error *err)
{
    const size_t types_before = dataset->edge_type_count;
    edge_type both[2] = {edges};
    both[0].reverse_of = NOT_A_REVERSE;
    order.source_count = dataset->nodes[edges.from].count;
    order.destination_count = dataset->nodes[edges.to].count;
    const perch_status status = add_both(dataset, both, order, home, err);
    if (status == PERCH_OK)
        return PERCH_OK;
    dataset->edge_type_count = types_before;
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        array_unmap(&both[i].ascending);
        array_unmap(&both[i].withheld);
        for (int which = 0; which < LIST_ARRAYS; which++)
            array_unmap(edge_type_array(&both[i], which));
    }
    return status;
}
