/* The tables that a job reads, and those that its batches carry. */
#include "runtime/catalog/catalog.h"

#include "base/checked.h"
#include "base/names.h"

#include <inttypes.h>
#include <stdio.h>

const stored_array *table_of(array_owner owner, const char *name)
{
    const char *slash = strchr(name, '/');
    if (slash && (name + strlen(owner.name) != slash || !starts_with(name, owner.name)))
        return NULL;
    return array_named(owner.tables, slash ? slash + 1 : name);
}

static perch_status refuse_table(const catalog *data, const char *name, bool of_nodes,
                                 bool of_edges, perch_error *err)
{
    name_hint hint = hint_for(name);
    for (size_t i = 0; i < dataset_owner_count(data->dataset); i++) {
        const array_owner owner = dataset_owner_at(data->dataset, i);
        for (size_t k = 0; (owner.is_edges ? of_edges : of_nodes) && k < owner.tables->count; k++) {
            char label[256];
            snprintf(label, sizeof label, "%s/%s", owner.name, owner.tables->items[k].name);
            hint_offer(&hint, strchr(name, '/') ? label : owner.tables->items[k].name);
        }
    }
    return fail(err, PERCH_EINVAL, "the dataset has no %stable '%s'; %s",
                of_nodes == of_edges ? ""
                : of_edges           ? "edge "
                                     : "node ",
                name, hint_text(&hint));
}

perch_status check_column(const catalog *data, placed_text name, const char *key, bool of_nodes,
                          bool of_edges, perch_error *err)
{
    bool found = false;
    for (size_t i = 0; i < dataset_owner_count(data->dataset); i++) {
        const array_owner owner = dataset_owner_at(data->dataset, i);
        const stored_array *table =
            (owner.is_edges ? of_edges : of_nodes) ? table_of(owner, name.text) : NULL;
        if (table && array_width(&table->view) != 1)
            return fail(err, PERCH_EINVAL, "%s: %s needs one column, but %s/%s has %" PRId64,
                        name.place, key, owner.name, table->name, array_width(&table->view));
        found |= table != NULL;
    }
    if (!found)
        TRY_AT(refuse_table(data, name.text, of_nodes, of_edges, err), err, "%s: %s", name.place,
               key);
    return PERCH_OK;
}

static perch_status add_source(catalog *data, row_source source, catalog_entry entry,
                               perch_error *err)
{
    if (data->count == MAX_SOURCES)
        return fail(err, PERCH_EUNSUPPORTED, "a job can read at most %d tables and edge types",
                    MAX_SOURCES);
    data->sources = arena_grow(&data->pool, data->sources, data->count, sizeof source);
    data->entries = arena_grow(&data->pool, data->entries, data->count, sizeof entry);
    if (!data->sources || !data->entries || !source.name)
        return fail_memory(err, "a job's tables");
    source.items = source.rows;
    source.scale = 1;
    source.in_memory = !data->dataset->path;
    data->sources[data->count] = source;
    data->entries[data->count++] = entry;
    return PERCH_OK;
}

/* The count of sources if the job does not read it. */
static size_t source_of(const catalog *data, const stored_array *table)
{
    size_t source = 0;
    while (source < data->count && data->entries[source].columns[0] != table)
        source++;
    return source;
}

static perch_status add_table(catalog *data, array_owner owner, const stored_array *table,
                              perch_error *err)
{
    if (source_of(data, table) < data->count)
        return PERCH_OK;
    const row_source source = {
        .name = owner.is_edges
                    ? arena_printf(&data->pool, "%s/%s", owner.name, table->name)
                    : dataset_label(&data->pool, data->dataset, owner.index, table->name),
        .type = owner.name,
        .table = table->name,
        .of_edges = owner.is_edges,
        .rows = owner.rows,
        .row_bytes = array_row_bytes(table),
    };
    return add_source(data, source, (catalog_entry){owner.index, {table}}, err);
}

/* Sets `*found` if some type has the table. */
static perch_status add_tables(catalog *data, const char *name, bool *found, perch_error *err)
{
    for (size_t i = 0; i < dataset_owner_count(data->dataset); i++) {
        const array_owner owner = dataset_owner_at(data->dataset, i);
        const stored_array *table = table_of(owner, name);
        if (table)
            TRY(add_table(data, owner, table, err));
        *found |= table != NULL;
    }
    return PERCH_OK;
}

static perch_status add_named_tables(catalog *data, name_list list, perch_error *err)
{
    for (size_t i = 0; i < list.count; i++) {
        bool found = false;
        TRY(add_tables(data, list.names[i].text, &found, err));
        if (!found)
            TRY_AT(refuse_table(data, list.names[i].text, true, true, err), err, "%s",
                   list.names[i].place);
    }
    return PERCH_OK;
}

static perch_status add_to_batches(catalog *data, array_owner owner, size_t type, perch_error *err)
{
    for (size_t source = 0; source < data->count; source++) {
        const stored_array *table = data->entries[source].columns[0];
        bool wanted = table && table == array_named(owner.tables, table->name);
        for (size_t i = 0; wanted && i < data->job.omit.count; i++)
            wanted = table_of(owner, data->job.omit.names[i].text) != table;
        if (!wanted)
            continue;
        const batch_table carried = {source, owner.is_edges, type};
        TRY(ARENA_APPEND(&data->pool, data->carried, data->carried_count, carried, "a job's tables",
                         err));
        data->edge_ids |= owner.is_edges;
    }
    return PERCH_OK;
}

perch_status find_tables(catalog *data, perch_error *err)
{
    static const char *const usual[] = {"x", "y", "edge_attr"};
    const perch_dataset *dataset = data->dataset;
    for (size_t i = 0; i < dataset->edge_type_count; i++) {
        const edge_type *edges = &dataset->edges[i];
        const row_source source = {.name = edges->name,
                                   .type = edges->name,
                                   .of_edges = true,
                                   .rows = dataset->nodes[edges->to].count};
        TRY(add_source(data, source, (catalog_entry){edges->to}, err));
    }
    for (size_t i = 0; !data->job.tables.given && i < COUNT_OF(usual); i++)
        TRY(add_tables(data, usual[i], &(bool){false}, err));
    TRY(add_named_tables(data, data->job.tables, err));
    /* An omitted table is read, though not into batches, so it need not be listed twice. */
    TRY(add_named_tables(data, data->job.omit, err));

    data->edge_ids = data->job.edge_ids;
    for (size_t type = 0; type < dataset->node_type_count; type++)
        TRY(add_to_batches(data, node_owner(data, type), type, err));
    for (size_t type = 0; type < dataset->edge_type_count; type++)
        TRY(add_to_batches(data, edge_owner(data, type), type, err));
    return PERCH_OK;
}

perch_status catalog_table(const catalog *data, const char *name, size_t *source, perch_error *err)
{
    const stored_array *found = NULL;
    for (size_t i = 0; i < dataset_owner_count(data->dataset); i++) {
        const array_owner owner = dataset_owner_at(data->dataset, i);
        const stored_array *table = table_of(owner, name);
        if (table && found)
            return fail(err, PERCH_EINVAL, "several types have a table '%s'; name one, as '%s/%s'",
                        name, owner.name, name);
        found = table ? table : found;
    }
    for (size_t i = 0; !found && i < data->dataset->edge_type_count; i++) {
        array_owner mirror = edge_owner(data, i);
        mirror.name = data->dataset->edges[i].name;
        found = table_of(mirror, name);
    }
    if (!found)
        return refuse_table(data, name, true, true, err);
    *source = source_of(data, found);
    if (*source == data->count)
        return fail(err, PERCH_EINVAL,
                    "the job does not read the table '%s'; add it to loader.tables", name);
    return PERCH_OK;
}
