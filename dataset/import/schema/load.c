/* Reading a schema's files. Node files without ids come first, since they settle that a type's ids
 * are its rows; then the edges; then the node files that have ids. */
#include "dataset/import/schema/files.h"

#include "base/names.h"
#include "base/observer.h"
#include "dataset/import/arrays/arrays.h"
#include "dataset/import/schema/finish.h"

#include <inttypes.h>

static perch_status enter_array(const schema_file *file, id_set *const sets[2], const matrix *ids,
                                perch_error *err)
{
    array_writer handles;
    TRY(ids_enter_array(output_of(file), sets, ids, &handles, err));
    return file_keys_create(file, &handles, &file->inputs[0]->keys, err);
}

static perch_status read_npy_file(const schema_file *file, perch_error *err)
{
    schema_input *input = file->inputs[0];
    schema_type *type = file->type;
    if (file->count > 1 || input->columns || input->destination || input->kind == INPUT_SPLIT_NAMES)
        return fail(err, PERCH_EINVAL,
                    "%s is an array, which has no columns to choose from and no split's names",
                    input->path);
    input->is_in_seconds = type->unit == UNIT_SECONDS;
    if (input->kind == INPUT_TIME && type->unit > UNIT_SECONDS)
        return fail(err, PERCH_EINVAL, "%s is an array, whose time_unit can only be s",
                    input->path);
    if (!input->values.path)
        TRY(read_npy(output_of(file), input->path, &input->values, err));
    if (input->kind == INPUT_SPLIT_IDS && input->values.layout.dtype == PERCH_BOOL)
        input->kind = INPUT_SPLIT_MASK;
    const bool lists_nodes = input->kind == INPUT_SPLIT_IDS && !type->found->from;
    input->is_read = !(lists_nodes && file->unless_keyed);
    if (input->kind == INPUT_ENDS) {
        TRY(edges_set(file->files->source, type->found, &input->values, err));
        return enter_array(file, (id_set *[]){&type->ends[0]->ids, &type->ends[1]->ids},
                           &type->found->pairs, err);
    }
    if (!lists_nodes || !input->is_read)
        return PERCH_OK;
    if (input->values.layout.width != 1)
        return fail(err, PERCH_EFORMAT, "%s has %" PRId64 " columns, but a split has one",
                    input->path, input->values.layout.width);
    return enter_array(file, (id_set *[]){&type->ids, NULL}, &input->values, err);
}

/* Gathers the inputs of the type that share a file with `input`. */
static perch_status find_sharers(schema *files, schema_type *type, const schema_input *input,
                                 schema_file *out, perch_error *err)
{
    *out = (schema_file){
        files, type,
        arena_alloc(source_pool(files->source), type->input_count, sizeof(schema_input *))};
    if (!out->inputs)
        return fail_memory(err, "a file's parts");
    for (size_t i = 0; i < type->input_count; i++)
        if (same_text(type->inputs[i]->file, input->file))
            out->inputs[out->count++] = type->inputs[i];
    return PERCH_OK;
}

static perch_status read_file(schema *files, schema_type *type, const schema_input *input,
                              bool unless_keyed, perch_error *err)
{
    schema_file file;
    TRY(find_sharers(files, type, input, &file, err));
    file.unless_keyed = unless_keyed;
    if (is_text_table(input->path))
        return file_read_table(&file, err);
    return has_extension(input->path, ".npy") ? read_npy_file(&file, err)
                                              : file_read_json(&file, err);
}

static perch_status read_files_of_rows(schema *files, schema_type *nodes, perch_error *err)
{
    id_set *ids = &nodes->ids;
    for (size_t i = 0; i < nodes->input_count; i++) {
        const schema_input *input = nodes->inputs[i];
        if (!input->is_read)
            TRY(read_file(files, nodes, input, true, err));
        if (!input->is_read || ids->rows_origin || input->kind == INPUT_SPLIT_IDS)
            continue;
        nodes->is_counted_by_rows = true;
        ids->rows = input->values.layout.rows;
        ids->rows_origin = arena_printf(source_pool(files->source),
                                        "according to %s, which has no id column", input->path);
        if (!ids->rows_origin)
            return fail_memory(err, "a message");
    }
    if (ids->verbatim && ids->rows_origin)
        return fail(err, PERCH_EINVAL,
                    "the ids of '%s' cannot be text: they are the rows of %" PRId64 " nodes %s",
                    nodes->found->name, ids->rows, ids->rows_origin);
    return rows_prepare(files, nodes, err);
}

/* A file is left unread only to gain inputs, which happens once. */
static perch_status read_remaining_files(schema *files, schema_type *type, perch_error *err)
{
    for (size_t i = 0; i < type->input_count; i++) {
        const schema_input *input = type->inputs[i];
        const int64_t known = ids_count(&type->ids);
        if (input->is_read)
            continue;
        while (!input->is_read)
            TRY(read_file(files, type, input, false, err));
        if (input->keys)
            input->keys->new_ids = ids_count(&type->ids) - known;
    }
    return PERCH_OK;
}

/* All times change unit together, or they could not be compared. */
static perch_status reread_times(schema *files, schema_type *type, perch_error *err)
{
    schema_input *times = schema_input_of(type, INPUT_TIME);
    schema_file file;
    if (!times)
        return PERCH_OK;
    if (!is_text_table(times->path))
        return fail(err, PERCH_EUNSUPPORTED,
                    "%s: other times are so close that they need nanoseconds, which an array's "
                    "cannot be turned into; give all times as integers",
                    times->path);
    TRY(find_sharers(files, type, times, &file, err));
    log_warning(files->source->output.observer,
                "%s: its times are stored as i64 nanoseconds, since f64 seconds would make some "
                "distinct times equal",
                times->path);
    return file_reread_times(&file, times, err);
}

/* --first-id and --no-label speak for each type that does not say otherwise. */
static perch_status apply_options(schema *files, perch_error *err)
{
    const perch_import_options *options = &files->source->options;
    first_id first = FIRST_ID_UNKNOWN;
    bool no_label_applies = false;
    if (options->first_id)
        TRY(first_id_parse(options->first_id, &first, err));
    for (size_t i = 0; i < files->type_count; i++) {
        schema_type *type = files->types[i];
        const schema_input *labels = schema_input_of(type, INPUT_LABELS);
        const bool has_texts = labels && is_text_table(labels->path);
        if (type->no_label && !has_texts)
            return fail(err, PERCH_EINVAL,
                        "%s: no_label does not apply without a text table of labels", type->place);
        type->first_id = type->first_id ? type->first_id : first;
        no_label_applies |= has_texts && !type->no_label;
        type->no_label = type->no_label ? type->no_label : options->no_label;
    }
    if (options->no_label && !no_label_applies)
        return fail(err, PERCH_EINVAL, "--no-label does not apply without a text table of labels");
    return PERCH_OK;
}

static perch_status settle_date_order(schema *files, perch_error *err)
{
    static const char *const orders[] = {"dmy", "mdy", NULL};
    const char *wanted = files->source->options.dates;
    if (!wanted)
        return PERCH_OK;
    int order;
    TRY(choose_name(wanted, orders, "order of dates", &order, err));
    files->order = order == 0 ? ORDER_DAY_FIRST : ORDER_MONTH_FIRST;
    for (size_t i = 0; i < files->type_count; i++)
        if (schema_input_of(files->types[i], INPUT_TIME))
            return PERCH_OK;
    return fail(err, PERCH_EINVAL, "--dates does not apply: no column of times is named");
}

typedef perch_status (*type_step)(schema *files, schema_type *type, perch_error *err);

static perch_status each_type(schema *files, bool of_edges, type_step step, perch_error *err)
{
    for (size_t i = 0; i < files->type_count; i++)
        if ((files->types[i]->found->from != NULL) == of_edges)
            TRY(step(files, files->types[i], err));
    return PERCH_OK;
}

static perch_status load_all(schema *files, perch_error *err)
{
    enum { NODES, EDGES };
    TRY(settle_date_order(files, err));
    TRY(apply_options(files, err));
    TRY(each_type(files, EDGES, declaration_apply, err));
    TRY(each_type(files, NODES, read_files_of_rows, err));
    if (files->source->options.first_id && !files->first_id_applies)
        return fail(err, PERCH_EINVAL,
                    "--first-id does not apply without --nodes or a file whose rows are the nodes");
    TRY(each_type(files, EDGES, read_remaining_files, err));
    TRY(each_type(files, NODES, read_remaining_files, err));
    for (size_t i = 0; i < files->type_count && files->needs_nanoseconds; i++)
        TRY(reread_times(files, files->types[i], err));
    TRY(check_time_units(files, err));
    TRY(each_type(files, NODES, rows_settle_first_id, err));
    TRY(each_type(files, NODES, finish_nodes, err));
    TRY(each_type(files, EDGES, finish_edges, err));
    return each_type(files, NODES, rows_check_last, err);
}

perch_status schema_load(schema *files, perch_error *err)
{
    const perch_status status = load_all(files, err);
    for (size_t i = 0; i < files->type_count; i++) {
        ids_free(&files->types[i]->ids);
        ids_free(&files->types[i]->classes);
    }
    return status;
}
