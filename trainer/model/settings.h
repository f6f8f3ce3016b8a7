/* The job as the trainer sees it: the keys under `train:`, and what it needs of the others. */
#ifndef PERCH_TRAINER_MODEL_SETTINGS_H
#define PERCH_TRAINER_MODEL_SETTINGS_H

#include "base/document.h"
#include "base/json.h"
#include "trainer/backend/backend.h"

#include <perch/describe.h>

enum { MAX_LAYERS = 16 };

/* A model. A layer adds up a linear map of each relation's reduced neighbours, and one of the
 * node's own row; or with self-loops, has one map, and the node is one of its own neighbours. */
typedef struct architecture {
    const char *name;
    perch_reduce reduce; /* without self-loops, a sum or a mean */
    activation_function activation;
    bool self_loops;
} architecture;

extern const architecture architectures[];
perch_status choose_architecture(const doc_node *name, const architecture **out, perch_error *err);

typedef enum evaluation_kind { EXACT, SAMPLED } evaluation_kind;
typedef enum train_mode { MINIBATCH, FULL, SAR, TENSOR, TRAIN_MODES } train_mode;
extern const char *const mode_names[];

typedef struct train_settings {
    arena pool;
    const architecture *model;
    train_mode mode;
    bool decoupled;
    int64_t prefetch;
    int64_t layers;
    int64_t hidden;
    int64_t heads;
    bool batch_norm;
    bool normalise_inputs;
    double dropout;
    double input_dropout;
    double attention_dropout;
    int64_t decayed_layers;
    evaluation_kind evaluation;
    double lr;
    double weight_decay;
    int64_t epochs;
    int64_t patience; /* 0: never stop early */
    const char *features;
    const char *labels;
    const char *checkpoint; /* NULL: none */
    int64_t checkpoint_every;
    bool resume;
    const char *predictions;

    const char **places;     /* see place_of */
    perch_job_info job;      /* with strings of its own, and the hops that the mode samples */
    const char **hold_out;   /* its splits, and then NULL */
    const char *unused_keys; /* of the job, by a mode that makes no batches; NULL: none */
    json_t *identity; /* all that shapes the course of training: a resumed run must have the same */
} train_settings;

/* Whether an epoch is one step, over the whole graph. */
static inline bool trains_whole(const train_settings *settings)
{
    return settings->mode != MINIBATCH;
}

static inline bool has_self_loops(const train_settings *settings)
{
    return settings->model->self_loops || settings->decoupled;
}

/* Whether the first layer can aggregate straight from the store. */
static inline bool reads_in_place(const train_settings *settings)
{
    return !has_self_loops(settings) && !settings->normalise_inputs;
}

/* Where the key of one of the fields was given, as in "job.yaml:12"; NULL if it was not. */
const char *place_of(const train_settings *settings, const void *field);

static inline double negatives_per_link(const train_settings *settings)
{
    return settings->job.negatives < 0 ? 1 : settings->job.negatives;
}

static inline const char *training_split(const train_settings *settings)
{
    return settings->job.roots ? settings->job.roots : "train";
}

/* perch_job_describe, parsed. It is for comparing keys whatever they mean. */
perch_status describe_job(const perch_job *job, json_t **out, perch_error *err);
perch_status describe_defaults(json_t **out, perch_error *err); /* of a job that sets no key */

/* Whether a key of `loader` says which nodes and edges are trained on, in every mode. */
bool chooses_the_graph(const char *key);

/* Checks the keys under `train:`, as is worth doing for any job. Call train_settings_free whatever
 * the result. */
perch_status train_settings_read(const perch_job *job, train_settings *out, perch_error *err);
void train_settings_free(train_settings *settings);

#endif
