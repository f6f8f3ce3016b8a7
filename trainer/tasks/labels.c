/* Reading the labels, and numbering their classes. */
#include "trainer/tasks/nodes.h"

#include "base/bitset.h"
#include "base/dtype.h"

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

/* Lists the labels in `self->task->labels`, while `self->task->classes` still holds each node's. */
static perch_status list_labels(trainer *self, int32_t largest, int64_t *count, perch_error *err)
{
    const int64_t node_count = root_kind(self)->count;
    buffer occurring CLEANUP(buffer_free) = {0};
    TRY(buffer_reserve(&occurring, bitset_words(largest) * sizeof(uint64_t), "labels", err));
    uint64_t *words = occurring.data;
    for (int64_t node = 0; node < node_count; node++)
        if (class_of(self, node) != NO_LABEL)
            bitset_put(words, (size_t)class_of(self, node), true);
    *count = 0;
    for (int64_t label = 0; label <= largest; label++)
        if (self->task->keeps_gaps || bitset_has(words, (size_t)label)) {
            TRY(buffer_reserve(&self->task->labels, (size_t)(*count + 1) * sizeof(int32_t),
                               "labels", err));
            ((int32_t *)self->task->labels.data)[(*count)++] = (int32_t)label;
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
    TRY(buffer_reserve(&self->task->classes, (size_t)node_count * sizeof(int32_t), "labels", err));
    int32_t *values = self->task->classes.data;
    int32_t largest;
    TRY(gather_labels(self, values, &largest, err));
    TRY(list_labels(self, largest, classes, err));
    const int32_t *labels = self->task->labels.data;
    for (int64_t node = 0; *classes <= largest && node < node_count; node++) {
        const int32_t *found =
            bsearch(&values[node], labels, (size_t)*classes, sizeof *labels, compare_labels);
        values[node] = found ? (int32_t)(found - labels) : NO_LABEL;
    }
    return PERCH_OK;
}
