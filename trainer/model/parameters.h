/* A model's parameters, their gradient, and Adam. Each is one flat array. */
#ifndef PERCH_TRAINER_MODEL_PARAMETERS_H
#define PERCH_TRAINER_MODEL_PARAMETERS_H

#include "trainer/model/schema.h"

/* What the trainer draws for, apart from the purposes that the sampler's draws use. */
typedef enum purpose {
    FOR_WEIGHTS = 1001,
    FOR_DROPOUT,
    FOR_INPUTS,
    FOR_EVALUATION,
    FOR_INPUT_DROPOUT,
    FOR_ATTENTION_DROPOUT,
} purpose;

/* One of the things that a layer adds up for a node: a linear map of its own row, or of its
 * neighbours' rows in one relation, reduced to one. */
typedef struct term {
    const edge_kind *relation; /* NULL: its own row */
    size_t type;               /* of the nodes whose rows are read */
    int64_t width;
    int64_t first_row; /* of its parameters */
    perch_reduce reduce;
    bool self_loops;
    int64_t heads; /* attention's; two more rows follow its weights, to score sources and
                      destinations */
    int64_t hops;  /* 0 but in a decoupled model */
} term;

/* One node type's share of a layer. Its parameters are a matrix of `outputs` columns: the rows of
 * each term, then the bias, and then batch normalisation's scale. */
typedef struct sublayer_shape {
    size_t type;
    term *terms; /* the relations in order, then the node itself */
    size_t term_count;
    int64_t inputs; /* the rows of all the terms */
    int64_t outputs;
    bool normalised;
    size_t start;      /* in the flat arrays */
    size_t statistics; /* its start in those of batch normalisation */
} sublayer_shape;

static inline size_t layer_size(const sublayer_shape *shape)
{
    return (size_t)((shape->inputs + 1 + shape->normalised) * shape->outputs);
}

static inline int64_t term_rows(const term *each)
{
    return each->width + (each->heads ? 2 : 0);
}

/* Adds a mean, or the own row. `shape->terms` must have room. */
void add_term(sublayer_shape *shape, const edge_kind *relation, int64_t width);

/* It has a sublayer only for the types that the roots' results depend on, in the types' order. */
typedef struct model_layer {
    sublayer_shape *shapes;
    size_t count;
} model_layer;

bool layer_reads(const model_layer *layer, size_t type);

/* A checkpoint keeps all that lies before GRADIENT: the other arrays, and then batch
 * normalisation's running statistics for WEIGHTS and for BEST_WEIGHTS. */
typedef enum model_array {
    WEIGHTS,
    FIRST_MOMENT,
    SECOND_MOMENT,
    BEST_WEIGHTS,
    GRADIENT,
    MODEL_ARRAYS
} model_array;

typedef struct model {
    arena pool;
    backend *on;
    const train_settings *settings; /* these two must outlive it */
    const graph_schema *graph;
    int64_t layer_count;
    model_layer layers[MAX_LAYERS];
    int64_t outputs; /* of the last layer */
    size_t size;
    size_t statistics_size;
    buffer arrays;
    double *seen;  /* the statistics of the step in hand, laid out as the running ones are */
    int64_t steps; /* taken so far */
    int64_t steps_per_epoch;
} model;

static inline float *model_values(const model *net, model_array which)
{
    return (float *)net->arrays.data + which * net->size +
           (which == GRADIENT ? 2 * net->statistics_size : 0);
}

/* `weights` is WEIGHTS or BEST_WEIGHTS. */
static inline float *model_statistics(const model *net, model_array weights)
{
    return (float *)net->arrays.data + GRADIENT * net->size +
           (weights == BEST_WEIGHTS ? net->statistics_size : 0);
}

/* Glorot weights that depend only on the seed and their own place. */
perch_status model_init(model *out, backend *on, const train_settings *settings,
                        const graph_schema *graph, int64_t outputs, perch_error *err);
void model_free(model *net);

/* A factor of 0 clears it, whatever it was. */
void model_scale_gradient(model *net, float factor);
bool model_gradient_is_finite(const model *net);

/* One step of Adam, with weight decay added to the gradient as in PyTorch. */
void model_update(model *net);

/* Adds `seen` to the running statistics of `weights`, in which all before then counts by `kept`. */
void model_remember(model *net, model_array weights, double kept);

/* Makes the weights, with their statistics, the best. */
void model_keep_as_best(model *net);

/* The stream that the job's seed gives for a purpose. */
uint64_t stream_for(const model *net, purpose which);

/* The stream that a layer's dropout draws from, in the step about to be taken. */
uint64_t dropout_stream(const model *net, purpose which, int64_t layer, size_t type);

#endif
