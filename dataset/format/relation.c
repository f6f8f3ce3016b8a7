#include "dataset/format/relation.h"

#include "base/checked.h"

enum { EDGES_AT_A_TIME = 4096 };

static perch_status write_directions(const list_request *request, array_writer *writer,
                                     perch_error *err)
{
    int64_t ends[EDGES_AT_A_TIME][2];
    writer->shape = (perch_array){.dtype = PERCH_U8, .ndim = 1};
    for (int64_t first = 0; first < request->edges.layout.rows; first += EDGES_AT_A_TIME) {
        const int64_t count = MIN(EDGES_AT_A_TIME, request->edges.layout.rows - first);
        uint8_t bits[EDGES_AT_A_TIME / 8] = {0};
        TRY(matrix_read_integers(&request->edges, first, count, ends[0], err));
        for (int64_t i = 0; i < count; i++)
            bits[i / 8] |= (uint8_t)((ends[i][0] <= ends[i][1]) << i % 8);
        TRY(writer_append(writer, bits, (count + 7) / 8, err));
    }
    return PERCH_OK;
}

static perch_status write_withheld(edge_type *edges, const matrix *pairs, const array_sink *sink,
                                   perch_error *err)
{
    array_writer writer;
    int64_t ends[EDGES_AT_A_TIME][2];
    TRY(sink->start(sink->context, edges->name, "withheld", &writer, &edges->withheld, err));
    writer.shape = (perch_array){.dtype = PERCH_I64, .ndim = 2, .shape = {0, 2}};
    for (int64_t first = listed_id_count(edges); first < edges->id_count;
         first += EDGES_AT_A_TIME) {
        const int64_t count = MIN(EDGES_AT_A_TIME, edges->id_count - first);
        TRY(matrix_read_integers(pairs, first, count, ends[0], err));
        TRY(writer_append(&writer, ends, count, err));
    }
    return sink->finish(sink->context, &writer, &edges->withheld, err);
}

static perch_status write_arrays(edge_type *edges, list_request request, const array_sink *sink,
                                 perch_error *err)
{
    array_writer writers[LIST_ARRAYS];
    TRY(sink->scratch(sink->context, &request.scratch_fd, err));
    for (int i = 0; i < LIST_ARRAYS; i++)
        TRY(sink->start(sink->context, edges->name, list_array_names[i], &writers[i],
                        edge_type_array(edges, i), err));
    TRY(lists_build(&request, writers, edges, err));
    sink->release(sink->context, request.scratch_fd);
    for (int i = 0; i < LIST_ARRAYS; i++)
        TRY(sink->finish(sink->context, &writers[i], edge_type_array(edges, i), err));
    if (edges->withheld_count > 0 && edges->reverse_of == NOT_A_REVERSE)
        TRY(write_withheld(edges, &request.edges, sink, err));
    if (edges->count == listed_id_count(edges))
        return PERCH_OK;
    TRY(sink->start(sink->context, edges->name, "ascending", writers, &edges->ascending, err));
    TRY(write_directions(&request, writers, err));
    return sink->finish(sink->context, writers, &edges->ascending, err);
}

static list_request mirrored(list_request request)
{
    request.swap_ends = true;
    const int64_t sources = request.source_count;
    request.source_count = request.destination_count;
    request.destination_count = sources;
    return request;
}

static perch_status add_both(perch_dataset *dataset, edge_type both[2], list_request request,
                             const array_sink *sink, perch_error *err)
{
    const bool needs_mirror = request.undirected && both[0].from != both[0].to;
    request.undirected &= !needs_mirror;
    TRY(dataset_check_name(both[0].name, err));
    TRY(write_arrays(&both[0], request, sink, err));
    TRY(dataset_add_edge_type(dataset, &both[0], err));
    if (!needs_mirror)
        return PERCH_OK;
    TRY(dataset_start_reverse(dataset, dataset->edge_type_count - 1, &both[1], err));
    TRY(write_arrays(&both[1], mirrored(request), sink, err));
    return dataset_add_edge_type(dataset, &both[1], err);
}

perch_status relation_add(perch_dataset *dataset, edge_type edges, list_request request,
                          const array_sink *sink, perch_error *err)
{
    const size_t types_before = dataset->edge_type_count;
    edge_type both[2] = {edges};
    both[0].reverse_of = NOT_A_REVERSE;
    request.source_count = dataset->nodes[edges.from].count;
    request.destination_count = dataset->nodes[edges.to].count;
    const perch_status status = add_both(dataset, both, request, sink, err);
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
