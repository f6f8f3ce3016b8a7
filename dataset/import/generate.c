/* `perch generate`: a graph with power-law degrees and one community per class.
 *
 * Node v is in class v mod classes. Within a class, nodes have shuffled ranks, and an edge's ends
 * favour the low ones. A feature row is its class's centre plus noise: one row says little about
 * the class, and a neighbourhood's mean says much. Every value is a function of the seed and its
 * place. */
#include "dataset/import/arrays/arrays.h"

#include "base/checked.h"
#include "base/mix.h"
#include "base/number.h"
#include "base/observer.h"
#include "base/options.h"
#include "base/pages.h"
#include "dataset/import/import.h"

#include <math.h>

#define INSIDE_SHARE 0.8 /* of edges, within a community */
#define SIGNAL 2.0       /* the length of a class's centre, against noise of variance 1 */

enum stream { OF_RANKS, OF_EDGES, OF_CENTRES, OF_NOISE, OF_SPLITS };

typedef struct graph_spec {
    perch_generate_options sizes;
    array_set *arrays;
    int64_t split_start; /* of the split being written, in shuffled order */
} graph_spec;

typedef void (*row_generator)(const graph_spec *graph, int64_t row, void *out);

static uint64_t stream_of(const graph_spec *graph, enum stream purpose)
{
    return mix(graph->sizes.seed, purpose);
}

static int64_t class_of(const graph_spec *graph, int64_t node)
{
    return node % graph->sizes.classes;
}

/* Squaring a uniform draw gives the k-th member a degree in proportion to 1 / sqrt(k), which is a
 * power law with exponent 3. */
static int64_t draw_member(const graph_spec *graph, int64_t label, uint64_t bits)
{
    const int64_t classes = graph->sizes.classes;
    const int64_t members = (graph->sizes.nodes - label + classes - 1) / classes;
    const double unit = mix_unit(bits);
    const int64_t rank = (int64_t)(unit * unit * (double)members);
    const uint64_t order = mix(stream_of(graph, OF_RANKS), (uint64_t)label);
    return shuffled_index(order, rank, members) * classes + label;
}

/* Rows 2k and 2k + 1 are the two directions of one edge. */
static void make_edge(const graph_spec *graph, int64_t row, void *out)
{
    const uint64_t stream = mix(stream_of(graph, OF_EDGES), (uint64_t)row / 2);
    const uint64_t classes = (uint64_t)graph->sizes.classes;
    const int64_t one = (int64_t)mix_below(mix(stream, 0), classes);
    const bool inside = mix_unit(mix(stream, 1)) < INSIDE_SHARE;
    const int64_t other = inside ? one : (int64_t)mix_below(mix(stream, 2), classes);
    int64_t *ends = out;
    ends[row % 2] = draw_member(graph, one, mix(stream, 3));
    ends[1 - row % 2] = draw_member(graph, other, mix(stream, 4));
}

/* Mean 0 and variance 1, and close enough to normal: the sum of four uniform 16-bit draws. */
static double bell(uint64_t bits)
{
    const uint64_t sum =
        (bits & 0xffff) + (bits >> 16 & 0xffff) + (bits >> 32 & 0xffff) + (bits >> 48);
    return ((double)sum / 0xffff - 2) * sqrt(3);
}

static void make_features(const graph_spec *graph, int64_t row, void *out)
{
    const uint64_t centre = mix(stream_of(graph, OF_CENTRES), (uint64_t)class_of(graph, row));
    const uint64_t noise = mix(stream_of(graph, OF_NOISE), (uint64_t)row);
    const double scale = SIGNAL / sqrt((double)graph->sizes.features);
    for (uint64_t column = 0; column < (uint64_t)graph->sizes.features; column++)
        ((float *)out)[column] =
            (float)(scale * bell(mix(centre, column)) + bell(mix(noise, column)));
}

static void make_label(const graph_spec *graph, int64_t row, void *out)
{
    *(int64_t *)out = class_of(graph, row);
}

static void make_split_member(const graph_spec *graph, int64_t row, void *out)
{
    *(int64_t *)out =
        shuffled_index(stream_of(graph, OF_SPLITS), graph->split_start + row, graph->sizes.nodes);
}

static perch_status add_array(import_source *source, const graph_spec *graph, const char *name,
                              row_generator make, perch_array shape, perch_error *err)
{
    array_writer writer = {.path = name, .shape = shape};
    writer.shape.shape[0] = 0;
    TRY(builder_scratch(&source->output, &writer.fd, err));

    const int64_t rows = shape.shape[0];
    buffer chunk CLEANUP(buffer_free) = {0};
    const size_t row_bytes = writer_row_bytes(&writer);
    const int64_t step = (int64_t)(MIB / row_bytes) + 1;
    TRY(buffer_reserve(&chunk, (uint64_t)step * row_bytes, "generated rows", err));
    for (int64_t first = 0; first < rows; first += step) {
        const int64_t count = MIN(step, rows - first);
        for (int64_t i = 0; i < count; i++)
            make(graph, first + i, (char *)chunk.data + (size_t)i * row_bytes);
        TRY(writer_append(&writer, chunk.data, count, err));
        TRY(report_progress(source->output.observer, "generating", first + count, rows, err));
    }
    const matrix made = writer_matrix(&writer);
    const matrix values = make == make_edge ? matrix_transposed(made) : made;
    return arrays_add(source_pool(source), graph->arrays, (found_array){name, values}, err);
}

static perch_array id_list(int64_t count)
{
    return (perch_array){.dtype = PERCH_I64, .ndim = 1, .shape = {count}};
}

static perch_status add_splits(import_source *source, graph_spec graph, perch_error *err)
{
    static const char *const names[] = {"train_idx", "valid_idx", "test_idx"};
    const int64_t nodes = graph.sizes.nodes;
    const int64_t ends[] = {(nodes + 4) / 5, (3 * nodes + 9) / 10, nodes};
    for (size_t i = 0; i < COUNT_OF(names); graph.split_start = ends[i++])
        TRY(add_array(source, &graph, names[i], make_split_member,
                      id_list(ends[i] - graph.split_start), err));
    return PERCH_OK;
}

static perch_status generate_arrays(import_source *source, const void *context, perch_error *err)
{
    const graph_spec *graph = context;
    const perch_generate_options *sizes = &graph->sizes;
    const perch_array edges = {.dtype = PERCH_I64, .ndim = 2, .shape = {sizes->edges, 2}};
    const perch_array x = {.dtype = PERCH_F32, .ndim = 2, .shape = {sizes->nodes, sizes->features}};
    TRY(add_array(source, graph, "edge_index", make_edge, edges, err));
    TRY(add_array(source, graph, "x", make_features, x, err));
    TRY(add_array(source, graph, "y", make_label, id_list(sizes->nodes), err));
    TRY(add_splits(source, *graph, err));
    return add_plain_graph(source, graph->arrays, err);
}

static perch_status settle(int64_t *value, int64_t usual, int64_t most, const char *name,
                           perch_error *err)
{
    if (*value == 0)
        *value = MIN(usual, most);
    if (*value < 0 || *value > most)
        return fail(err, PERCH_EINVAL, "%s must be from 1 to %s, not %s", name,
                    count_text(most).text, count_text(*value).text);
    return PERCH_OK;
}

perch_status perch_generate(const perch_generate_options *options, const perch_observer *observer,
                            char **json, perch_error *err)
{
    array_set arrays = {0};
    graph_spec graph = {.arrays = &arrays};
    perch_generate_options *sizes = &graph.sizes;
    TRY(OPTIONS_COPY(sizes, options, err));
    TRY(settle(&sizes->nodes, 20000, MOST_IDS, "nodes", err));
    TRY(settle(&sizes->edges, 20 * sizes->nodes, MOST_IDS / 2, "edges", err));
    TRY(settle(&sizes->features, 32, 1 << 20, "features", err));
    TRY(settle(&sizes->classes, 8, sizes->nodes, "classes", err));
    if (sizes->edges % 2)
        return fail(err, PERCH_EINVAL, "edges must be even, because each comes with its reverse");
    const perch_import_options as_import = {.source = "the generated graph",
                                            .output = sizes->output};
    return import_with(generate_arrays, &graph, &as_import, observer, json, err);
}
