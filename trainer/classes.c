#include "trainer/classes.h"

#include "base/bitset.h"
#include "base/dtype.h"
#include "base/exp.h"
#include "trainer/tables.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* A negative label, or NaN, marks a node that has none. */
static perch_status to_label(const trainer *self, int64_t node, double value, int32_t *out,
                             perch_error *err)
{
    if (value >= 0 && (value >= INT32_MAX || value != floor(value)))
        return fail(err, PERCH_EINVAL,
                    "node %" PRId64 " has the label %g in '%s'; classes are whole numbers below %d",
                    node, value, self->settings.labels, INT32_MAX);
    *out = value >= 0 ? (int32_t)value : NO_LABEL;
    return PERCH_OK;
}

/* Gives the table's dtype, and the name to gather it by. */
static perch_status find_labels(trainer *self, perch_array *table, const char **label,
                                perch_error *err)
{
    const node_kind *type = root_kind(self);
    const char *setting = self->settings.labels;
    const char *name = table_name_for(setting, type);
    if (!name || perch_dataset_table(perch_runtime_dataset(self->runtime), type->name, name, table,
                                     NULL) != PERCH_OK)
        return fail(err, PERCH_EINVAL,
                    "training needs labels, and the roots are of the type '%s', which has no table "
                    "'%s'; set loader.roots to a split of the type that has",
                    type->name, setting);
    if (array_width(table) != 1)
        return fail(err, PERCH_EUNSUPPORTED,
                    "the labels in '%s' have %" PRId64
                    " columns; the trainer needs one class per node",
                    setting, array_width(table));
    *label = arena_printf(&self->settings.pool, "%s/%s", type->name, name);
    return *label ? PERCH_OK : fail_memory(err, "a table's name");
}

static perch_status gather_labels(trainer *self, int32_t *labels, int32_t *largest,
                                  perch_error *err)
{
    enum { ROWS = 4096 };
    perch_array table;
    const char *label;
    TRY(find_labels(self, &table, &label, err));
    const int64_t node_count = root_kind(self)->count;
    *largest = NO_LABEL;
    for (int64_t first = 0; first < node_count; first += ROWS) {
        int64_t ids[ROWS];
        int64_t raw[ROWS];
        const int64_t count = MIN(ROWS, node_count - first);
        for (int64_t i = 0; i < count; i++)
            ids[i] = first + i;
        TRY(perch_gather(self->runtime, label, ids, count, raw, sizeof raw, err));
        for (int64_t i = 0; i < count; i++) {
            TRY(to_label(self, first + i, dtype_real_at(table.dtype, raw, (size_t)i),
                         &labels[first + i], err));
            *largest = MAX(*largest, labels[first + i]);
        }
    }
    return *largest != NO_LABEL
               ? PERCH_OK
               : fail(err, PERCH_EINVAL, "no node has a label in '%s'", self->settings.labels);
}

/* Lists the labels in `self->labels`, while `self->classes` still holds each node's. */
static perch_status list_labels(trainer *self, int32_t largest, buffer *occurring, int64_t *count,
                                perch_error *err)
{
    const int64_t node_count = root_kind(self)->count;
    TRY(buffer_reserve(occurring, bitset_words(largest) * sizeof(uint64_t), "labels", err));
    uint64_t *words = occurring->data;
    for (int64_t node = 0; node < node_count; node++)
        if (class_of(self, node) != NO_LABEL)
            bitset_put(words, (size_t)class_of(self, node), true);
    *count = 0;
    for (int64_t label = 0; label <= largest; label++)
        if (self->keeps_gaps || bitset_has(words, (size_t)label)) {
            TRY(buffer_reserve(&self->labels, (size_t)(*count + 1) * sizeof(int32_t), "labels",
                               err));
            ((int32_t *)self->labels.data)[(*count)++] = (int32_t)label;
        } else if (!words[label / 64]) {
            label |= 63;
        }
    return PERCH_OK;
}

static int compare_labels(const void *left, const void *right)
{
    return *(const int32_t *)left - *(const int32_t *)right;
}

perch_status read_labels(trainer *self, int64_t *classes, perch_error *err)
{
    const int64_t node_count = root_kind(self)->count;
    TRY(buffer_reserve(&self->classes, (size_t)node_count * sizeof(int32_t), "labels", err));
    int32_t *values = self->classes.data;
    int32_t largest;
    TRY(gather_labels(self, values, &largest, err));
    buffer occurring = {0};
    const perch_status status = list_labels(self, largest, &occurring, classes, err);
    buffer_free(&occurring);
    TRY(status);
    const int32_t *labels = self->labels.data;
    for (int64_t node = 0; *classes <= largest && node < node_count; node++) {
        const int32_t *found =
            bsearch(&values[node], labels, (size_t)*classes, sizeof *labels, compare_labels);
        values[node] = found ? (int32_t)(found - labels) : NO_LABEL;
    }
    return PERCH_OK;
}

perch_status find_roots(const trainer *self, perch_array *out, perch_error *err)
{
    const char *name = without_type(json_text_at(self->settings.identity, "loader.roots"));
    const perch_status status = perch_dataset_split(perch_runtime_dataset(self->runtime),
                                                    root_kind(self)->name, name, out, err);
    if (status != PERCH_EINVAL)
        return status;
    *out = (perch_array){NULL, PERCH_I64, 1, {root_kind(self)->count}};
    return PERCH_OK;
}

VECTORISED static void exponentiate(float *logits, int64_t classes, float top)
{
    for (int64_t i = 0; i < classes; i++)
        logits[i] = exp_of_negative(logits[i] - top);
}

typedef struct verdict {
    int32_t best;
    double loss; /* NaN if the row is not finite */
    double total;
} verdict;

/* Leaves the probabilities, times the total. */
static verdict judge_row(float *logits, int64_t classes, int32_t label)
{
    verdict out = {0};
    for (int32_t i = 1; i < classes; i++)
        out.best = logits[i] > logits[out.best] ? i : out.best;
    const float top = logits[out.best];
    const float of_label = label == NO_LABEL ? top : logits[label];
    exponentiate(logits, classes, top);
    for (int64_t i = 0; i < classes; i++)
        out.total += logits[i];
    out.loss = log(out.total) + top - of_label;
    return out;
}

typedef struct scoring {
    const trainer *self;
    const logit_rows *rows;
    int64_t terms; /* of the mean whose gradient is wanted; 0: none is */
} scoring;

enum { LOSS, LABELLED, CORRECT, SPOILT, TOTALS };

static void write_gradient(const scoring *job, verdict row, int32_t label, double repeats,
                           float *values)
{
    const float weight = (float)(repeats / (double)job->terms);
    const float share = (float)(1 / row.total);
    for (int64_t i = 0; i < job->self->net.outputs; i++) /* never subnormal */
        values[i] = values[i] < 1e-20F ? 0 : values[i] * share * weight;
    values[label] -= weight;
}

static perch_status score_tile(const void *context, const tile *each, perch_error *err)
{
    (void)err;
    const scoring *job = context;
    const logit_rows *rows = job->rows;
    const int64_t classes = job->self->net.outputs;
    double *totals = each->sums;
    for (int64_t i = each->first; i < each->first + each->rows; i++) {
        float *values = rows->logits + i * classes;
        const int32_t label = class_of(job->self, rows->nodes[i]);
        const double repeats = rows->repeats ? rows->repeats[i] : 1;
        if (repeats == 0 || (job->terms && label == NO_LABEL)) {
            memset(values, 0, (size_t)classes * sizeof *values);
            continue;
        }
        const verdict row = judge_row(values, classes, label);
        if (rows->classes)
            rows->classes[i] = row.best;
        totals[SPOILT] += isnan(row.total);
        if (label == NO_LABEL)
            continue;
        totals[LOSS] += repeats * row.loss;
        totals[LABELLED] += repeats;
        totals[CORRECT] += repeats * (row.best == label);
        if (job->terms)
            write_gradient(job, row, label, repeats, values);
    }
    return PERCH_OK;
}

static perch_status score_rows(trainer *self, const scoring *job, score *total, bool *spoilt,
                               perch_error *err)
{
    double totals[TOTALS] = {0};
    TRY(sum_over_tiles(&self->tiles, job->rows->count, score_tile, job,
                       (tile_sums){totals, TOTALS, PERCH_F64}, err));
    total->loss += totals[LOSS];
    total->labelled += (int64_t)totals[LABELLED];
    total->correct += (int64_t)totals[CORRECT];
    *spoilt = totals[SPOILT] > 0;
    return PERCH_OK;
}

logit_rows output_logits(const trainer *self)
{
    const part_state *last = output_parts(self);
    return (logit_rows){last->out.data, last->nodes, last->rows};
}

perch_status classify(trainer *self, const logit_rows *rows, score *total, perch_error *err)
{
    bool spoilt;
    TRY(score_rows(self, &(scoring){self, rows}, total, &spoilt, err));
    int64_t node = -1;
    for (int64_t i = 0; spoilt && node < 0 && i < rows->count * self->net.outputs; i++)
        node = isnan(rows->logits[i]) ? rows->nodes[i / self->net.outputs] : -1;
    if (rows->sharers)
        TRY(peers_reduce(rows->sharers, &node, 1, PERCH_I64, PERCH_COMBINE_MAX, err));
    if (node >= 0)
        return fail(err, PERCH_EINVAL,
                    "the model's output for node %" PRId64
                    " is not finite; look for NaN in its own or its neighbours' features, or lower "
                    "train.lr",
                    node);
    return PERCH_OK;
}

perch_status take_class_loss(trainer *self, score *total, perch_error *err)
{
    logit_rows rows = output_logits(self);
    int64_t terms = self->whole.labelled_roots;
    if (trains_whole(&self->settings))
        rows.repeats = self->whole.root_repeats.data;
    else
        for (int64_t row = 0; row < rows.count; row++)
            terms += class_of(self, rows.nodes[row]) != NO_LABEL;
    return score_rows(self, &(scoring){self, &rows, MAX(terms, 1)}, total, &(bool){0}, err);
}
