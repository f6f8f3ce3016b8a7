/* Resolving a scheme, step by step. */
#include "base/names.h"
#include "runtime/scheme/derive/derive.h"
#include "runtime/scheme/mirrors.h"
#include "runtime/scheme/resolve.h"

static perch_status open_edge_tables(scheme *sampling, perch_error *err)
{
    for (size_t i = 0; i < sampling->dataset->edge_type_count; i++)
        if (sampling->relations[i].has_edge_times || sampling->relations[i].weight_table)
            TRY(parts_view_open_edges(sampling->data->divided, table_owner(sampling->data, i),
                                      err));
    for (size_t i = sampling->dataset->edge_type_count; i < sampling->data->count; i++)
        if (sampling->data->sources[i].of_edges)
            TRY(parts_view_open_edges(sampling->data->divided, sampling->data->entries[i].type,
                                      err));
    return PERCH_OK;
}

perch_status scheme_open(scheme *out, catalog *data, perch_error *err)
{
    *out = (scheme){.data = data, .job = &data->job, .dataset = data->dataset};
    if (out->dataset->node_type_count > MAX_NODE_TYPES)
        return fail(err, PERCH_EUNSUPPORTED, "a job can have at most %d node types",
                    MAX_NODE_TYPES);
    out->disjoint = out->job->disjoint || out->job->time.text;
    for (size_t i = 0; i < out->dataset->node_type_count; i++)
        while (out->dataset->nodes[i].count > INT64_C(1) << out->id_bits)
            out->id_bits++;
    TRY(resolve_relations(out, err));
    TRY(check_named_mirrors(out, err));
    return data->divided ? open_edge_tables(out, err) : PERCH_OK;
}

/* A dataset refuses the names that every batch has. These are the ones that only some jobs add. */
static bool name_is_taken(const scheme *sampling, batch_table table, const char *name)
{
    if (!table.of_edges)
        return sampling->disjoint && same_text(name, "batch");
    if (!samples_links(sampling) || table.type != sampling->links.relation)
        return false;
    if (same_text(name, "input_id"))
        return true;
    if (sampling->job->negative_mode == NEGATIVES_BINARY)
        return same_text(name, "edge_label_index") || same_text(name, "edge_label");
    return same_text(name, "src_index") || same_text(name, "dst_pos_index") ||
           same_text(name, "dst_neg_index");
}

static perch_status check_table_names(const scheme *sampling, perch_error *err)
{
    for (size_t i = 0; i < sampling->data->carried_count; i++) {
        const row_source *source = &sampling->data->sources[sampling->data->carried[i].source];
        if (name_is_taken(sampling, sampling->data->carried[i], source->table))
            return fail(err, PERCH_EINVAL,
                        "this job's batches have an array '%s' of their own, so they cannot carry "
                        "the table %s/%s; rename it, or move it from loader.tables to loader.omit",
                        source->table, source->type, source->table);
    }
    return PERCH_OK;
}

perch_status scheme_resolve(scheme *sampling, const perch_observer *observer, perch_error *err)
{
    TRY(derive_mirror_times(sampling, observer, err));
    TRY(samples_links(sampling) ? resolve_links(sampling, observer, err)
                                : resolve_node_roots(sampling, observer, err));
    TRY(resolve_held_splits(sampling, observer, err));
    TRY(check_table_names(sampling, err));
    TRY(resolve_lists(sampling, observer, err));
    scheme_release_pages(sampling);
    return PERCH_OK;
}
