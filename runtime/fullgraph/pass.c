/* Turning a call into a fold for each hop. */
#include "runtime/fullgraph/pass.h"

#include "base/checked.h"

static uint64_t matrix_bytes(pass_shape shape)
{
    return size_mul((uint64_t)shape.destinations, (uint64_t)shape.width * sizeof(float));
}

static uint64_t state_bytes(pass_shape shape)
{
    return size_mul((uint64_t)shape.destinations, (uint64_t)shape.heads * sizeof(softmax_state));
}

/* Each hop's winners; or the softmax, which all hops share, and the rows between them. */
uint64_t tape_bytes(pass_shape shape)
{
    if (shape.reduce == PERCH_ATTENTION)
        return size_add(state_bytes(shape),
                        size_mul((uint64_t)shape.hops - 1, matrix_bytes(shape)));
    return shape.reduce == PERCH_MAX ? size_mul((uint64_t)shape.hops, matrix_bytes(shape)) : 0;
}

uint64_t spare_bytes(pass_shape shape)
{
    return size_mul((uint64_t)MIN(shape.hops - 1, 2), matrix_bytes(shape));
}

static float *spare_matrix(const pass *step, int64_t hop)
{
    return (float *)((char *)step->spare + (uint64_t)(hop % 2) * matrix_bytes(step->shape));
}

static float *result_of(const pass *step, int64_t hop)
{
    const pass_shape shape = step->shape;
    if (hop < 0 || hop + 1 == shape.hops)
        return hop < 0 ? (float *)step->rows : step->out;
    if (shape.reduce != PERCH_ATTENTION)
        return spare_matrix(step, hop);
    return (float *)((char *)step->tape + state_bytes(shape) + (uint64_t)hop * matrix_bytes(shape));
}

static float *gradient_after(const pass *step, int64_t hop)
{
    if (hop < 0 || hop + 1 == step->shape.hops)
        return hop < 0 ? step->of_rows : (float *)step->of_out;
    return spare_matrix(step, hop);
}

static fold_job job_for(const pass *step, int64_t hop)
{
    fold_job job = {FOLD_SUM, .width = step->shape.width, .attention = step->attention};
    if (step->shape.reduce == PERCH_MAX)
        job.winners = (uint32_t *)((char *)step->tape + (uint64_t)hop * matrix_bytes(step->shape));
    job.attention.states = step->tape;
    return job;
}

perch_status pass_forward(const pass *step, perch_error *err)
{
    for (int64_t hop = 0; hop < step->shape.hops; hop++) {
        fold_job job = job_for(step, hop);
        if (reads_rows_again(step->shape.reduce))
            job.kind = step->shape.reduce == PERCH_MAX ? FOLD_MAX : FOLD_ATTENTION;
        job.rows = result_of(step, hop - 1);
        job.out = result_of(step, hop);
        TRY(hop_forward(step, job, err));
    }
    return PERCH_OK;
}

perch_status pass_backward(const pass *step, perch_error *err)
{
    for (int64_t hop = step->shape.hops; hop-- > 0;) {
        fold_job job = job_for(step, hop);
        if (step->shape.reduce == PERCH_MAX)
            job.kind = FOLD_TO_WINNERS;
        if (step->shape.reduce == PERCH_ATTENTION) {
            job.kind = FOLD_TO_SOURCES;
            job.attention.target_rows = result_of(step, hop - 1);
            job.attention.results = result_of(step, hop);
            job.attention.score_gradients = step->of_source_scores;
        }
        job.adds = hop == 0 && step->adds;
        job.rows = gradient_after(step, hop);
        job.out = gradient_after(step, hop - 1);
        TRY(hop_backward(step, job, err));
    }
    return PERCH_OK;
}
