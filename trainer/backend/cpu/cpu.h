/* What the files of the CPU's back end share. */
#ifndef PERCH_TRAINER_BACKEND_CPU_CPU_H
#define PERCH_TRAINER_BACKEND_CPU_CPU_H

#include "trainer/backend/backend.h"

#include <math.h>
#include <string.h>

/* Compiles a function for wider vectors too. Its loops must work value by value, so that the bits
 * are the same. A sanitizer would crash in choosing among the copies, which comes before its start.
 */
#if defined(__x86_64__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) &&      \
    !defined(__clang__)
#define VECTORISED __attribute__((target_clones("default", "avx2", "avx512f")))
#else
#define VECTORISED
#endif

static inline void add_values(float *restrict total, const float *restrict more, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        total[i] += more[i];
}

extern const dense_operations cpu_dense;
extern const aggregation_operations cpu_aggregation;
extern const activation_operations cpu_activation;
extern const norm_operations cpu_norm;
extern const loss_operations cpu_loss;

#endif
