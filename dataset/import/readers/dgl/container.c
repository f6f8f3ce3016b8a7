/* All is little-endian and unpadded. A list or a text starts with its length, in 64 bits. */
#include "dataset/import/readers/dgl/container.h"

#include "base/checked.h"

#include <inttypes.h>

#define TENSOR_FILE_MARK UINT64_C(0xDD5A9FBE3FA2443F)
#define GRAPH_FILE_MARK UINT64_C(0xDD2E4FF046B4A13F)
#define GRAPH_MARK UINT64_C(0xDD589FBE35224ABF)
#define TYPE_GRAPH_MARK UINT64_C(0xDD3C5FFE20046ABF)
#define RELATION_MARK UINT64_C(0xDD2E60F0F6B4A127)
#define COO_MARK UINT64_C(0xDD61FFD305DFF127)
#define CSR_MARK UINT64_C(0xDD6CD31205DFF127)
#define ARRAY_MARK UINT64_C(0xDD5E40F096B4A13F)
#define FORMS_ARE_BITS (UINT64_C(1) << 32)

enum {
    GRAPH_FILE_VERSION = 2,
    TYPED_GRAPH_KIND = 2,
    GRAPH_HEADER_BYTES = 4096,
    LONGEST_KEY = 1024,
    MOST_ARRAYS = 1 << 14,
    MOST_DIMENSIONS = 64,
};

typedef struct cursor {
    arena *pool;
    const matrix *file;
    uint64_t at;
} cursor;

static uint64_t bytes_left(const cursor *in)
{
    return (uint64_t)in->file->layout.rows - in->at;
}

/* `back` is how many bytes ago the thing should have started. */
static perch_status damaged(const cursor *in, uint64_t back, const char *expected, perch_error *err)
{
    return fail(err, PERCH_EFORMAT, "%s: damaged: byte %" PRIu64 " should start %s", in->file->path,
                in->at - back, expected);
}

static perch_status skip(cursor *in, uint64_t bytes, perch_error *err)
{
    if (bytes > bytes_left(in))
        return fail(err, PERCH_EFORMAT,
                    "%s: truncated: %" PRIu64 " bytes should follow byte %" PRIu64 ", and %" PRIu64
                    " do",
                    in->file->path, bytes, in->at, bytes_left(in));
    in->at += bytes;
    return PERCH_OK;
}

static perch_status take(cursor *in, void *out, size_t bytes, perch_error *err)
{
    TRY(skip(in, bytes, err));
    return matrix_read(in->file, (int64_t)(in->at - bytes), (int64_t)bytes, out, err);
}

static perch_status take_number(cursor *in, uint64_t least, uint64_t most, const char *what,
                                uint64_t *out, perch_error *err)
{
    TRY(take(in, out, sizeof *out, err));
    return *out >= least && *out <= most ? PERCH_OK : damaged(in, sizeof *out, what, err);
}

static perch_status expect(cursor *in, uint64_t value, const char *what, perch_error *err)
{
    uint64_t found;
    return take_number(in, value, value, what, &found, err);
}

static perch_status take_text(cursor *in, const char **out, perch_error *err)
{
    uint64_t length;
    TRY(take_number(in, 0, LONGEST_KEY, "a name", &length, err));
    char *text = arena_alloc(in->pool, length + 1, 1);
    if (!text)
        return fail_memory(err, "a name");
    TRY(take(in, text, length, err));
    *out = text;
    return strlen(text) == length ? PERCH_OK : damaged(in, length, "a name", err);
}

/* DLPack's description of an array, as far as the shape. */
typedef struct array_head {
    uint64_t reserved;
    int32_t device[2];
    uint32_t ndim;
    uint8_t code;
    uint8_t bits;
    uint16_t readers;
} array_head;

static bool dtype_of(const array_head *head, perch_dtype *out)
{
    enum { INT = 0, UINT = 1, FLOAT = 2, BFLOAT = 4, BOOLEAN = 6 };
    static const uint8_t codes[] = {
        [PERCH_F32] = FLOAT,   [PERCH_F64] = FLOAT, [PERCH_F16] = FLOAT, [PERCH_BF16] = BFLOAT,
        [PERCH_I8] = INT,      [PERCH_I16] = INT,   [PERCH_I32] = INT,   [PERCH_I64] = INT,
        [PERCH_U8] = UINT,     [PERCH_U16] = UINT,  [PERCH_U32] = UINT,  [PERCH_U64] = UINT,
        [PERCH_BOOL] = BOOLEAN};
    for (size_t i = 0; i < COUNT_OF(codes); i++) {
        *out = (perch_dtype)i;
        if (codes[i] == head->code && 8 * dtype_size(*out) == head->bits)
            return head->readers == 1;
    }
    return false;
}

/* Dimensions after the second are folded into the width. */
static perch_status take_shape(cursor *in, uint32_t ndim, npy_header *out, perch_error *err)
{
    uint64_t rows = 1;
    uint64_t width = 1;
    for (uint32_t i = 0; i < ndim; i++) {
        uint64_t size;
        TRY(take_number(in, 0, MOST_IDS / MAX(width, 1), "an array's size", &size, err));
        *(i == 0 ? &rows : &width) *= size;
    }
    out->ndim = (int)MIN(ndim, 2);
    out->rows = (int64_t)rows;
    out->width = (int64_t)width;
    return PERCH_OK;
}

static perch_status take_array(cursor *in, matrix *out, perch_error *err)
{
    array_head head;
    *out = *in->file;
    TRY(expect(in, ARRAY_MARK, "an array", err));
    TRY(take(in, &head, sizeof head, err));
    if (head.ndim > MOST_DIMENSIONS)
        return damaged(in, sizeof head, "an array's description", err);
    if (!dtype_of(&head, &out->layout.dtype))
        return fail(err, PERCH_EUNSUPPORTED,
                    "%s: the array at byte %" PRIu64 " has a dtype that perch lacks: DLPack's code "
                    "%d, of %d bits in %d lanes",
                    in->file->path, in->at - sizeof head, head.code, head.bits, head.readers);
    TRY(take_shape(in, head.ndim, &out->layout, err));
    const uint64_t bytes = size_mul((uint64_t)out->layout.rows, matrix_row_bytes(out));
    TRY(expect(in, bytes, "an array's length, as its shape gives it", err));
    out->layout.data_offset += in->at;
    return skip(in, bytes, err);
}

static perch_status take_named(cursor *in, array_set *out, perch_error *err)
{
    uint64_t count;
    TRY(take_number(in, 0, MOST_ARRAYS, "a list of arrays", &count, err));
    *out = (array_set){0};
    while (out->count < count) {
        found_array array = {0};
        TRY(take_text(in, &array.name, err));
        TRY(take_array(in, &array.values, err));
        array.values.path = arena_printf(in->pool, "%s:%s", in->file->path, array.name);
        if (!array.values.path)
            return fail_memory(err, "a name");
        TRY(arrays_add(in->pool, out, array, err));
    }
    return PERCH_OK;
}

static perch_status take_mark(cursor *in, uint64_t mark, const char *writer, perch_error *err)
{
    uint64_t found;
    TRY(take(in, &found, sizeof found, err));
    if (found != mark)
        return fail(err, PERCH_EFORMAT, "%s was not written by DGL's %s", in->file->path, writer);
    return PERCH_OK;
}

static perch_status expect_end(const cursor *in, perch_error *err)
{
    if (bytes_left(in) == 0)
        return PERCH_OK;
    return fail(err, PERCH_EFORMAT, "%s: damaged: it goes on after its end, at byte %" PRIu64,
                in->file->path, in->at);
}

perch_status dgl_parse_tensors(arena *pool, const matrix *file, array_set *out, perch_error *err)
{
    cursor in = {pool, file};
    TRY(take_mark(&in, TENSOR_FILE_MARK, "save_tensors", err));
    TRY(skip(&in, sizeof(uint64_t), err)); /* the count, which the list repeats */
    TRY(take_named(&in, out, err));
    return expect_end(&in, err);
}

static perch_status take_vector(cursor *in, matrix *out, perch_error *err)
{
    const uint64_t start = in->at;
    TRY(take_array(in, out, err));
    if (out->layout.ndim == 1 && (out->layout.dtype == PERCH_I32 || out->layout.dtype == PERCH_I64))
        return PERCH_OK;
    return damaged(in, in->at - start, "a vector of ids", err);
}

static perch_status take_sparse(cursor *in, dgl_form form, dgl_graph *out, perch_error *err)
{
    out->form = form;
    TRY(expect(in, form == DGL_COO ? COO_MARK : CSR_MARK, "a sparse matrix", err));
    TRY(skip(in, 2 * sizeof(int64_t), err)); /* its columns and rows */
    TRY(take_vector(in, &out->major, err));
    TRY(take_vector(in, &out->minor, err));
    TRY(take_vector(in, &out->places, err));
    return skip(in, form == DGL_COO ? 2 : 1, err); /* whether it is sorted */
}

/* It says which node types each edge type joins, and there is only one of each. */
static perch_status skip_type_graph(cursor *in, perch_error *err)
{
    dgl_graph types;
    TRY(expect(in, TYPE_GRAPH_MARK, "the graph of types", err));
    return take_sparse(in, DGL_CSR, &types, err);
}

/* Older files hold one form, and number them 1, 2 and 3. */
static perch_status take_forms(cursor *in, uint64_t *forms, perch_error *err)
{
    uint64_t saved;
    TRY(take(in, &saved, sizeof saved, err));
    *forms = saved >= 1 && saved <= 3 ? UINT64_C(1) << (saved - 1) : saved ^ FORMS_ARE_BITS;
    if (*forms == 0 || *forms > (DGL_COO | DGL_CSR | DGL_CSC))
        return damaged(in, sizeof saved, "a choice among COO, CSR and CSC", err);
    return skip(in, sizeof(uint64_t), err); /* the forms that are allowed */
}

static perch_status take_relation(cursor *in, dgl_graph *out, perch_error *err)
{
    uint64_t forms;
    dgl_graph spare;
    TRY(expect(in, RELATION_MARK, "the edges", err));
    TRY(take_forms(in, &forms, err));
    for (unsigned form = DGL_COO; form <= DGL_CSC; form <<= 1)
        if (forms & form) {
            TRY(skip_type_graph(in, err));
            TRY(take_sparse(in, (dgl_form)form, out->form ? &spare : out, err));
        }
    return PERCH_OK;
}

static perch_status expect_one_type(cursor *in, perch_error *err)
{
    return expect(in, 1, "a list of one type, as a part has", err);
}

static perch_status take_graph(cursor *in, dgl_graph *out, perch_error *err)
{
    uint64_t nodes;
    const char *type;
    TRY(expect(in, GRAPH_MARK, "a graph", err));
    TRY(skip_type_graph(in, err));
    TRY(expect_one_type(in, err));
    TRY(take_relation(in, out, err));
    TRY(expect_one_type(in, err));
    TRY(take_number(in, 0, MOST_IDS, "the number of nodes", &nodes, err));
    out->node_count = (int64_t)nodes;
    for (int of_edges = 0; of_edges < 2; of_edges++) {
        TRY(expect_one_type(in, err));
        TRY(take_named(in, of_edges ? &out->edge_data : &out->node_data, err));
    }
    for (int of_edges = 0; of_edges < 2; of_edges++) {
        TRY(expect_one_type(in, err));
        TRY(take_text(in, &type, err));
    }
    return PERCH_OK;
}

static perch_status take_graph_header(cursor *in, perch_error *err)
{
    uint64_t version;
    TRY(take_mark(in, GRAPH_FILE_MARK, "save_graphs", err));
    TRY(take(in, &version, sizeof version, err));
    if (version != GRAPH_FILE_VERSION)
        return fail(err, PERCH_EUNSUPPORTED,
                    "%s is in version %" PRIu64 " of DGL's format, and perch reads version %d",
                    in->file->path, version, GRAPH_FILE_VERSION);
    TRY(expect(in, TYPED_GRAPH_KIND, "the kind of graph", err));
    TRY(expect(in, 1, "a count of one graph, as a part has", err));
    return skip(in, GRAPH_HEADER_BYTES - in->at, err); /* DGL leaves the rest uninitialised */
}

static perch_status check_lengths(const dgl_graph *graph, const char *path, perch_error *err)
{
    const int64_t edges = graph->minor.layout.rows;
    const int64_t places = graph->places.layout.rows;
    const bool is_coo = graph->form == DGL_COO;
    if (graph->major.layout.rows == (is_coo ? edges : graph->node_count + 1) &&
        (places == 0 || (places == edges && !is_coo)))
        return PERCH_OK;
    return fail(err, PERCH_EFORMAT, "%s: damaged: the arrays of its edges disagree in length",
                path);
}

perch_status dgl_parse_graph(arena *pool, const matrix *file, dgl_graph *out, perch_error *err)
{
    enum { INDEX_BYTES = 2 * sizeof(uint64_t) }; /* a list of where the one graph starts */
    cursor in = {pool, file};
    array_set labels;
    *out = (dgl_graph){0};
    TRY(take_graph_header(&in, err));
    TRY(skip(&in, sizeof(uint64_t), err)); /* where the graph starts */
    TRY(take_named(&in, &labels, err));
    TRY(take_graph(&in, out, err));
    TRY(expect(&in, INDEX_BYTES, "the index of graphs", err));
    TRY(skip(&in, INDEX_BYTES, err));
    TRY(expect(&in, INDEX_BYTES, "the length of the index of graphs", err));
    TRY(expect_end(&in, err));
    return check_lengths(out, file->path, err);
}
