/* What an edge list declares in its first lines: Matrix Market's banner and sizes, KONECT's two
 * comments, or SNAP's first. */
#include "dataset/import/schema/files.h"

#include "base/checked.h"
#include "base/names.h"
#include "base/number.h"
#include "base/observer.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#define BANNER "%%MatrixMarket"

static bool word_is(const char *word, const char *wanted)
{
    return strcasecmp(word, wanted) == 0;
}

static perch_status read_banner(const char *path, const char *text, declaration *out,
                                perch_error *err)
{
    enum { OBJECT, FORMAT, FIELD, SYMMETRY, WORDS };
    char line[256];
    char words[WORDS][32] = {0};
    snprintf(line, sizeof line, "%.*s", (int)strcspn(text, "\r\n"), text);
    sscanf(line, "%*s %31s %31s %31s %31s", words[OBJECT], words[FORMAT], words[FIELD],
           words[SYMMETRY]);
    out->has_values = word_is(words[FIELD], "real") || word_is(words[FIELD], "double") ||
                      word_is(words[FIELD], "integer");
    out->is_symmetric = word_is(words[SYMMETRY], "symmetric");
    if (word_is(words[OBJECT], "matrix") && word_is(words[FORMAT], "coordinate") &&
        (out->has_values || word_is(words[FIELD], "pattern")) &&
        (out->is_symmetric || word_is(words[SYMMETRY], "general")))
        return PERCH_OK;
    return fail(err, PERCH_EUNSUPPORTED,
                "%s:1: '%s' is not a graph that perch reads: a coordinate matrix that is pattern, "
                "integer or real, and general or symmetric",
                path, line);
}

static perch_status read_sizes(const text_table *table, declaration *out, perch_error *err)
{
    const sample_row *row = &table->size_line;
    bool fine = row->count == COUNT_OF(out->sizes);
    for (size_t i = 0; fine && i < row->count; i++) {
        fine = row->cells[i].is_plain && row->cells[i].plain <= MOST_IDS;
        out->sizes[i] = row->cells[i].plain;
    }
    if (!fine || (out->is_symmetric && out->sizes[0] != out->sizes[1]))
        return fail(err, PERCH_EFORMAT,
                    "%s:%" PRId64 ": not the numbers of rows, columns and entries of such a matrix",
                    table->path, MAX(row->line, 1));
    out->has_sizes = out->counts_rows = true;
    out->is_bipartite = out->sizes[0] != out->sizes[1];
    if (table->first_row_count > 0 && table->width != 2U + out->has_values)
        return fail(err, PERCH_EFORMAT, "%s:%" PRId64 ": %zu columns, but the banner implies %d",
                    table->path, table->data_line, table->width, 2 + out->has_values);
    return PERCH_OK;
}

enum { MOST_WORDS = 4 };

typedef struct comment {
    char words[MOST_WORDS][32];
    int count;
} comment;

/* Cuts the line at `*text` if it is one of KONECT's comments, and moves on to the next. */
static comment next_comment(const char **text)
{
    char line[256];
    comment out = {0};
    const size_t length = strcspn(*text, "\r\n");
    snprintf(line, sizeof line, "%.*s", (int)length, *text);
    *text += length + strspn(*text + length, "\r\n");
    out.count = sscanf(line, "%% %31s %31s %31s %31s", out.words[0], out.words[1], out.words[2],
                       out.words[3]);
    return out;
}

/* "% FORMAT WEIGHTS", and perhaps "% EDGES SOURCES DESTINATIONS". Where a weight counts repeats, so
 * may EDGES. */
static void read_konect(const char *text, declaration *out)
{
    const comment kind = next_comment(&text);
    const comment sizes = next_comment(&text);
    out->is_bipartite = kind.count <= 2 && same_text(kind.words[0], "bip");
    out->is_symmetric = kind.count <= 2 && same_text(kind.words[0], "sym");
    out->is_konect = out->is_bipartite || out->is_symmetric ||
                     (kind.count <= 2 && same_text(kind.words[0], "asym"));
    out->has_sizes = out->is_konect && sizes.count == 3;
    for (int i = 0; i < 3; i++) {
        int64_t *size = &out->sizes[(i + 2) % 3];
        out->has_sizes =
            out->has_sizes && parse_integer(sizes.words[i], size) && *size > 0 && *size <= MOST_IDS;
    }
    out->counts_rows = out->has_sizes && same_text(kind.words[1], "unweighted");
    if (!out->is_bipartite)
        out->sizes[0] = out->sizes[1] = MAX(out->sizes[0], out->sizes[1]);
}

static perch_status find_banner(const char *path, declaration *out, perch_error *err)
{
    text_stream stream CLEANUP(stream_close) = {0};
    TRY(stream_open(&stream, path, err));
    if (stream.length == 0)
        return PERCH_OK;
    const char *text = (const char *)stream.text.data + strspn(stream.text.data, " \t\r\n");
    out->is_market = strncasecmp(text, BANNER, strlen(BANNER)) == 0 ||
                     strncasecmp(text, &BANNER[1], strlen(BANNER) - 1) == 0;
    if (out->is_market)
        return read_banner(path, text, out, err);
    if (*text == '%')
        read_konect(text, out);
    else
        out->is_symmetric = starts_with(text, "# Undirected graph");
    return PERCH_OK;
}

perch_status declaration_read(const char *path, declaration *out, perch_error *err)
{
    *out = (declaration){0};
    if (is_text_table(path))
        TRY(find_banner(path, out, err));
    if (!out->is_market && has_extension(path, ".mtx"))
        return fail(err, PERCH_EFORMAT, "%s:1: a Matrix Market file starts with %s", path, BANNER);
    if (!out->is_market)
        return PERCH_OK;
    text_table table CLEANUP(table_close) = {0};
    TRY(table_open(&table, path, &(table_options){.has_size_line = true}, err));
    return read_sizes(&table, out, err);
}

void declare_undirected(const schema *files, schema_type *edges, const char *path)
{
    if (edges->found->undirected || files->source->options.directed)
        return;
    log_info(files->source->output.observer,
             "%s says that it is undirected, so each edge gets its reverse", path);
    edges->found->undirected = true;
}

static perch_status declare_nodes(const schema *files, schema_type *nodes, const char *path,
                                  const declaration *says, int end, perch_error *err)
{
    id_set *ids = &nodes->ids;
    if (nodes->first_id == FIRST_ID_ZERO)
        return fail(err, PERCH_EINVAL, "%s is in a format whose ids count from 1, not 0", path);
    nodes->first_id = FIRST_ID_ONE;
    if (!says->has_sizes || (says->is_konect && ids->verbatim))
        return PERCH_OK;
    if (ids->rows_origin && ids->rows != says->sizes[end])
        return fail(err, PERCH_EFORMAT, "%s has %" PRId64 " %s, but there are %" PRId64 " nodes %s",
                    path, says->sizes[end], end ? "columns" : "rows", ids->rows, ids->rows_origin);
    ids->rows = says->sizes[end];
    ids->rows_origin = arena_printf(source_pool(files->source), "according to %s", path);
    return ids->rows_origin ? PERCH_OK : fail_memory(err, "a message");
}

perch_status declaration_apply(schema *files, schema_type *edges, perch_error *err)
{
    const schema_input *ends = edges->inputs[0];
    declaration says;
    TRY(declaration_read(ends->path, &says, err));
    if (says.is_market && ends->header != HEADER_DETECTED)
        return fail(err, PERCH_EINVAL, "%s is Matrix Market, which has no header row", ends->path);
    if (says.is_konect && says.is_bipartite && edges->ends[0] == edges->ends[1])
        return fail(err, PERCH_EINVAL, "%s says that it joins two types of node, but both are '%s'",
                    ends->path, edges->ends[0]->found->name);
    for (int end = 0; end < 2 && (says.is_market || says.is_konect); end++)
        TRY(declare_nodes(files, edges->ends[end], ends->path, &says, end, err));
    if (says.is_symmetric)
        declare_undirected(files, edges, ends->path);
    if (!says.has_values || edges->input_count > 1)
        return PERCH_OK;
    return schema_add_input(files, edges, (schema_input){INPUT_WEIGHT, "weight", ends->path, "3"},
                            err);
}
