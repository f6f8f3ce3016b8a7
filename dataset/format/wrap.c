/* Making a dataset of the caller's own arrays. */
#include "base/number.h"
#include "base/options.h"
#include "dataset/format/check.h"
#include "dataset/format/lists.h"

static perch_status check_changeable(const perch_dataset *dataset, perch_error *err)
{
    REQUIRE(dataset, err);
    if (atomic_load(&dataset->sealed))
        return fail(
            err, PERCH_EINVAL,
            "nothing can be added to a dataset that is a folder, or that a runtime has used");
    return PERCH_OK;
}

static perch_status check_int64_vector(const perch_array *array, const char *name, perch_error *err)
{
    TRY(check_caller_array(array, name, err));
    if (array->ndim != 1 || array->dtype != PERCH_I64)
        return fail(err, PERCH_EINVAL, "%s must be a one-dimensional array of i64", name);
    return PERCH_OK;
}

perch_status perch_dataset_observe(perch_dataset *dataset, const perch_observer *observer,
                                   perch_error *err)
{
    TRY(check_changeable(dataset, err));
    perch_observer own;
    TRY(OPTIONS_COPY(&own, observer, err));
    dataset->observer = own;
    return PERCH_OK;
}

perch_status perch_dataset_add_nodes(perch_dataset *dataset, const char *type, int64_t count,
                                     perch_error *err)
{
    TRY(check_changeable(dataset, err));
    return dataset_add_node_type(dataset, type ? type : PLAIN_NODE_TYPE, count, err);
}

static perch_status owner_to_change(perch_dataset *dataset, const char *type, array_owner *out,
                                    perch_error *err)
{
    TRY(check_changeable(dataset, err));
    TRY(dataset_owner(dataset, type, out, err));
    const int64_t original = out->is_edges ? dataset->edges[out->index].reverse_of : NOT_A_REVERSE;
    if (original != NOT_A_REVERSE)
        return fail(err, PERCH_EINVAL, "'%s' shares the tables and splits of '%s'; add to that",
                    type, dataset->edges[original].name);
    return PERCH_OK;
}

static perch_status check_range(array_owner owner, const stored_array *range, perch_error *err)
{
    if (owner.is_edges)
        return fail(err, PERCH_EUNSUPPORTED, "only a table of nodes can be given in ranges");
    for (size_t i = 0; i < owner.tables->count; i++) {
        const stored_array *earlier = &owner.tables->items[i];
        if (earlier->is_range && earlier->view.shape[0] != range->view.shape[0])
            return fail(err, PERCH_EINVAL, "the range of '%s' has %s rows, but that of '%s' has %s",
                        range->name, count_text(range->view.shape[0]).text, earlier->name,
                        count_text(earlier->view.shape[0]).text);
    }
    return PERCH_OK;
}

static perch_status add_rows(perch_dataset *dataset, const char *type, const char *name,
                             const perch_array *rows, bool is_range, perch_error *err)
{
    array_owner owner;
    TRY(owner_to_change(dataset, type, &owner, err));
    TRY(check_caller_array(rows, name, err));
    const stored_array table = {.name = name, .view = *rows, .is_range = is_range};
    if (array_width(rows) == 0)
        return fail(err, PERCH_EINVAL, "the table '%s' has no columns", name);
    if (is_range ? rows->shape[0] > owner.rows : rows->shape[0] != owner.rows)
        return fail(err, PERCH_EINVAL, "the table '%s' has %s rows, but there are %s %s", name,
                    count_text(rows->shape[0]).text, count_text(owner.rows).text,
                    owner.is_edges ? "edges" : "nodes");
    if (is_range)
        TRY(check_range(owner, &table, err));
    return dataset_add_array(dataset, owner.tables, &table, err);
}

perch_status perch_dataset_add_table(perch_dataset *dataset, const char *type, const char *name,
                                     const perch_array *rows, perch_error *err)
{
    REQUIRE(name, err);
    return add_rows(dataset, type, name, rows, false, err);
}

perch_status perch_dataset_add_range(perch_dataset *dataset, const char *type, const char *name,
                                     const perch_array *rows, perch_error *err)
{
    REQUIRE(name, err);
    return add_rows(dataset, type, name, rows, true, err);
}

perch_status perch_dataset_add_split(perch_dataset *dataset, const char *type, const char *name,
                                     const perch_array *ids, perch_error *err)
{
    REQUIRE(name, err);
    array_owner owner;
    TRY(owner_to_change(dataset, type, &owner, err));
    TRY(check_caller_array(ids, name, err));
    if (!(owner.is_edges && ids->ndim == 1 && ids->dtype == PERCH_U32))
        TRY(check_int64_vector(ids, name, err));
    TRY(check_id_range(&(stored_array){.path = name, .view = *ids}, owner.rows, err));
    const stored_array split = {.name = name, .view = *ids};
    return dataset_add_array(dataset, owner.splits, &split, err);
}

static perch_status start_edge_type(const perch_dataset *dataset, const perch_relation *relation,
                                    edge_type *edges, perch_error *err)
{
    const perch_relation names = relation ? *relation : (perch_relation){0};
    TRY(check_changeable(dataset, err));
    *edges =
        (edge_type){.name = names.type ? names.type : PLAIN_EDGE_TYPE, .reverse_of = NOT_A_REVERSE};
    TRY(dataset_node_type(dataset, names.from, &edges->from, err));
    return dataset_node_type(dataset, names.to, &edges->to, err);
}

perch_status perch_dataset_add_csc(perch_dataset *dataset, const perch_relation *relation,
                                   const perch_array *offsets, const perch_array *sources,
                                   perch_error *err)
{
    edge_type edges;
    TRY(start_edge_type(dataset, relation, &edges, err));
    TRY(check_int64_vector(offsets, "offsets", err));
    TRY(check_caller_array(sources, "sources", err));
    const int64_t destinations = dataset->nodes[edges.to].count;
    if (offsets->shape[0] != destinations + 1)
        return fail(err, PERCH_EINVAL,
                    "there are %s offsets, but there must be one more than the %s nodes",
                    count_text(offsets->shape[0]).text, count_text(destinations).text);
    if (sources->ndim != 1 || dtype_is_real(sources->dtype) || dtype_size(sources->dtype) < 4)
        return fail(err, PERCH_EINVAL, "sources must be a list of 32- or 64-bit integers");

    edges.count = edges.id_count = sources->shape[0];
    edges.offsets = (stored_array){.name = "offsets", .path = "offsets", .view = *offsets};
    edges.sources = (stored_array){.name = "sources", .path = "sources", .view = *sources};
    TRY(check_offsets(&edges, &edges.max_degree, err));
    TRY(check_id_range(&edges.sources, dataset->nodes[edges.from].count, err));
    return dataset_add_edge_type(dataset, &edges, err);
}

perch_status perch_dataset_add_edges(perch_dataset *dataset, const perch_relation *relation,
                                     const perch_array *edge_index, bool undirected,
                                     perch_error *err)
{
    edge_type edges;
    TRY(start_edge_type(dataset, relation, &edges, err));
    TRY(check_caller_array(edge_index, "edge_index", err));
    if (edge_index->ndim != 2 || edge_index->shape[0] != 2)
        return fail(err, PERCH_EINVAL, "edge_index must have the shape [2, edges]");
    const list_request request = {
        .edges = matrix_transposed(matrix_of_array(edge_index, "edge_index")),
        .count_origins = {"of that type", "of that type"},
        .undirected = undirected,
    };
    dataset_builder memory CLEANUP(builder_end) = builder_in_memory(dataset);
    return relation_add(&memory, edges, request, err);
}
