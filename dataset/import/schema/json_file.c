/* Features as JSON lists of feature ids, by node id or in node order. They become rows of bytes,
 * with 1 at each listed id. */
#include "dataset/import/schema/files.h"

#include "base/checked.h"
#include "base/json.h"
#include "base/number.h"
#include "base/observer.h"

enum { MOST_FEATURES = 1 << 20 };
#define LONGEST_FILE (128 * MIB) /* Jansson's tree takes ten to twenty times the text */

typedef struct list_reading {
    const schema_file *file;
    schema_input *input;
    text_stream stream;
    buffer row;
    json_t *root;

    int64_t width;
    size_t shortest;
    size_t longest;
    bool has_repeats;
    array_writer rows;
    array_writer handles;
    id_texts texts;
} list_reading;

static perch_status parse_file(list_reading *work, perch_error *err)
{
    text_stream *stream = &work->stream;
    while (!stream->exhausted && stream->length <= LONGEST_FILE)
        TRY(stream_fill(stream, MIN(2 * stream->length, LONGEST_FILE) + 1, err));
    if (stream->length > LONGEST_FILE)
        return fail(err, PERCH_EFORMAT, "%s: more than %s of JSON; save the features as .npy",
                    work->input->path, bytes_text(LONGEST_FILE).text);
    return json_parse(stream->text.data, stream->length, work->input->path, &work->root, err);
}

/* `key` is the node's id, or its place in a list of lists. */
typedef perch_status (*list_visitor)(list_reading *work, const char *key, const json_t *list,
                                     perch_error *err);

static perch_status each_list(list_reading *work, list_visitor visit, perch_error *err)
{
    const char *key;
    json_t *list;
    json_object_foreach(work->root, key, list)
    {
        TRY_AT(visit(work, key, list, err), err, "%s: node '%.40s'", work->input->path, key);
    }
    for (size_t i = 0; i < json_array_size(work->root); i++)
        TRY_AT(visit(work, NULL, json_array_get(work->root, i), err), err, "%s: node %zu",
               work->input->path, i);
    return PERCH_OK;
}

static perch_status measure_list(list_reading *work, const char *key, const json_t *list,
                                 perch_error *err)
{
    (void)key;
    bool fine = json_is_array(list);
    for (size_t i = 0; fine && i < json_array_size(list); i++) {
        const json_int_t id = json_integer_value(json_array_get(list, i));
        fine = json_is_integer(json_array_get(list, i)) && id >= 0 && id < MOST_FEATURES;
        work->width = MAX(work->width, fine ? id + 1 : 0);
    }
    work->shortest = MIN(work->shortest, json_array_size(list));
    work->longest = MAX(work->longest, json_array_size(list));
    return fine ? PERCH_OK
                : fail(err, PERCH_EFORMAT,
                       "must have a list of feature ids: 0 to %d, without a point or quotes",
                       MOST_FEATURES - 1);
}

static perch_status write_key(list_reading *work, const char *text, perch_error *err)
{
    id_set *ids = &work->file->type->ids;
    const cell id = cell_of(text);
    int64_t key;
    bool is_text;
    work->texts.used = 0;
    TRY(ids_key_of(ids, &id, (dialect){0}, &work->texts, &key, &is_text, err));
    TRY(ids_enter(ids, &key, 1, 1, &work->texts, NULL, err));
    return writer_append_ids(&work->handles, &key, 1, err);
}

static perch_status write_list(list_reading *work, const char *key, const json_t *list,
                               perch_error *err)
{
    uint8_t *row = memset(work->row.data, 0, (size_t)work->width);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_int_t id = json_integer_value(json_array_get(list, i));
        work->has_repeats |= row[id];
        row[id] = 1;
    }
    TRY(writer_append(&work->rows, row, 1, err));
    TRY(check_cancelled(observer_of(work->file), err));
    return key ? write_key(work, key, err) : PERCH_OK;
}

static perch_status write_rows(list_reading *work, perch_error *err)
{
    dataset_builder *output = output_of(work->file);
    id_set *ids = &work->file->type->ids;
    const char *path = work->input->path;
    TRY(each_list(work, measure_list, err));
    if (work->width == 0)
        return fail(err, PERCH_EFORMAT, "%s lists no features", path);
    const size_t nodes = json_array_size(work->root) + json_object_size(work->root);
    TRY_AT(builder_check_room(output, nodes * (uint64_t)work->width, "its rows", err), err, "%s",
           path);
    TRY(buffer_reserve(&work->row, (uint64_t)work->width, "a row", err));
    TRY(builder_scratch_array(output, path, PERCH_U8, work->width, &work->rows, err));
    TRY(builder_scratch_array(output, path, ids_need_64_bits(ids) ? PERCH_I64 : PERCH_I32, 1,
                              &work->handles, err));
    TRY(each_list(work, write_list, err));
    if (work->has_repeats && work->shortest == work->longest)
        return fail(err, PERCH_EFORMAT,
                    "%s: its lists are of one length and repeat their numbers, so they look like "
                    "values and not feature ids; save values as CSV or .npy",
                    path);
    return PERCH_OK;
}

static perch_status read_lists(list_reading *work, perch_error *err)
{
    schema_input *input = work->input;
    if (work->file->count > 1 || input->kind != INPUT_FEATURES || input->columns)
        return fail(err, PERCH_EINVAL, "%s is JSON, which has no columns and holds only features",
                    input->path);
    TRY(stream_open(&work->stream, input->path, err));
    const char *text = work->stream.text.data;
    const bool is_keyed = text[strspn(text, " \t\r\n")] == '{';
    if (is_keyed && work->file->unless_keyed)
        return PERCH_OK;
    if (is_keyed)
        TRY(ids_expect(&work->file->type->ids, work->stream.file_bytes, err));
    TRY(parse_file(work, err));
    TRY(write_rows(work, err));
    input->is_read = true;
    input->values = writer_matrix(&work->rows);
    return is_keyed ? file_keys_create(work->file, &work->handles, &input->keys, err) : PERCH_OK;
}

perch_status file_read_json(const schema_file *file, perch_error *err)
{
    list_reading work = {.file = file, .input = file->inputs[0], .shortest = SIZE_MAX};
    const perch_status status = read_lists(&work, err);
    json_decref(work.root);
    stream_close(&work.stream);
    buffer_free(&work.row);
    buffer_free(&work.texts.room);
    return status;
}
