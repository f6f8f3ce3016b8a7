#include "trainer/run/tables.h"

#include "base/dtype.h"
#include "base/names.h"

static bool find_table(const perch_dataset *dataset, const char *setting, const node_kind *type,
                       perch_array *out)
{
    const char *name = table_name_for(setting, type);
    return name && perch_dataset_table(dataset, type->name, name, out, NULL) == PERCH_OK;
}

static perch_status refuse_table(const json_t *described, const char *need, const char *setting,
                                 const char *advice, perch_error *err)
{
    name_hint hint = hint_for(setting);
    const char *label;
    json_t *table;
    json_object_foreach(json_object_get(described, "tables"), label, table)
    {
        hint_offer(&hint, label);
    }
    return fail(err, PERCH_EINVAL, "training needs %s, and no node type has a table '%s' (%s%s)%s",
                need, setting, hint.offered[0] ? "" : "of tables, ", hint_text(&hint), advice);
}

/* The edge type to propose: the first with a training split, or else the first of all. */
static const char *likely_links(arena *pool, const json_t *described)
{
    const json_t *edge_types = json_object_get(described, "edge_types");
    if (json_array_size(edge_types) == 1)
        return "train";
    const char *split = NULL;
    for (size_t i = json_array_size(edge_types); i-- > 0;) {
        const char *each =
            arena_printf(pool, "%s/train", json_text_at(json_array_get(edge_types, i), "type"));
        if (json_object_get(json_object_get(described, "splits"), each) || (i == 0 && !split))
            split = each;
    }
    return split;
}

/* The command also takes back the settings that link prediction would refuse. */
static perch_status refuse_unlabelled(train_settings *settings, const json_t *described,
                                      const char *command, perch_error *err)
{
    const char *links = likely_links(&settings->pool, described);
    if (!links)
        return fail_memory(err, "a message");
    const char *advice = arena_printf(
        &settings->pool, ". To predict links instead, run: %s --set loader.links=%s%s%s%s",
        command ? command : "perch train JOB", links,
        settings->has_roots ? " --set loader.roots=null" : "",
        place_of(settings, &settings->labels) ? " --set train.labels=null" : "",
        settings->predictions ? " --set train.predictions=null" : "");
    return advice ? refuse_table(described, "labels", settings->labels, advice, err)
                  : fail_memory(err, "a message");
}

/* Takes over `tables`. */
static perch_status set_tables(perch_job *job, const char *key, json_t *tables, perch_error *err)
{
    char *list;
    TRY(json_finish(tables, &list, err));
    const perch_status status = perch_job_set(job, key, list, err);
    perch_free(list);
    return status;
}

static json_t *table_label(const char *setting, const node_kind *type)
{
    return json_sprintf("%s/%s", type->name, table_name_for(setting, type));
}

/* Reading features in place would cost a round trip for each tile where they are on other hosts, so
 * batches can carry those of a dataset in parts. */
static perch_status place_tables(trainer *self, perch_job *job, const perch_dataset *dataset,
                                 bool in_parts, perch_error *err)
{
    const train_settings *settings = &self->settings;
    json_t *carried = json_array();
    json_t *omitted = json_array();
    for (size_t t = 0; t < self->graph.type_count; t++) {
        node_kind *type = &self->graph.types[t];
        if (type->features) {
            type->carried = in_parts ? table_name_for(settings->features, type) : NULL;
            json_push(in_parts ? &carried : &omitted, json_text(type->features));
        }
        if (!settings->links && find_table(dataset, settings->labels, type, &(perch_array){0}))
            json_push(&omitted, table_label(settings->labels, type));
    }
    const perch_status status = set_tables(job, "loader.omit", omitted, err);
    if (status == PERCH_OK)
        return set_tables(job, "loader.tables", carried, err);
    json_decref(carried);
    return status;
}

perch_status choose_tables(trainer *self, perch_job *job, const perch_dataset *dataset,
                           const json_t *described, const char *command, perch_error *err)
{
    train_settings *settings = &self->settings;
    bool has_features = false;
    bool has_labels = false;
    perch_array table;
    for (size_t t = 0; t < self->graph.type_count; t++) {
        node_kind *type = &self->graph.types[t];
        has_labels |= find_table(dataset, settings->labels, type, &table);
        if (!find_table(dataset, settings->features, type, &table))
            continue;
        has_features = true;
        type->width = array_width(&table);
        type->features = arena_printf(&settings->pool, "%s/%s", type->name,
                                      table_name_for(settings->features, type));
        if (!type->features)
            return fail_memory(err, "a table's name");
    }
    const char *place = place_of(settings, &settings->features);
    if (!has_features && place)
        TRY_AT(refuse_table(described, "features", settings->features, "", err), err, "%s", place);
    if (!has_labels && !settings->links)
        return refuse_unlabelled(settings, described, command, err);
    return place_tables(self, job, dataset, json_object_get(described, "parts"), err);
}
