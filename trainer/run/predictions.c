/* Writing the predictions, and recognising an earlier run's. */
#include "trainer/run/outputs.h"

#include "base/file.h"
#include "base/names.h"
#include "base/npy.h"
#include "base/output.h"
#include "trainer/tasks/nodes.h"

#include <inttypes.h>
#include <stdlib.h>

static const char CSV_HEADER[] = "node,class\n";

typedef struct predictions {
    const trainer *self;
    const int32_t *classes;
} predictions;

static void format_header(const trainer *self, char header[NPY_HEADER_BYTES])
{
    npy_format_header(
        &(perch_array){.dtype = PERCH_I64, .ndim = 1, .shape = {root_kind(self)->count}}, header);
}

static perch_status write_npy(FILE *stream, const void *context, perch_error *err)
{
    (void)err;
    const predictions *list = context;
    char header[NPY_HEADER_BYTES];
    format_header(list->self, header);
    fwrite(header, sizeof header, 1, stream);
    for (int64_t node = 0; node < root_kind(list->self)->count; node++)
        fwrite(&(int64_t){label_of_class(list->self, list->classes[node])}, sizeof(int64_t), 1,
               stream);
    return PERCH_OK;
}

static void write_cell(FILE *stream, perch_original value, char after)
{
    if (!value.text) {
        fprintf(stream, "%" PRId64 "%c", value.number, after);
        return;
    }
    const char *quote = strpbrk(value.text, ",\"\r\n") ? "\"" : "";
    fputs(quote, stream);
    for (const char *c = value.text; *c; c++) {
        if (*c == '"')
            fputc('"', stream);
        fputc(*c, stream);
    }
    fprintf(stream, "%s%c", quote, after);
}

static perch_status write_id(FILE *stream, const trainer *self, int64_t node, perch_error *err)
{
    perch_original id;
    TRY(perch_dataset_original_id(perch_runtime_dataset(self->runtime), root_kind(self)->name, node,
                                  &id, err));
    write_cell(stream, id, ',');
    return PERCH_OK;
}

static perch_status write_csv(FILE *stream, const void *context, perch_error *err)
{
    const predictions *list = context;
    const trainer *self = list->self;
    const node_kind *type = root_kind(self);
    fputs(CSV_HEADER, stream);
    for (int64_t node = 0; node < type->count; node++) {
        perch_original label = {.number = label_of_class(self, list->classes[node])};
        TRY(write_id(stream, self, node, err));
        TRY(perch_dataset_class_name(perch_runtime_dataset(self->runtime), type->name,
                                     table_name_for(self->settings.labels, type), label.number,
                                     &label.text, err));
        write_cell(stream, label, '\n');
    }
    return PERCH_OK;
}

perch_status predictions_write(const trainer *self, const int32_t *classes, perch_error *err)
{
    const char *path = self->settings.predictions;
    return file_replace(path, ends_with(path, ".csv") ? write_csv : write_npy,
                        &(predictions){self, classes}, err);
}

static bool reads_as(FILE *stream, const char *bytes, size_t count)
{
    while (count > 0 && getc(stream) == (unsigned char)*bytes++)
        count--;
    return count == 0;
}

static bool is_our_npy(FILE *stream, const trainer *self)
{
    char header[NPY_HEADER_BYTES];
    format_header(self, header);
    const int64_t largest = label_of_class(self, self->net.outputs - 1);
    bool fits = reads_as(stream, header, sizeof header);
    for (int64_t node = 0, label; fits && node < root_kind(self)->count; node++)
        fits = fread(&label, sizeof label, 1, stream) == 1 && label >= 0 && label <= largest;
    return fits;
}

/* Whether the rest of the line is one cell. */
static bool skip_last_cell(FILE *stream)
{
    bool quoted = false;
    for (int c; (c = getc(stream)) != EOF; quoted ^= c == '"')
        if (!quoted && (c == ',' || c == '\n'))
            return c == '\n';
    return false;
}

/* A line for each node, in order, with its id and one more cell. */
static perch_status is_our_csv(FILE *stream, const trainer *self, bool *fits, perch_error *err)
{
    char *cell = NULL;
    size_t length;
    FILE *expected = open_memstream(&cell, &length);
    if (!expected)
        return fail_memory(err, "a node's id");
    perch_status status = PERCH_OK;
    *fits = reads_as(stream, CSV_HEADER, strlen(CSV_HEADER));
    for (int64_t node = 0; *fits && node < root_kind(self)->count; node++) {
        status = write_id(expected, self, node, err);
        *fits = status == PERCH_OK && fflush(expected) == 0 && reads_as(stream, cell, length) &&
                skip_last_cell(stream) && fseek(expected, 0, SEEK_SET) == 0;
    }
    fclose(expected);
    free(cell);
    return status;
}

static perch_status is_ours(FILE *stream, const void *context, bool *fits, perch_error *err)
{
    const trainer *self = context;
    if (ends_with(self->settings.predictions, ".csv"))
        TRY(is_our_csv(stream, self, fits, err));
    else
        *fits = is_our_npy(stream, self);
    *fits = *fits && getc(stream) == EOF;
    return PERCH_OK;
}

perch_status predictions_check(const trainer *self, perch_error *err)
{
    return output_check(self->settings.predictions, "predictions for this job's nodes", is_ours,
                        self, err);
}
