/* Writing a manifest. */
#include "dataset/format/manifest.h"

#include "base/file.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

static void write_slices(FILE *stream, const stored_array *slices, size_t parts)
{
    for (size_t i = 0; i < parts; i++)
        fprintf(stream, "%s%" PRId64, i ? ", " : "rows: [", slices[i].view.shape[0]);
    for (size_t i = 0; i < parts; i++)
        fprintf(stream, "%s\"%016" PRIx64 "\"", i ? ", " : "], xxh3: [", slices[i].checksum);
    fputc(']', stream);
}

/* Names hold no quote, backslash or control character, so quoting them needs no escapes. */
static void write_array(FILE *stream, const char *indent, const stored_array *array, size_t parts)
{
    if (!array->name)
        return;
    const perch_array *view = &array->view;
    const char *file = array->slices ? strchr(array->slices[0].file, '/') + 1 : array->file;
    fprintf(stream, "%s\"%s\": {file: \"%s\", dtype: %s, shape: [%" PRId64, indent, array->name,
            file, dtype_names[view->dtype], view->shape[0]);
    if (view->ndim == 2)
        fprintf(stream, ", %" PRId64, view->shape[1]);
    fputs(array->in_nanoseconds ? "], unit: ns, " : "], ", stream);
    if (array->slices)
        write_slices(stream, array->slices, parts);
    else
        fprintf(stream, "xxh3: \"%016" PRIx64 "\"", array->checksum);
    fputs("}\n", stream);
}

static void write_arrays(FILE *stream, const char *key, const array_list *list, size_t parts)
{
    if (list->count)
        fprintf(stream, "    %s:\n", key);
    for (size_t i = 0; i < list->count; i++)
        write_array(stream, "      ", &list->items[i], parts);
}

static void write_edge_type(FILE *stream, const perch_dataset *dataset, const edge_type *edges)
{
    const size_t parts = dataset->part_count;
    fprintf(stream, "  - type: \"%s\"\n    from: \"%s\"\n    to: \"%s\"\n", edges->name,
            dataset->nodes[edges->from].name, dataset->nodes[edges->to].name);
    fprintf(stream,
            "    count: %" PRId64 "\n    id_count: %" PRId64 "\n    max_degree: %" PRId64 "\n",
            edges->count, edges->id_count, edges->max_degree);
    if (edges->reverse_of != NOT_A_REVERSE)
        fprintf(stream, "    reverse_of: \"%s\"\n", dataset->edges[edges->reverse_of].name);
    write_array(stream, "    ", &edges->offsets, parts);
    write_array(stream, "    ", &edges->sources, parts);
    write_array(stream, "    ", &edges->ids, parts);
    write_array(stream, "    ", &edges->ascending, parts);
    write_array(stream, "    ", &edges->withheld, parts);
    write_array(stream, "    ", &edges->owners, parts);
    write_arrays(stream, "tables", &edges->tables, parts);
    write_arrays(stream, "splits", &edges->splits, parts);
}

static perch_status write_description(FILE *stream, const void *dataset, perch_error *err)
{
    (void)err;
    const perch_dataset *data = dataset;
    const size_t parts = data->part_count;
    fprintf(stream, "format: " MANIFEST_FORMAT "\nversion: %d\nparts: %zu\nnodes:\n",
            DATASET_VERSION, parts);
    for (size_t i = 0; i < data->node_type_count; i++) {
        const node_type *nodes = &data->nodes[i];
        fprintf(stream, "  - type: \"%s\"\n    count: %" PRId64 "\n", nodes->name, nodes->count);
        write_array(stream, "    ", &nodes->owners, parts);
        write_array(stream, "    ", &nodes->halo, parts);
        write_arrays(stream, "tables", &nodes->tables, parts);
        write_arrays(stream, "splits", &nodes->splits, parts);
        write_arrays(stream, "originals", &nodes->originals, parts);
        write_arrays(stream, "classes", &nodes->classes, parts);
    }
    fprintf(stream, "edges:%s\n", data->edge_type_count ? "" : " []");
    for (size_t i = 0; i < data->edge_type_count; i++)
        write_edge_type(stream, data, &data->edges[i]);
    return PERCH_OK;
}

perch_status manifest_write(FILE *stream, const void *dataset, perch_error *err)
{
    arena pool CLEANUP(arena_free) = {0};
    const char *text;
    TRY(text_write(&pool, write_description, dataset, "a manifest", &text, err));
    fprintf(stream, "%s" MANIFEST_ENDING, text, (uint64_t)XXH3_64bits(text, strlen(text)));
    return PERCH_OK;
}
