/* The job as the trainer sees it: the keys under `train:`, and what it needs of the others. */
#ifndef PERCH_TRAINER_SETTINGS_H
#define PERCH_TRAINER_SETTINGS_H

#include "base/arena.h"
#include "base/json.h"

#include <perch/job.h>

enum { MAX_LAYERS = 16 };

typedef enum model_kind { SAGE, GCN, GAT } model_kind;
typedef enum train_mode { MINIBATCH, FULL, SAR, TENSOR, TRAIN_MODES } train_mode;
extern const char *const model_names[];
extern const char *const mode_names[];

typedef struct train_settings {
    arena pool;
    model_kind model;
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
    bool samples_evaluation;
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

    const char *layers_place; /* this and the next three: NULL unless the key was given */
    const char *evaluation_place;
    const char *features_place;
    const char *labels_place;
    int64_t hops;
    const char *links; /* loader.links; NULL: nodes are classified */
    double negatives;
    bool has_negatives; /* this and the next two: whether the job gives that key of `loader` */
    bool has_roots;
    bool has_link_labels;
    uint64_t seed;
    bool wants_gpu;
    bool expand_all;
    const char *unused_keys; /* of the job, by a mode that makes no batches; NULL: none */
    json_t *identity; /* all that shapes the course of training: a resumed run must have the same */
} train_settings;

/* Whether an epoch is one step, over the whole graph. */
static inline bool trains_whole(const train_settings *settings)
{
    return settings->mode != MINIBATCH;
}

/* Whether a node is one of its own neighbours, rather than having weights for its own row. */
static inline bool has_self_loops(const train_settings *settings)
{
    return settings->model != SAGE || settings->decoupled;
}

/* Whether a key of `loader` says which nodes and edges are trained on, in every mode. */
bool chooses_the_graph(const char *key);

/* Checks the keys under `train:`, as is worth doing for any job. Call train_settings_free whatever
 * the result. */
perch_status train_settings_read(const perch_job *job, train_settings *out, perch_error *err);
void train_settings_free(train_settings *settings);

#endif
