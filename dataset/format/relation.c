/* Making an edge type of an edge list, with whatever reverses were asked for. */
#include "dataset/format/lists.h"

#include "base/checked.h"

enum { EDGES_AT_A_TIME = 4096 };

static perch_status write_ascending(dataset_builder *work, const matrix *pairs, edge_type *edges,
                                    perch_error *err)
{
    const perch_array shape = {.dtype = PERCH_U8, .ndim = 1};
    array_writer writer;
    int64_t ends[EDGES_AT_A_TIME][2];
    TRY(builder_start_array(work, edges->name, "lists", "ascending", shape, &writer, err));
    for (int64_t first = 0; first < edges->id_count; first += EDGES_AT_A_TIME) {
        const int64_t count = MIN(EDGES_AT_A_TIME, edges->id_count - first);
        uint8_t bits[EDGES_AT_A_TIME / 8] = {0};
        TRY(matrix_read_integers(pairs, first, count, ends[0], err));
        for (int64_t i = 0; i < count; i++)
            bits[i / 8] |= (uint8_t)((ends[i][0] <= ends[i][1]) << i % 8);
        TRY(writer_append(&writer, bits, (count + 7) / 8, err));
    }
    return builder_finish_array(work, &writer, &edges->ascending, err);
}

static perch_status write_withheld(dataset_builder *work, const matrix *pairs, edge_type *edges,
                                   perch_error *err)
{
    const perch_array shape = {.dtype = PERCH_I64, .ndim = 2, .shape = {0, 2}};
    array_writer writer;
    int64_t ends[EDGES_AT_A_TIME][2];
    TRY(builder_start_array(work, edges->name, "lists", "withheld", shape, &writer, err));
    for (int64_t first = listed_id_count(edges); first < edges->id_count;
         first += EDGES_AT_A_TIME) {
        const int64_t count = MIN(EDGES_AT_A_TIME, edges->id_count - first);
        TRY(matrix_read_integers(pairs, first, count, ends[0], err));
        TRY(writer_append(&writer, ends, count, err));
    }
    return builder_finish_array(work, &writer, &edges->withheld, err);
}

static perch_status add_type(dataset_builder *work, const list_request *request, edge_type *edges,
                             perch_error *err)
{
    TRY(lists_build(work, request, edges, err));
    if (edges->withheld_count > 0 && edges->reverse_of == NOT_A_REVERSE)
        TRY(write_withheld(work, &request->edges, edges, err));
    if (edges->count != listed_id_count(edges))
        TRY(write_ascending(work, &request->edges, edges, err));
    return dataset_add_edge_type(work->dataset, edges, err);
}

static perch_status add_both(dataset_builder *work, list_request request, edge_type both[2],
                             perch_error *err)
{
    const bool needs_mirror = request.undirected && both[0].from != both[0].to;
    request.undirected &= !needs_mirror;
    TRY(dataset_check_name(both[0].name, err));
    TRY(add_type(work, &request, &both[0], err));
    if (!needs_mirror)
        return PERCH_OK;
    TRY(dataset_start_reverse(work->dataset, work->dataset->edge_type_count - 1, &both[1], err));
    return add_type(work, &request, &both[1], err);
}

perch_status relation_add(dataset_builder *work, edge_type edges, list_request request,
                          perch_error *err)
{
    const size_t types_before = work->dataset->edge_type_count;
    edge_type both[2] = {edges};
    both[0].reverse_of = NOT_A_REVERSE;
    const perch_status status = add_both(work, request, both, err);
    if (status == PERCH_OK)
        return PERCH_OK;

    work->dataset->edge_type_count = types_before;
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        array_unmap(&both[i].offsets);
        array_unmap(&both[i].sources);
        array_unmap(&both[i].ids);
        array_unmap(&both[i].ascending);
        array_unmap(&both[i].withheld);
    }
    return status;
}
