#ifndef PERCH_KERNELS_REFERENCE_FOLD_H
#define PERCH_KERNELS_REFERENCE_FOLD_H

#include "kernels/kernels.h"

void reference_fold(const fold_job *job);
void reference_scatter(const fold_segments *job, const float *of_segments, float *of_rows);

#endif
