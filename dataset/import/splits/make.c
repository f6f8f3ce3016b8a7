/* Making splits for a source that has none. Each is a function of the seed and the data. */
#include "dataset/import/splits/splits.h"

#include "base/checked.h"
#include "base/mix.h"
#include "base/names.h"
#include "base/number.h"
#include "base/observer.h"
#include "base/pages.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <xxhash.h>

typedef enum split_method { NOT_SPLIT, BY_LABELS, BY_TIME, BY_PAIRS } split_method;

static bool parse_shares(const char *text, double shares[USUAL_SPLITS])
{
    for (int which = 0; which < USUAL_SPLITS; which++) {
        char number[32];
        text += strspn(text, " ");
        const size_t length = strcspn(text, "/,:% ");
        snprintf(number, sizeof number, "%.*s", (int)length, text);
        text += length + strspn(text + length, "% ");
        if (!parse_real(number, &shares[which]) || !*text != (which == SPLIT_TEST))
            return false;
        text += *text != '\0';
    }
    return true;
}

perch_status split_option_parse(const char *text, split_option *out, perch_error *err)
{
    *out = (split_option){ASKED_NOTHING, {0.8, 0.1, 0.1}};
    double shares[USUAL_SPLITS];
    if (!text)
        return PERCH_OK;
    out->kind = same_text(text, "none") ? ASKED_NO_SPLIT : ASKED_BY_NAME;
    if (!parse_shares(text, shares))
        return PERCH_OK;
    const double sum = shares[0] + shares[1] + shares[2];
    const bool is_whole = fabs(sum - 1) < 0.011 || fabs(sum - 100) < 1.1; /* 33/33/33 will do */
    if (!is_whole || shares[0] <= 0 || shares[1] < 0 || shares[2] < 0)
        return fail(
            err, PERCH_EINVAL,
            "the shares '%s' of train, valid and test must add up to 100 or to 1, with some "
            "for train",
            text);
    *out = (split_option){ASKED_SHARES, {shares[0] / sum, shares[1] / sum, shares[2] / sum}};
    return PERCH_OK;
}

void split_ranks(const split_option *split, int64_t total, int64_t ranks[2])
{
    ranks[0] = MAX(llround(split->shares[SPLIT_TRAIN] * (double)total), 1);
    ranks[1] = MAX(llround((1 - split->shares[SPLIT_TEST]) * (double)total), ranks[0]);
}

static split_method method_for(const split_plan *plan, const found_type *type)
{
    if (!plan->makes_splits || type->count == 0)
        return NOT_SPLIT;
    if (!type->from)
        return arrays_table(&type->arrays, "y") ? BY_LABELS : NOT_SPLIT;
    if (times_of(type))
        return BY_TIME;
    return plan->has_labels ? NOT_SPLIT : BY_PAIRS;
}

perch_status splits_plan(const import_source *source, split_plan *out, perch_error *err)
{
    *out = (split_plan){0};
    bool has_splits = false;
    for (size_t i = 0; i < source->type_count; i++) {
        const found_type *type = source->types[i];
        out->has_labels |= !type->from && arrays_table(&type->arrays, "y");
        for (size_t k = 0; k < type->arrays.count; k++)
            has_splits |= !is_table(type->arrays.items[k].use);
    }
    if (has_splits && !source_keeps_splits(source))
        log_info(source->output.observer, "the source's own splits are left out, as --split asks");
    out->makes_splits =
        source->split.kind == ASKED_SHARES || (source->split.kind == ASKED_NOTHING && !has_splits);

    bool uses[BY_PAIRS + 1] = {0};
    for (size_t i = 0; i < source->type_count; i++)
        uses[method_for(out, source->types[i])] = true;
    const bool draws = uses[BY_LABELS] || uses[BY_PAIRS];
    if (source->options.seed && !draws)
        return fail(err, PERCH_EINVAL, "--seed does not apply: no split is made at random");
    if (source->split.kind == ASKED_SHARES && !draws && !uses[BY_TIME])
        return fail(err, PERCH_EINVAL, "--split does not apply: there are no labels and no edges");
    return uses[BY_TIME] ? time_cuts_find(source, &out->cuts, err) : PERCH_OK;
}

typedef struct splitter {
    const found_type *type;
    const time_cuts *cuts;
    uint64_t streams[2]; /* of the nodes, or of each end of the edges */
    int64_t ranks[2];
    int64_t labelled;
    int64_t assigned;
} splitter;

static uint8_t code_of(int64_t rank, const int64_t ranks[2])
{
    return (uint8_t)((rank >= ranks[0]) + (rank >= ranks[1]));
}

/* Beside other columns, a negative number may be a target like any other. */
static bool is_missing(const npy_header *layout, double label)
{
    return isnan(label) || label == -1 ||
           (label < 0 && !dtype_is_real(layout->dtype) && layout->width == 1);
}

/* Marks as SPLIT_TRAIN the nodes that have a label in some column. */
static perch_status mark_labelled(const found_type *type, int64_t first, int64_t count,
                                  uint8_t *codes, perch_error *err)
{
    const matrix *labels = arrays_table(&type->arrays, "y");
    buffer values CLEANUP(buffer_free) = {0};
    const npy_header *layout = &labels->layout;
    const int64_t step = CODES_AT_A_TIME / layout->width + 1;
    TRY(buffer_reserve(&values, (uint64_t)step * matrix_row_bytes(labels), labels->path, err));
    memset(codes, SPLIT_NONE, (size_t)count);
    for (int64_t done = 0; done < count; done += step) {
        const int64_t rows = MIN(step, count - done);
        TRY(matrix_read(labels, first + done, rows, values.data, err));
        for (int64_t i = 0; i < rows * layout->width; i++)
            if (!is_missing(layout, dtype_real_at(layout->dtype, values.data, (size_t)i)))
                codes[done + i / layout->width] = SPLIT_TRAIN;
    }
    return PERCH_OK;
}

static perch_status count_labelled(splitter *work, perch_error *err)
{
    uint8_t codes[CODES_AT_A_TIME];
    for (int64_t first = 0; first < work->type->count; first += CODES_AT_A_TIME) {
        const int64_t count = MIN(CODES_AT_A_TIME, work->type->count - first);
        TRY(mark_labelled(work->type, first, count, codes, err));
        for (int64_t i = 0; i < count; i++)
            work->labelled += codes[i] != SPLIT_NONE;
    }
    return PERCH_OK;
}

static perch_status code_by_labels(void *context, int64_t first, int64_t count, uint8_t *codes,
                                   perch_error *err)
{
    splitter *work = context;
    TRY(mark_labelled(work->type, first, count, codes, err));
    for (int64_t i = 0; i < count; i++)
        if (codes[i] != SPLIT_NONE)
            codes[i] = code_of(shuffled_index(work->streams[0], work->assigned++, work->labelled),
                               work->ranks);
    return PERCH_OK;
}

static perch_status code_by_time(void *context, int64_t first, int64_t count, uint8_t *codes,
                                 perch_error *err)
{
    const splitter *work = context;
    return time_cuts_apply(work->cuts, times_of(work->type), first, count, codes, err);
}

#define PAIR_RANKS (INT64_C(1) << 52)

/* A sum does not care which end is which, so a pair, its repeats and its reverse, even in another
 * edge type, all fall in one split. */
static perch_status code_by_pairs(void *context, int64_t first, int64_t count, uint8_t *codes,
                                  perch_error *err)
{
    const splitter work = *(const splitter *)context;
    int64_t ends[CODES_AT_A_TIME][2];
    TRY(matrix_read_integers(&work.type->pairs, first, count, ends[0], err));
    for (int64_t i = 0; i < count; i++) {
        const uint64_t pair =
            mix(work.streams[0], (uint64_t)ends[i][0]) + mix(work.streams[1], (uint64_t)ends[i][1]);
        codes[i] = code_of((int64_t)(mix(pair, 0) % PAIR_RANKS), work.ranks);
    }
    return PERCH_OK;
}

static uint64_t stream_of(const import_source *source, const found_type *nodes)
{
    return XXH3_64bits_withSeed(nodes->name, strlen(nodes->name), source->options.seed);
}

static perch_status announce(const import_source *source, const found_type *type,
                             split_method method, perch_error *err)
{
    array_owner owner;
    TRY(dataset_owner(source->output.dataset, type->name, &owner, err));
    const stored_array *made = owner.splits->items;
    char how[64] = "by time";
    if (method != BY_TIME)
        snprintf(how, sizeof how, "at random with --seed %" PRIu64, source->options.seed);
    log_info(source->output.observer,
             "%s a split of the %s of '%s' was made %s: %s train, %s valid, %s test (--split takes "
             "other shares, or none)",
             source->split.kind == ASKED_NOTHING ? "the source has no split, so" : "as asked,",
             type->from ? "edges" : "labelled nodes", type->name, how,
             count_text(made[SPLIT_TRAIN].view.shape[0]).text,
             count_text(made[SPLIT_VALID].view.shape[0]).text,
             count_text(made[SPLIT_TEST].view.shape[0]).text);
    for (int which = 0; which < USUAL_SPLITS; which++)
        if (made[which].view.shape[0] == 0 && source->split.shares[which] > 0)
            log_warning(source->output.observer, "the %s split of '%s' is empty: %s",
                        split_names[which], type->name,
                        method == BY_TIME ? "too few times are distinct"
                                          : "there is too little to split");
    return PERCH_OK;
}

perch_status splits_write(import_source *source, const split_plan *plan, const found_type *type,
                          perch_error *err)
{
    static const split_coder coders[] = {
        [BY_LABELS] = code_by_labels, [BY_TIME] = code_by_time, [BY_PAIRS] = code_by_pairs};
    const split_method method = method_for(plan, type);
    if (method == NOT_SPLIT)
        return source_keeps_splits(source) ? splits_write_given(&source->output, type, err)
                                           : PERCH_OK;
    splitter work = {.type = type,
                     .cuts = &plan->cuts,
                     .streams = {stream_of(source, type->from ? type->from : type),
                                 stream_of(source, type->from ? type->to : type)}};
    if (method == BY_LABELS)
        TRY(count_labelled(&work, err));
    if (method == BY_LABELS && work.labelled == 0)
        return fail(err, PERCH_EFORMAT,
                    "%s: no node has a label, so none can be split; give --split none",
                    arrays_table(&type->arrays, "y")->path);
    split_ranks(&source->split, method == BY_LABELS ? work.labelled : PAIR_RANKS, work.ranks);
    TRY(splits_write_coded(&source->output, type, coders[method], &work, err));
    return announce(source, type, method, err);
}
