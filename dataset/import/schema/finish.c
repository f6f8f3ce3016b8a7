#include "dataset/import/schema/finish.h"

#include "base/bitset.h"
#include "base/checked.h"
#include "base/number.h"
#include "base/observer.h"
#include "dataset/import/source/choices.h"
#include "dataset/import/source/copy.h"

#include <inttypes.h>
#include <stdio.h>

enum { IDS_AT_A_TIME = 4096, MOST_COMPARED_CLASSES = 1000 };

static perch_status spell_original(const found_names *names, int64_t node, cell_excerpt *out,
                                   perch_error *err)
{
    int64_t value = node;
    *out = (cell_excerpt){0};
    if (names->values.path)
        TRY(matrix_read(&names->values, node, 1, &value, err));
    if (names->text.path)
        return matrix_read(&names->text, value,
                           MIN((int64_t)sizeof out->text - 1, names->text.layout.rows - value),
                           out->text, err);
    snprintf(out->text, sizeof out->text, "%" PRId64, value);
    return PERCH_OK;
}

/* Refuses an id with two rows, and tells whether the rows are in the nodes' order already. */
static perch_status check_keys(const found_type *nodes, file_keys *keys, perch_error *err)
{
    buffer seen CLEANUP(buffer_free) = {0};
    const matrix ids = writer_matrix(&keys->handles);
    int64_t chunk[IDS_AT_A_TIME];
    TRY(buffer_reserve(&seen, bitset_size(nodes->count), "ids", err));
    keys->is_in_order = ids.layout.rows == nodes->count;
    for (int64_t first = 0; first < ids.layout.rows; first += IDS_AT_A_TIME) {
        const int64_t count = MIN(IDS_AT_A_TIME, ids.layout.rows - first);
        TRY(matrix_read_integers(&ids, first, count, chunk, err));
        for (int64_t i = 0; i < count; i++) {
            cell_excerpt id;
            keys->is_in_order &= chunk[i] == first + i;
            if (bitset_has(seen.data, (size_t)chunk[i])) {
                TRY(spell_original(&nodes->originals, chunk[i], &id, err));
                return fail(err, PERCH_EFORMAT,
                            "%s: row %" PRId64 " of the data repeats the id '%s' of an earlier row",
                            ids.path, first + i + 1, id.text);
            }
            bitset_put(seen.data, (size_t)chunk[i], true);
        }
    }
    keys->lacks_an_extreme =
        !bitset_has(seen.data, 0) || !bitset_has(seen.data, (size_t)nodes->count - 1);
    return PERCH_OK;
}

/* A wrong column of ids shows as nodes without rows, together with rows for nodes of its own. Only
 * features are expected for every node, so other files get the benefit of the doubt. */
static perch_status check_overlap(const found_type *nodes, const schema_input *input,
                                  perch_error *err)
{
    const file_keys *keys = input->keys;
    const int64_t rows = keys->handles.shape.shape[0];
    const int64_t lacking = nodes->count - rows;
    const int64_t most_if_guessed = input->kind == INPUT_FEATURES ? 0 : rows / 2;
    if (lacking <= 0 || keys->new_ids <= (keys->guess ? most_if_guessed : MAX(rows - 1, 0)))
        return PERCH_OK;
    error_set(err, PERCH_EFORMAT,
              "%s: %s of the %s ids in %s are in no earlier file, and %s nodes have no row here; "
              "if another column has the ids, name it with --id",
              keys->handles.path, count_text(keys->new_ids).text, count_text(rows).text,
              keys->guess ? keys->guess : "it", count_text(lacking).text);
    offer(err, input->place, SETTINGS({"--id", "id", "none"}),
          "if the rows are the nodes in order");
    return PERCH_EFORMAT;
}

/* If the row 0,1 is a header, its 0 is an id that no other file has. */
static perch_status check_first_key(const schema_input *input, perch_error *err)
{
    if (!input->may_have_header || input->keys->new_ids != 1)
        return PERCH_OK;
    error_set(err, PERCH_EFORMAT,
              "%s has one id that no earlier file has, and its first row may be the header that "
              "pandas gives columns without names",
              input->path);
    offer_header(err, input->place, "--node-header");
    return PERCH_EFORMAT;
}

/* Ids from 1 in one file and from 0 in another leave one node at each extreme half known. */
static perch_status check_same_start(const schema_type *nodes, const schema_input *input,
                                     perch_error *err)
{
    const file_keys *keys = input->keys;
    const int64_t count = nodes->found->count;
    if (!nodes->ids.keeps_handles || !keys->lacks_an_extreme || keys->new_ids != 1 ||
        keys->handles.shape.shape[0] != count - 1)
        return PERCH_OK;
    char nodes_in_all[24];
    snprintf(nodes_in_all, sizeof nodes_in_all, "%" PRId64, count);
    error_set(err, PERCH_EFORMAT,
              "%s has one id that no earlier file has, and lacks their first or last; if one file "
              "counts from 0 and another from 1, number them alike",
              input->path);
    offer(err, nodes->place, SETTINGS({"--nodes", "count", nodes_in_all}),
          "if an id is the same node in each");
    return PERCH_EFORMAT;
}

static perch_status translate_keys(const schema *files, schema_type *nodes,
                                   const schema_input *input, perch_error *err)
{
    file_keys *keys = input->keys;
    if (keys->is_translated)
        return PERCH_OK;
    keys->is_translated = true;
    TRY(ids_translate((id_set *[]){&nodes->ids, NULL}, &keys->handles,
                      files->source->output.observer, err));
    if (input->kind != INPUT_SPLIT_IDS)
        TRY(check_keys(nodes->found, keys, err));
    TRY(check_first_key(input, err));
    TRY(check_overlap(nodes->found, input, err));
    TRY(check_same_start(nodes, input, err));
    if (keys->new_ids > 0 && keys->new_ids < nodes->found->count)
        (input->kind == INPUT_FEATURES ? log_info : log_warning)(
            files->source->output.observer,
            "%s: %s ids are in no earlier file, and become nodes without edges", input->path,
            count_text(keys->new_ids).text);
    return PERCH_OK;
}

static perch_status put_in_order(const schema *files, const found_type *nodes, schema_input *input,
                                 perch_error *err)
{
    dataset_builder *output = &files->source->output;
    const matrix ids = writer_matrix(&input->keys->handles);
    const int64_t lacking = nodes->count - ids.layout.rows;
    int fill = 0;
    if (input->kind == INPUT_LABELS)
        fill = FILL_MISSING;
    else if (input->kind == INPUT_SPLIT_NAMES)
        fill = SPLIT_NONE;
    else if (lacking > 0 && input->kind == INPUT_TIME)
        return fail(err, PERCH_EFORMAT, "%s has no time for %s of the nodes", input->path,
                    count_text(lacking).text);
    else if (lacking > 0 && input->kind != INPUT_SPLIT_MASK)
        log_warning(output->observer, "%s has no row for %s of the %s nodes, whose %s is zeros",
                    input->path, count_text(lacking).text, count_text(nodes->count).text,
                    input->name);
    array_writer ordered;
    TRY(blank_rows(output, &input->values, nodes->count, fill, &ordered, err));
    TRY(place_rows(output, &input->values, &ids, &ordered, err));
    builder_release(output, input->values.fd);
    input->values = writer_matrix(&ordered);
    return PERCH_OK;
}

/* Gives the next letter or digit in lower case, or a byte beyond ASCII, or 0 at the end. */
static int next_letter(const char **text)
{
    *text += strspn(*text, " .,;:_-");
    const int letter = (unsigned char)**text;
    *text += letter != 0;
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

static bool look_alike(const char *one, const char *other)
{
    for (int letter; (letter = next_letter(&one)) == next_letter(&other);)
        if (letter == 0)
            return true;
    return false;
}

/* "Cat" or "cat." beside "cat" is more likely a slip than a class. Symbols and numbers, such as A-
 * or 1.5, may well differ so. */
static perch_status check_spellings(const schema *files, const schema_type *nodes, const char *path,
                                    const char *one, const char *other, perch_error *err)
{
    if (!look_alike(one, other))
        return PERCH_OK;
    if (nodes->no_label || MIN(strlen(one), strlen(other)) < 3 || strpbrk(one, "0123456789")) {
        log_warning(files->source->output.observer,
                    "%s: the labels '%.40s' and '%.40s' look alike, but are two classes", path, one,
                    other);
        return PERCH_OK;
    }
    error_set(err, PERCH_EFORMAT,
              "%s: the labels '%.40s' and '%.40s' differ only in case or punctuation; if they are "
              "one class, spell it one way",
              path, one, other);
    offer(err, nodes->has_keys ? nodes->place : NULL, SETTINGS({"--no-label", "no_label", ""}),
          "if every text is a class as it is spelt");
    return PERCH_EFORMAT;
}

/* Names them all, since a misspelt label is a class too, and only the user can tell. */
static perch_status report_classes(const schema *files, const schema_type *nodes, const char *path,
                                   perch_error *err)
{
    const id_set *classes = &nodes->classes;
    char names[256] = "";
    for (int64_t i = 0; i < MIN(classes->listed_count, MOST_COMPARED_CLASSES); i++) {
        const char *name = ids_text_of(classes, -1 - i);
        snprintf(names + strlen(names), sizeof names - strlen(names), "%s%s", i ? ", " : "", name);
        for (int64_t k = 0; k < i; k++)
            TRY(check_spellings(files, nodes, path, ids_text_of(classes, -1 - k), name, err));
    }
    log_info(files->source->output.observer, "%s: the labels make %s classes: %s%s", path,
             count_text(classes->listed_count).text, names,
             strlen(names) + 1 == sizeof names ? "..." : "");
    return PERCH_OK;
}

static perch_status number_classes(const schema *files, schema_type *nodes, schema_input *labels,
                                   perch_error *err)
{
    dataset_builder *output = &files->source->output;
    TRY(report_classes(files, nodes, labels->path, err));
    TRY(ids_number(&nodes->classes, output, &nodes->found->classes, err));
    const array_writer handles = {
        labels->values.fd,
        labels->path,
        {.dtype = PERCH_I32, .ndim = 1, .shape = {labels->values.layout.rows}}};
    TRY(ids_translate((id_set *[]){&nodes->classes, NULL}, &handles, output->observer, err));
    return widen_rows(output, &labels->values, PERCH_I64, err);
}

static perch_status add_array(const schema *files, found_type *type, const schema_input *input,
                              perch_error *err)
{
    static const array_use uses[] = {[INPUT_LABELS] = AS_LABELS,
                                     [INPUT_SPLIT_NAMES] = AS_SPLIT_CODES,
                                     [INPUT_SPLIT_IDS] = AS_SPLIT_IDS,
                                     [INPUT_SPLIT_MASK] = AS_SPLIT_MASK};
    const found_array array = {input->name, input->values, uses[input->kind],
                               input->kind == INPUT_TIME && files->needs_nanoseconds};
    return arrays_add(source_pool(files->source), &type->arrays, array, err);
}

static perch_status finish_input(const schema *files, schema_type *nodes, schema_input *input,
                                 perch_error *err)
{
    if (input->kind == INPUT_LABELS && nodes->classes.direct_limit)
        TRY(number_classes(files, nodes, input, err));
    if (input->keys)
        TRY(translate_keys(files, nodes, input, err));
    if (input->keys && input->kind == INPUT_SPLIT_IDS)
        input->values = writer_matrix(&input->keys->handles);
    else if (input->keys && !input->keys->is_in_order)
        TRY(put_in_order(files, nodes->found, input, err));
    return add_array(files, nodes->found, input, err);
}

perch_status finish_nodes(schema *files, schema_type *nodes, perch_error *err)
{
    found_type *found = nodes->found;
    TRY(ids_number(&nodes->ids, &files->source->output, &found->originals, err));
    found->count = nodes->ids.count;
    found->count_origin = nodes->ids.rows_origin ? nodes->ids.rows_origin : "in the files";
    if (found->count == 0)
        return fail(err, PERCH_EFORMAT, "no file has any node of the type '%s'", found->name);
    if (found->originals.values.path)
        log_info(
            files->source->output.observer,
            "the %s ids of '%s' are numbered from 0 in ascending order, and the originals kept",
            count_text(found->count).text, found->name);
    for (size_t i = 0; i < nodes->input_count; i++)
        TRY(finish_input(files, nodes, nodes->inputs[i], err));
    return PERCH_OK;
}

perch_status finish_edges(schema *files, schema_type *edges, perch_error *err)
{
    const array_writer *handles = &edges->inputs[0]->keys->handles;
    TRY(ids_translate((id_set *[]){&edges->ends[0]->ids, &edges->ends[1]->ids}, handles,
                      files->source->output.observer, err));
    edges->found->pairs = writer_matrix(handles);
    edges->found->count = handles->shape.shape[0];
    TRY(directions_apply(files, edges, err));
    for (size_t i = 1; i < edges->input_count; i++)
        if (edges->inputs[i]->kind != INPUT_DIRECTIONS)
            TRY(add_array(files, edges->found, edges->inputs[i], err));
    return PERCH_OK;
}
