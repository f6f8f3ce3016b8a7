/* A bundle is the arguments of an import, and then files, each after a line "==> NAME <==". */
#include "tests/fuzz/fuzz.h"

#include "base/file.h"
#include "base/names.h"
#include "dataset/import/readers/dgl/container.h"

#include <stdlib.h>

#define OPENING "\n==> "
#define CLOSING " <==\n"
#define NAME_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./"

/* Takes what comes before `mark`, or all that is left. */
static input take_until(input *rest, const char *mark)
{
    const char *found = memmem(rest->data, rest->size, mark, strlen(mark));
    const input taken = {rest->data, found ? (size_t)(found - rest->data) : rest->size};
    const size_t used = taken.size + (found ? strlen(mark) : 0);
    *rest = (input){rest->data + used, rest->size - used};
    return taken;
}

static char *path_within(arena *pool, input name)
{
    char *path = arena_printf(pool, "in/%.*s", (int)MIN(name.size, 100), name.data);
    return path[strspn(path, NAME_BYTES)] || strstr(path, "..") ? NULL : path;
}

static void unpack(arena *pool, input files)
{
    while (files.size > 0) {
        const char *path = path_within(pool, take_until(&files, CLOSING));
        const input content = take_until(&files, OPENING);
        FILE *file = path && folder_make(path_folder(pool, path), NULL) == PERCH_OK
                         ? fopen(path, "w")
                         : NULL;
        if (file) {
            fwrite(content.data, 1, content.size, file);
            fclose(file);
        }
    }
}

static void apply(perch_import_options *to, const char *key, const char *value)
{
    const struct {
        const char *key;
        const char **field;
    } texts[] = {{"in", &to->source},          {"features", &to->features},
                 {"labels", &to->labels},      {"time", &to->time},
                 {"weight", &to->weight},      {"split", &to->split},
                 {"from", &to->source_column}, {"columns", &to->edge_columns},
                 {"id", &to->id_column},       {"keep", &to->feature_columns},
                 {"header", &to->header},      {"dates", &to->dates},
                 {"types", &to->node_types},   {"first", &to->first_id},
                 {"none", &to->no_label}};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (same_text(key, texts[i].key))
            *texts[i].field = value;
    to->undirected |= same_text(key, "undirected");
    to->reverse_all |= same_text(key, "reverse");
    to->text_ids |= same_text(key, "text");
    if (same_text(key, "nodes"))
        to->nodes = strtol(value, NULL, 10);
}

void fuzz_import(input bundle)
{
    arena pool = {0};
    perch_import_options options = {sizeof options, .output = "out"};
    for (input words = take_until(&bundle, OPENING); words.size > 0;) {
        input value = take_until(&words, " ");
        const input key = take_until(&value, "=");
        const char *text = arena_printf(&pool, "%.*s", (int)value.size, value.data);
        if (*text != '/' && !strstr(text, ".."))
            apply(&options, arena_printf(&pool, "%.*s", (int)key.size, key.data), text);
    }
    unpack(&pool, bundle);
    char *json = NULL;
    if (settle(perch_import(&options, NULL, &json, ERR), &json) == PERCH_OK) {
        assert_ok(perch_verify("out", NULL, &json, ERR));
        perch_free(json);
        remove_tree("out");
    }
    assert_false(path_exists("out") || path_exists(".out.partial"));
    remove_tree("in");
    arena_free(&pool);
}

static void assert_within(const matrix *values, input file)
{
    const uint64_t bytes = size_mul((uint64_t)values->layout.rows, matrix_row_bytes(values));
    assert_true(size_add(values->layout.data_offset, bytes) <= file.size);
}

static void assert_all_within(const array_set *arrays, input file)
{
    for (size_t i = 0; i < arrays->count; i++)
        assert_within(&arrays->items[i].values, file);
}

void fuzz_dgl_container(input file)
{
    arena pool = {0};
    const perch_array bytes = vector_of(PERCH_U8, file.data, (int64_t)file.size);
    const matrix whole = matrix_of_array(&bytes, "a file");
    array_set tensors;
    dgl_graph graph;
    if (settle(dgl_parse_tensors(&pool, &whole, &tensors, ERR), NULL) == PERCH_OK)
        assert_all_within(&tensors, file);
    if (settle(dgl_parse_graph(&pool, &whole, &graph, ERR), NULL) == PERCH_OK) {
        assert_within(&graph.major, file);
        assert_within(&graph.minor, file);
        assert_within(&graph.places, file);
        assert_all_within(&graph.node_data, file);
        assert_all_within(&graph.edge_data, file);
    }
    arena_free(&pool);
}
