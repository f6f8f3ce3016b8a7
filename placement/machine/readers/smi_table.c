/* Goes by words, never by columns: pasting changes tabs and indentation. */
#include "placement/machine/readers/smi_table.h"

#include "base/checked.h"
#include "base/names.h"
#include "placement/machine/notation.h"
#include "placement/machine/readers/readers.h"

typedef struct scanner {
    char *rest; /* the later lines; NULL at the end */
    char *line; /* what is left of this one */
    size_t line_number;
    size_t affinities; /* 1: the table has a CPU Affinity column; 2: NUMA Affinity too */
} scanner;

/* The length of the blank that starts `text`, or 0. A terminal's underline or colour code counts as
 * one, with or without its escape character, and so does a web page's no-break space. */
static size_t blank_length(const char *text)
{
    if (*text == '[') {
        const size_t numbers = strspn(text + 1, "0123456789;");
        return text[1 + numbers] == 'm' ? numbers + 2 : 0;
    }
    if (starts_with(text, "\xc2\xa0"))
        return 2;
    return *text == ' ' || *text == '\t' || *text == '\033';
}

static size_t indentation(const char *text)
{
    size_t length = 0;
    while (blank_length(text + length))
        length += blank_length(text + length);
    return length;
}

static bool starts_with_gpu(const char *text)
{
    text += indentation(text);
    const size_t digits = starts_with(text, "GPU") ? strspn(text + 3, "0123456789") : 0;
    return digits && (!text[3 + digits] || blank_length(text + 3 + digits));
}

bool is_nvidia_smi(const char *text)
{
    while (*text) {
        if (starts_with_gpu(text))
            return true;
        text += strcspn(text, "\r\n");
        text += strspn(text, "\r\n");
    }
    return false;
}

/* Moves to the next line that is not blank. */
static bool next_line(scanner *s)
{
    while (s->rest) {
        const bool crlf = starts_with(s->rest + strcspn(s->rest, "\r\n"), "\r\n");
        s->line = strsep(&s->rest, "\r\n");
        if (crlf)
            s->rest++;
        s->line_number++;
        if (s->line[indentation(s->line)])
            return true;
    }
    return false;
}

/* "" at the end of the line. */
static const char *next_word(scanner *s)
{
    char *word = s->line + indentation(s->line);
    char *end = word;
    while (*end && !blank_length(end))
        end++;
    s->line = end + blank_length(end);
    *end = '\0';
    return word;
}

static perch_status parse_header(scanner *s, smi_table *table, perch_error *err)
{
    const char *word;
    for (word = next_word(s); *word && !same_text(word, "CPU"); word = next_word(s)) {
        const bool is_gpu = starts_with_gpu(word);
        if (same_text(word, "X"))
            return fail(err, PERCH_EFORMAT, "the table's line of column names is missing");
        if (is_gpu && table->gpu_count < table->count)
            return fail(err, PERCH_EFORMAT, "%.40s comes after a NIC", word);
        if (is_gpu ? table->gpu_count == MAX_GPUS : table->count - table->gpu_count == MAX_NICS)
            return fail(err, PERCH_EFORMAT, "more than %d GPUs or %d NICs", MAX_GPUS, MAX_NICS);
        table->rows[table->count++] = (smi_row){.label = word, .name = word, .numa = NONE};
        table->gpu_count += is_gpu;
    }
    if (*word)
        s->affinities = strstr(s->line, "NUMA") ? 2 : 1;
    return PERCH_OK;
}

static bool parse_cell(const char *word, smi_cell *out)
{
    static const struct {
        const char *word;
        smi_path path;
    } words[] = {{"X", SMI_SELF},    {"PIX", SMI_PIX}, {"PXB", SMI_PXB}, {"PHB", SMI_PHB},
                 {"NODE", SMI_NODE}, {"SYS", SMI_SYS}, {"SOC", SMI_SYS}};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (same_text(word, words[i].word)) {
            *out = (smi_cell){words[i].path, 0};
            return true;
        }
    uint64_t lanes;
    if (!starts_with(word, "NV") || !parse_unsigned(word + 2, &lanes) || !lanes ||
        lanes > MAX_LANES)
        return false;
    *out = (smi_cell){SMI_NVLINK, (int)lanes};
    return true;
}

static bool fits(const smi_table *table, size_t row, size_t column, smi_cell cell)
{
    if (column < row) {
        const smi_cell mirror = table->rows[column].cells[row];
        return cell.path == mirror.path && cell.lanes == mirror.lanes;
    }
    return (cell.path == SMI_SELF) == (column == row) &&
           (cell.path != SMI_NVLINK || column < table->gpu_count);
}

static perch_status parse_set(const char *word, cpu_set_t *out, perch_error *err)
{
    if (!same_text(word, "N/A") && !parse_ranges(word, out))
        return fail(err, PERCH_EFORMAT, "'%.40s' is not N/A or a list such as 0-19,40-59", word);
    return PERCH_OK;
}

static perch_status parse_affinities(scanner *s, smi_row *row, perch_error *err)
{
    const char *cpus = next_word(s);
    const char *numa = s->affinities == 2 ? next_word(s) : "N/A";
    if (!s->affinities || !*cpus || !*numa) /* with a blank cell, a word's column is unknown */
        return PERCH_OK;
    cpu_set_t ids = {0};
    TRY(parse_set(cpus, &row->cpus, err));
    TRY(parse_set(numa, &ids, err));
    for (int id = 0; id < CPU_SETSIZE && CPU_COUNT(&ids) == 1; id++)
        if (CPU_ISSET(id, &ids))
            row->numa = id;
    return PERCH_OK;
}

static perch_status parse_row(scanner *s, smi_table *table, size_t index, perch_error *err)
{
    smi_row *row = &table->rows[index];
    if (!next_line(s) || !same_text(next_word(s), row->label))
        return fail(err, PERCH_EFORMAT, "the row of %.40s should be here", row->label);
    for (size_t column = 0; column < table->count; column++) {
        const char *word = next_word(s);
        if (!parse_cell(word, &row->cells[column]))
            return fail(err, PERCH_EFORMAT,
                        "'%.40s' under %.40s is not X, NV#, PIX, PXB, PHB, NODE or SYS", word,
                        table->rows[column].label);
        if (!fits(table, index, column, row->cells[column]))
            return fail(err, PERCH_EFORMAT, "'%s' under %.40s contradicts the rest of the table",
                        word, table->rows[column].label);
    }
    return index < table->gpu_count ? parse_affinities(s, row, err) : PERCH_OK;
}

/* Lines such as "NIC0: mlx5_0". */
static void parse_nic_legend(scanner *s, smi_table *table)
{
    while (next_line(s)) {
        const char *label = next_word(s);
        const char *name = next_word(s);
        for (size_t i = table->gpu_count; *name && i < table->count; i++)
            if (starts_with(label, table->rows[i].label) &&
                same_text(label + strlen(table->rows[i].label), ":"))
                table->rows[i].name = name;
    }
}

static perch_status parse_table(scanner *s, smi_table *table, perch_error *err)
{
    while (next_line(s) && !starts_with_gpu(s->line))
        continue;
    TRY(parse_header(s, table, err));
    for (size_t i = 0; i < table->count; i++)
        TRY(parse_row(s, table, i, err));
    parse_nic_legend(s, table);
    return PERCH_OK;
}

perch_status smi_parse(char *text, const char *file, smi_table *table, perch_error *err)
{
    scanner s = {0};
    s.rest = s.line = text;
    TRY_AT(parse_table(&s, table, err), err, "%s:%zu", file, s.line_number);
    return PERCH_OK;
}
