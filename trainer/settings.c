#include "trainer/settings.h"

#include "base/checked.h"
#include "base/document.h"
#include "base/file.h"
#include "base/names.h"

const char *const model_names[] = {"sage", "gcn", "gat", NULL};
const char *const mode_names[] = {"minibatch", "full", "sar", "tensor", NULL};

typedef enum train_key {
    MODEL,
    MODE,
    DECOUPLED,
    PREFETCH,
    LAYERS,
    HIDDEN,
    HEADS,
    BATCH_NORM,
    NORMALISE_INPUTS,
    DROPOUT,
    INPUT_DROPOUT,
    ATTENTION_DROPOUT,
    LR,
    WEIGHT_DECAY,
    DECAYED_LAYERS,
    EPOCHS,
    PATIENCE,
    EVALUATION,
    FEATURES,
    LABELS,
    CHECKPOINT,
    CHECKPOINT_EVERY,
    RESUME,
    PREDICTIONS,
    TRAIN_KEYS,
} train_key;

static const char *const key_names[TRAIN_KEYS + 1] = {
    [MODEL] = "train.model",
    [MODE] = "train.mode",
    [DECOUPLED] = "train.decoupled",
    [PREFETCH] = "train.prefetch",
    [LAYERS] = "train.layers",
    [HIDDEN] = "train.hidden",
    [HEADS] = "train.heads",
    [BATCH_NORM] = "train.batch_norm",
    [NORMALISE_INPUTS] = "train.normalise_inputs",
    [DROPOUT] = "train.dropout",
    [INPUT_DROPOUT] = "train.input_dropout",
    [ATTENTION_DROPOUT] = "train.attention_dropout",
    [LR] = "train.lr",
    [WEIGHT_DECAY] = "train.weight_decay",
    [DECAYED_LAYERS] = "train.decayed_layers",
    [EPOCHS] = "train.epochs",
    [PATIENCE] = "train.patience",
    [EVALUATION] = "train.evaluation",
    [FEATURES] = "train.features",
    [LABELS] = "train.labels",
    [CHECKPOINT] = "train.checkpoint",
    [CHECKPOINT_EVERY] = "train.checkpoint_every",
    [RESUME] = "train.resume",
    [PREDICTIONS] = "train.predictions",
};

static perch_status keep_text(arena *pool, const char *folder, const doc_node *value,
                              const char **out, perch_error *err)
{
    if (!value->text[0] || strchr("[{", value->text[0]) || same_text(value->text, "true") ||
        same_text(value->text, "false"))
        return doc_refuse(value, folder[0] ? "a file's path" : "a table's name", err);
    *out = path_join(pool, folder, value->text);
    return *out ? PERCH_OK : fail_memory(err, "a setting");
}

static perch_status read_choice(train_settings *out, train_key key, const doc_node *value,
                                perch_error *err)
{
    static const char *const evaluations[] = {"exact", "sampled", NULL};
    int index;
    TRY(doc_choice(value,
                   key == MODEL  ? model_names
                   : key == MODE ? mode_names
                                 : evaluations,
                   &index, err));
    if (key == MODEL)
        out->model = (model_kind)index;
    else if (key == MODE)
        out->mode = (train_mode)index;
    else
        out->samples_evaluation = index;
    return PERCH_OK;
}

static perch_status read_value(train_settings *out, train_key key, const doc_node *value,
                               const char *folder, perch_error *err)
{
    switch (key) {
    case MODEL:
    case MODE:
    case EVALUATION:
        return read_choice(out, key, value, err);
    case DECOUPLED:
        return doc_boolean(value, &out->decoupled, err);
    case PREFETCH:
        return doc_integer(value, 0, UINT16_MAX, &out->prefetch, err);
    case HEADS:
        return doc_integer(value, 1, 1 << 16, &out->heads, err);
    case BATCH_NORM:
        return doc_boolean(value, &out->batch_norm, err);
    case NORMALISE_INPUTS:
        return doc_boolean(value, &out->normalise_inputs, err);
    case INPUT_DROPOUT:
        return doc_real(value, 0, 0.999, &out->input_dropout, err);
    case ATTENTION_DROPOUT:
        return doc_real(value, 0, 0.999, &out->attention_dropout, err);
    case DECAYED_LAYERS:
        return doc_integer(value, 1, MAX_LAYERS, &out->decayed_layers, err);
    case LAYERS:
        return doc_integer(value, 1, MAX_LAYERS, &out->layers, err);
    case HIDDEN:
        return doc_integer(value, 1, 1 << 16, &out->hidden, err);
    case DROPOUT:
        return doc_real(value, 0, 0.999, &out->dropout, err);
    case LR:
        return doc_real(value, 0, 1e6, &out->lr, err);
    case WEIGHT_DECAY:
        return doc_real(value, 0, 1e6, &out->weight_decay, err);
    case EPOCHS:
        return doc_integer(value, 1, INT32_MAX, &out->epochs, err);
    case PATIENCE:
        return doc_integer(value, 0, INT32_MAX, &out->patience, err);
    case FEATURES:
        return keep_text(&out->pool, "", value, &out->features, err);
    case LABELS:
        return keep_text(&out->pool, "", value, &out->labels, err);
    case CHECKPOINT:
        return keep_text(&out->pool, folder, value, &out->checkpoint, err);
    case CHECKPOINT_EVERY:
        return doc_integer(value, 1, INT32_MAX, &out->checkpoint_every, err);
    case RESUME:
        return doc_boolean(value, &out->resume, err);
    default:
        if (!ends_with(value->text, ".npy") && !ends_with(value->text, ".csv"))
            return doc_refuse(value, "a path that ends in .npy or .csv", err);
        return keep_text(&out->pool, folder, value, &out->predictions, err);
    }
}

/* `places` has where each key was given, or NULL. */
static perch_status check_keys_apply(const train_settings *settings, const char *const *places,
                                     perch_error *err)
{
    const bool attends = settings->model == GAT;
    const struct {
        train_key key;
        bool applies;
        const char *need;
    } rules[] = {
        {DECOUPLED, !settings->decoupled || trains_whole(settings),
         "train.mode tensor, sar or full"},
        {PREFETCH, settings->mode == SAR, "train.mode sar"},
        {HEADS, attends, "train.model gat"},
        {HEADS, !settings->decoupled && settings->layers > 1,
         "a hidden layer that attends; the last layer, and so a decoupled model, has one head"},
        {ATTENTION_DROPOUT, attends, "train.model gat"},
        {BATCH_NORM, !settings->batch_norm || settings->layers > 1, "a hidden layer"},
        {DROPOUT, settings->dropout == 0 || settings->layers > 1,
         "a hidden layer; see train.input_dropout"},
        {HIDDEN, settings->links || settings->layers > 1, "a hidden layer"},
        {DECAYED_LAYERS, settings->decayed_layers <= settings->layers, "at least that many layers"},
        {EVALUATION, !settings->samples_evaluation || !trains_whole(settings),
         "train.mode minibatch to be 'sampled'"},
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (places[rules[i].key] && !rules[i].applies)
            return fail(err, PERCH_EINVAL, "%s: %s needs %s", places[rules[i].key],
                        key_names[rules[i].key], rules[i].need);
    if (attends && !settings->decoupled && settings->layers > 1 &&
        settings->hidden % settings->heads != 0)
        return fail(err, PERCH_EINVAL,
                    "train.hidden is the heads' total width, and %lld cannot be divided evenly "
                    "among %lld (train.heads)",
                    (long long)settings->hidden, (long long)settings->heads);
    return PERCH_OK;
}

static perch_status read_train_keys(const perch_job *job, int64_t hops, train_settings *out,
                                    perch_error *err)
{
    const char *places[TRAIN_KEYS] = {0};
    perch_setting given;
    for (size_t i = 0; perch_job_train_setting(job, i, &given); i++) {
        const char *name = arena_printf(&out->pool, "train.%s", given.key);
        if (!name)
            return fail_memory(err, "a setting");
        int key;
        TRY_AT(choose_name(name, key_names, "key", &key, err), err, "%s", given.place);
        const doc_node value = {
            .kind = DOC_SCALAR, .place = given.place, .key = name, .text = given.value};
        TRY(read_value(out, (train_key)key, &value, given.folder, err));
        places[key] = given.place;
    }
    out->layers_place = places[LAYERS];
    out->evaluation_place = places[EVALUATION];
    out->features_place = places[FEATURES];
    out->labels_place = places[LABELS];
    if (!out->checkpoint && (out->resume || out->checkpoint_every))
        return fail(err, PERCH_EINVAL, "train.%s needs train.checkpoint, the file to use",
                    out->resume ? "resume" : "checkpoint_every");
    if (!out->links && same_text(out->features, out->labels))
        return fail(err, PERCH_EINVAL, "train.features and train.labels are both '%s'",
                    out->labels);
    out->layers = out->layers ? out->layers : hops;
    out->hops = trains_whole(out) ? out->layers : hops;
    out->decayed_layers = out->decayed_layers ? out->decayed_layers : out->layers;
    return check_keys_apply(out, places, err);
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

/* The modes that take the whole graph are one computation, so they resume one another. */
static json_t *identity_of(const train_settings *settings, json_t *job)
{
    const bool whole = trains_whole(settings);
    json_t *identity =
        json_pack("{si ss ss sb sI sI sI sb sb}", "version of the draws", perch_draws_version(),
                  key_names[MODEL], model_names[settings->model], key_names[MODE],
                  whole ? "full, sar or tensor" : mode_names[MINIBATCH], key_names[DECOUPLED],
                  settings->decoupled, key_names[LAYERS], (json_int_t)settings->layers,
                  key_names[HIDDEN], (json_int_t)settings->hidden, key_names[HEADS],
                  (json_int_t)settings->heads, key_names[BATCH_NORM], settings->batch_norm,
                  key_names[NORMALISE_INPUTS], settings->normalise_inputs);
    json_merge(&identity,
               json_pack("{sf sf sf sf sf sI sb so so}", key_names[DROPOUT], settings->dropout,
                         key_names[INPUT_DROPOUT], settings->input_dropout,
                         key_names[ATTENTION_DROPOUT], settings->attention_dropout, key_names[LR],
                         settings->lr, key_names[WEIGHT_DECAY], settings->weight_decay,
                         key_names[DECAYED_LAYERS], (json_int_t)settings->decayed_layers,
                         "choice of sampled evaluation", settings->samples_evaluation,
                         key_names[FEATURES], json_text(settings->features), key_names[LABELS],
                         json_text(settings->labels)));
    const char *key;
    json_t *value;
    json_object_foreach(job, key, value)
    {
        if (whole ? same_text(key, "seed") || chooses_the_graph(key) : decides_batches(key))
            json_put(&identity, key, json_incref(value));
    }
    if (!settings->has_roots)
        json_put(&identity, "loader.roots", json_string("train"));
    if (settings->links)
        json_put(&identity, "loader.negatives", json_real(settings->negatives));
    return identity;
}

/* The lists of a fanout by edge type are all of one length. */
static int64_t hops_of(json_t *fanout)
{
    return (int64_t)json_array_size(
        json_is_object(fanout) ? json_object_iter_value(json_object_iter(fanout)) : fanout);
}

static perch_status read_loader_keys(const json_t *described, train_settings *out, perch_error *err)
{
    out->expand_all = same_text(json_text_at(described, "loader.expand"), "all");
    out->has_roots = *json_text_at(described, "loader.roots");
    out->has_link_labels = *json_text_at(described, "loader.link_labels");
    out->has_negatives = json_is_number(json_object_get(described, "loader.negatives"));
    out->negatives = out->has_negatives ? json_number_at(described, "loader.negatives") : 1;
    if (!*json_text_at(described, "loader.links"))
        return PERCH_OK;
    out->links = arena_text(&out->pool, json_text_at(described, "loader.links"));
    return out->links ? PERCH_OK : fail_memory(err, "a setting");
}

static perch_status read_all(const perch_job *job, json_t *described, train_settings *out,
                             perch_error *err)
{
    parse_unsigned(json_text_at(described, "seed"), &out->seed);
    out->wants_gpu = starts_with(json_text_at(described, "device"), "cuda");
    TRY(read_loader_keys(described, out, err));
    TRY(read_train_keys(job, hops_of(json_object_get(described, "loader.fanout")), out, err));
    out->identity = identity_of(out, described);
    return out->identity ? PERCH_OK : fail_memory(err, "the trainer's settings");
}

perch_status train_settings_read(const perch_job *job, train_settings *out, perch_error *err)
{
    *out = (train_settings){.prefetch = 1,
                            .hidden = 256,
                            .heads = 4,
                            .dropout = 0.5,
                            .lr = 0.003,
                            .weight_decay = 5e-4,
                            .epochs = 100,
                            .patience = 30,
                            .features = "x",
                            .labels = "y"};
    char *text;
    json_t *described;
    TRY(perch_job_describe(job, &text, err));
    TRY(json_adopt(text, &described, err));
    const perch_status status = read_all(job, described, out, err);
    json_decref(described);
    return status;
}

void train_settings_free(train_settings *settings)
{
    json_decref(settings->identity);
    arena_free(&settings->pool);
}
