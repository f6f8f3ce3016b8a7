/* The keys under `train:`, in one table that parsing, defaults, suggestions and checkpoints use.
 *
 * tests/released/api.sh finds the keys by this file's path, and by the form of their NAME lines. */
#include "trainer/model/settings.h"

#include "base/checked.h"
#include "base/file.h"
#include "base/names.h"

typedef enum value_kind { MODEL, CHOICE, FLAG, INTEGER, REAL, TABLE, PATH } value_kind;
enum { NAME, DEFAULT, TEXTS };

typedef struct train_key {
    value_kind kind;
    size_t offset;
    bool may_change; /* when a run resumes */
    double least;
    double most;
    const char *const *choices;
    const char *text[TEXTS]; /* without a default, the field stays zero */
} train_key;

const char *const mode_names[] = {"minibatch", "full", "sar", "tensor", NULL};
static const char *const evaluation_names[] = {"exact", "sampled", NULL};

#define FIELD(member) .offset = offsetof(train_settings, member)

/* clang-format off */
static const train_key keys[] = {
    {MODEL, FIELD(model), .text = {
        [NAME] = "train.model",
        [DEFAULT] = "sage"}},
    {CHOICE, FIELD(mode), .may_change = true, .choices = mode_names, .text = {
        [NAME] = "train.mode",
        [DEFAULT] = "minibatch"}},
    {FLAG, FIELD(decoupled), .text = {
        [NAME] = "train.decoupled",
        [DEFAULT] = "false"}},
    {INTEGER, FIELD(prefetch), .may_change = true, .most = UINT16_MAX, .text = {
        [NAME] = "train.prefetch",
        [DEFAULT] = "1"}},
    {INTEGER, FIELD(layers), .least = 1, .most = MAX_LAYERS, .text = {
        [NAME] = "train.layers",
    }},
    {INTEGER, FIELD(hidden), .least = 1, .most = 1 << 16, .text = {
        [NAME] = "train.hidden",
        [DEFAULT] = "256"}},
    {INTEGER, FIELD(heads), .least = 1, .most = 1 << 16, .text = {
        [NAME] = "train.heads",
        [DEFAULT] = "4"}},
    {FLAG, FIELD(batch_norm), .text = {
        [NAME] = "train.batch_norm",
        [DEFAULT] = "false"}},
    {FLAG, FIELD(normalise_inputs), .text = {
        [NAME] = "train.normalise_inputs",
        [DEFAULT] = "false"}},
    {REAL, FIELD(dropout), .most = 0.999, .text = {
        [NAME] = "train.dropout",
        [DEFAULT] = "0.5"}},
    {REAL, FIELD(input_dropout), .most = 0.999, .text = {
        [NAME] = "train.input_dropout",
        [DEFAULT] = "0"}},
    {REAL, FIELD(attention_dropout), .most = 0.999, .text = {
        [NAME] = "train.attention_dropout",
        [DEFAULT] = "0"}},
    {REAL, FIELD(lr), .most = 1e6, .text = {
        [NAME] = "train.lr",
        [DEFAULT] = "0.003"}},
    {REAL, FIELD(weight_decay), .most = 1e6, .text = {
        [NAME] = "train.weight_decay",
        [DEFAULT] = "5e-4"}},
    {INTEGER, FIELD(decayed_layers), .least = 1, .most = MAX_LAYERS, .text = {
        [NAME] = "train.decayed_layers",
    }},
    {INTEGER, FIELD(epochs), .may_change = true, .least = 1, .most = INT32_MAX, .text = {
        [NAME] = "train.epochs",
        [DEFAULT] = "100"}},
    {INTEGER, FIELD(patience), .may_change = true, .most = INT32_MAX, .text = {
        [NAME] = "train.patience",
        [DEFAULT] = "30"}},
    {CHOICE, FIELD(evaluation), .may_change = true, .choices = evaluation_names, .text = {
        [NAME] = "train.evaluation",
        [DEFAULT] = "exact"}},
    {TABLE, FIELD(features), .text = {
        [NAME] = "train.features",
        [DEFAULT] = "x"}},
    {TABLE, FIELD(labels), .text = {
        [NAME] = "train.labels",
        [DEFAULT] = "y"}},
    {PATH, FIELD(checkpoint), .may_change = true, .text = {
        [NAME] = "train.checkpoint",
    }},
    {INTEGER, FIELD(checkpoint_every), .may_change = true, .least = 1, .most = INT32_MAX, .text = {
        [NAME] = "train.checkpoint_every",
    }},
    {FLAG, FIELD(resume), .may_change = true, .text = {
        [NAME] = "train.resume",
        [DEFAULT] = "false"}},
    {PATH, FIELD(predictions), .may_change = true, .text = {
        [NAME] = "train.predictions",
    }},
};
/* clang-format on */

static perch_status read_text(arena *pool, const char *folder, const doc_node *value,
                              const char **out, perch_error *err)
{
    if (!value->text[0] || strchr("[{", value->text[0]) || same_text(value->text, "true") ||
        same_text(value->text, "false"))
        return doc_refuse(value, folder[0] ? "a file's path" : "a table's name", err);
    *out = path_join(pool, folder, value->text);
    return *out ? PERCH_OK : fail_memory(err, "a setting");
}

static perch_status set_key(train_settings *out, const train_key *key, perch_setting given,
                            perch_error *err)
{
    const doc_node value = {DOC_SCALAR, given.place, key->text[NAME], given.value};
    void *field = (char *)out + key->offset;
    if (field == &out->predictions && !ends_with(value.text, ".npy") &&
        !ends_with(value.text, ".csv"))
        return doc_refuse(&value, "a path that ends in .npy or .csv", err);
    switch (key->kind) {
    case MODEL:
        return choose_architecture(&value, field, err);
    case CHOICE:
        return doc_choice(&value, key->choices, field, err);
    case FLAG:
        return doc_boolean(&value, field, err);
    case INTEGER:
        return doc_integer(&value, (int64_t)key->least, (int64_t)key->most, field, err);
    case REAL:
        return doc_real(&value, key->least, key->most, field, err);
    default:
        return read_text(&out->pool, key->kind == PATH ? given.folder : "", &value, field, err);
    }
}

static json_t *describe_key(const train_settings *settings, const train_key *key)
{
    const void *field = (const char *)settings + key->offset;
    switch (key->kind) {
    case MODEL:
        return json_string(settings->model->name);
    case CHOICE:
        return json_string(key->choices[*(const int *)field]);
    case FLAG:
        return json_boolean(*(const bool *)field);
    case INTEGER:
        return json_integer(*(const int64_t *)field);
    case REAL:
        return json_real(*(const double *)field);
    default:
        return json_text(*(const char *const *)field);
    }
}

static const train_key *key_of(const train_settings *settings, const void *field)
{
    const train_key *key = keys;
    while ((const char *)settings + key->offset != field)
        key++;
    return key;
}

const char *place_of(const train_settings *settings, const void *field)
{
    return settings->places[key_of(settings, field) - keys];
}

static perch_status read_keys(const perch_job *job, train_settings *out, perch_error *err)
{
    const char *names[COUNT_OF(keys) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        names[i] = keys[i].text[NAME];
        if (keys[i].text[DEFAULT])
            TRY(set_key(out, &keys[i],
                        (perch_setting){"", keys[i].text[DEFAULT], "the default", ""}, err));
    }
    out->places = arena_alloc(&out->pool, COUNT_OF(keys), sizeof *out->places);
    if (!out->places)
        return fail_memory(err, "a setting");
    perch_setting given;
    for (size_t i = 0; perch_job_train_setting(job, i, &given); i++) {
        const char *name = arena_printf(&out->pool, "train.%s", given.key);
        if (!name)
            return fail_memory(err, "a setting");
        int key;
        TRY_AT(choose_name(name, names, "key", &key, err), err, "%s", given.place);
        TRY(set_key(out, &keys[key], given, err));
        out->places[key] = given.place;
    }
    return PERCH_OK;
}

static perch_status check_keys_apply(const train_settings *given, perch_error *err)
{
    const bool attends = given->model->reduce == PERCH_ATTENTION;
    const bool has_hidden = given->layers > 1;
    const struct {
        const void *field;
        bool applies;
        const char *need;
    } rules[] = {
        {&given->decoupled, !given->decoupled || trains_whole(given),
         "train.mode tensor, sar or full"},
        {&given->prefetch, given->mode == SAR, "train.mode sar"},
        {&given->heads, attends, "train.model gat"},
        {&given->heads, !given->decoupled && has_hidden,
         "a hidden layer that attends; the last layer, and so a decoupled model, has one head"},
        {&given->attention_dropout, attends, "train.model gat"},
        {&given->batch_norm, !given->batch_norm || has_hidden, "a hidden layer"},
        {&given->dropout, given->dropout == 0 || has_hidden,
         "a hidden layer; see train.input_dropout"},
        {&given->hidden, given->job.links || has_hidden, "a hidden layer"},
        {&given->decayed_layers, given->decayed_layers <= given->layers,
         "at least that many layers"},
        {&given->evaluation, given->evaluation == EXACT || !trains_whole(given),
         "train.mode minibatch to be 'sampled'"},
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (place_of(given, rules[i].field) && !rules[i].applies)
            return fail(err, PERCH_EINVAL, "%s: %s needs %s", place_of(given, rules[i].field),
                        key_of(given, rules[i].field)->text[NAME], rules[i].need);
    if (attends && !given->decoupled && has_hidden && given->hidden % given->heads != 0)
        return fail(err, PERCH_EINVAL,
                    "train.hidden is the heads' total width, and %lld cannot be divided evenly "
                    "among %lld (train.heads)",
                    (long long)given->hidden, (long long)given->heads);
    return PERCH_OK;
}

static perch_status read_train_keys(const perch_job *job, train_settings *out, perch_error *err)
{
    TRY(read_keys(job, out, err));
    if (!out->checkpoint && (out->resume || out->checkpoint_every))
        return fail(err, PERCH_EINVAL, "train.%s needs train.checkpoint, the file to use",
                    out->resume ? "resume" : "checkpoint_every");
    if (!out->job.links && same_text(out->features, out->labels))
        return fail(err, PERCH_EINVAL, "train.features and train.labels are both '%s'",
                    out->labels);
    out->layers = out->layers ? out->layers : out->job.hops;
    out->job.hops = trains_whole(out) ? (int32_t)out->layers : out->job.hops;
    out->decayed_layers = out->decayed_layers ? out->decayed_layers : out->layers;
    return check_keys_apply(out, err);
}

/* Every key of `loader` does, but for those that only add arrays, so a new one cannot be missed. */
static bool decides_batches(const char *key)
{
    return same_text(key, "seed") || same_text(key, "cluster.roots") ||
           (starts_with(key, "loader.") && !same_text(key, "loader.tables") &&
            !same_text(key, "loader.omit") && !same_text(key, "loader.edge_ids"));
}

bool chooses_the_graph(const char *key)
{
    return same_text(key, "loader.roots") || same_text(key, "loader.hold_out") ||
           same_text(key, "loader.mirrors");
}

/* The modes that take the whole graph are one computation, so they resume one another. The mode and
 * the evaluation are in the forms that checkpoints have. */
static json_t *identity_of(const train_settings *settings, json_t *job)
{
    const bool whole = trains_whole(settings);
    json_t *identity =
        json_pack("{si ss sb}", "version of the draws", perch_draws_version(), "train.mode",
                  whole ? "full, sar or tensor" : mode_names[MINIBATCH],
                  "choice of sampled evaluation", settings->evaluation == SAMPLED);
    for (const train_key *each = keys; each < keys + COUNT_OF(keys); each++)
        if (!each->may_change)
            json_put(&identity, each->text[NAME], describe_key(settings, each));
    const char *key;
    json_t *value;
    json_object_foreach(job, key, value)
    {
        if (whole ? same_text(key, "seed") || chooses_the_graph(key) : decides_batches(key))
            json_put(&identity, key, json_incref(value));
    }
    json_put(&identity, "loader.roots", json_text(training_split(settings)));
    if (settings->job.links)
        json_put(&identity, "loader.negatives", json_real(negatives_per_link(settings)));
    return identity;
}

/* The job may change, or be freed, while the settings are in use. */
static perch_status keep_text(arena *pool, const char **text, perch_error *err)
{
    return !*text || (*text = arena_text(pool, *text)) ? PERCH_OK : fail_memory(err, "a setting");
}

static perch_status read_job_keys(const perch_job *job, train_settings *out, perch_error *err)
{
    TRY(perch_job_get_info(job, &out->job, err));
    TRY(keep_text(&out->pool, &out->job.roots, err));
    TRY(keep_text(&out->pool, &out->job.links, err));
    TRY(keep_text(&out->pool, &out->job.link_labels, err));
    out->hold_out = arena_alloc(&out->pool, out->job.hold_out_count + 2, sizeof *out->hold_out);
    if (!out->hold_out)
        return fail_memory(err, "a setting");
    for (size_t i = 0; (out->hold_out[i] = perch_job_hold_out_at(job, i)); i++)
        TRY(keep_text(&out->pool, &out->hold_out[i], err));
    return PERCH_OK;
}

perch_status describe_job(const perch_job *job, json_t **out, perch_error *err)
{
    char *text;
    TRY(perch_job_describe(job, &text, err));
    return json_adopt(text, out, err);
}

perch_status describe_defaults(json_t **out, perch_error *err)
{
    perch_job *job;
    TRY(perch_job_create(&job, err));
    const perch_status status = describe_job(job, out, err);
    perch_job_free(job);
    return status;
}

perch_status train_settings_read(const perch_job *job, train_settings *out, perch_error *err)
{
    *out = (train_settings){.job = {sizeof out->job}};
    json_auto_t *described = NULL;
    TRY(read_job_keys(job, out, err));
    TRY(read_train_keys(job, out, err));
    TRY(describe_job(job, &described, err));
    out->identity = identity_of(out, described);
    return out->identity ? PERCH_OK : fail_memory(err, "the trainer's settings");
}

void train_settings_free(train_settings *settings)
{
    json_decref(settings->identity);
    arena_free(&settings->pool);
}
