#include "trainer/run/tables.h"

#include "base/dtype.h"
#include "base/names.h"

static bool find_table(const perch_dataset *dataset, const char *setting, const node_kind *type,
                       perch_array *out)
{
    const char *name = table_name_for(setting, type);
    return name && perch_dataset_table(dataset, type->name, name, out, NULL) == PERCH_OK;
}

static perch_status refuse_table(const perch_dataset *dataset, const char *need,
                                 const char *setting, const char *advice, perch_error *err)
{
    char *text;
    json_auto_t *described = NULL;
    TRY(perch_dataset_describe(dataset, &text, err));
    TRY(json_adopt(text, &described, err));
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
static const edge_kind *likely_links(const graph_schema *graph, const perch_dataset *dataset)
{
    for (const edge_kind *each = graph->relations; each < graph->relations + graph->relation_count;
         each++)
        if (perch_dataset_split(dataset, each->name, "train", &(perch_array){0}, NULL) == PERCH_OK)
            return each;
    return graph->relations;
}

/* The command also takes back the settings that link prediction would refuse. */
static perch_status refuse_unlabelled(trainer *self, const perch_dataset *dataset,
                                      const char *command, perch_error *err)
{
    train_settings *settings = &self->settings;
    const char *type =
        self->graph.relation_count > 1 ? likely_links(&self->graph, dataset)->name : "";
    const char *advice = arena_printf(
        &settings->pool, ". To predict links instead, run: %s --set loader.links=%s%strain%s%s%s%s",
        command ? command : "perch train JOB", type, *type ? "/" : "",
        trains_whole(settings) ? " --set train.mode=minibatch" : "",
        settings->job.roots ? " --set loader.roots=null" : "",
        place_of(settings, &settings->labels) ? " --set train.labels=null" : "",
        settings->predictions ? " --set train.predictions=null" : "");
    return advice ? refuse_table(dataset, "labels", settings->labels, advice, err)
                  : fail_memory(err, "a message");
}

static perch_status set_tables(perch_job *job, const char *key, json_t *tables, perch_error *err)
{
    char *list;
    TRY(json_finish(json_incref(tables), &list, err));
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
    json_auto_t *carried = json_array();
    json_auto_t *omitted = json_array();
    for (size_t t = 0; t < self->graph.type_count; t++) {
        node_kind *type = &self->graph.types[t];
        if (type->features) {
            type->carried = in_parts ? table_name_for(settings->features, type) : NULL;
            json_push(in_parts ? &carried : &omitted, json_text(type->features));
        }
        if (!settings->job.links && find_table(dataset, settings->labels, type, &(perch_array){0}))
            json_push(&omitted, table_label(settings->labels, type));
    }
    TRY(set_tables(job, "loader.omit", omitted, err));
    return set_tables(job, "loader.tables", carried, err);
}

perch_status choose_tables(trainer *self, perch_job *job, const perch_dataset *dataset,
                           bool in_parts, const char *command, perch_error *err)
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
        TRY_AT(refuse_table(dataset, "features", settings->features, "", err), err, "%s", place);
    if (!has_labels && !settings->job.links)
        return refuse_unlabelled(self, dataset, command, err);
    return place_tables(self, job, dataset, in_parts, err);
}
