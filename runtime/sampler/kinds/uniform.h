/* Uniform sampling: up to `fanout` of a list's entries, each as likely as any other. */
#ifndef PERCH_RUNTIME_SAMPLER_KINDS_UNIFORM_H
#define PERCH_RUNTIME_SAMPLER_KINDS_UNIFORM_H

#include "runtime/sampler/kinds/kind.h"

/* For other kinds to share. */
int64_t count_by_fanout(const pick_job *picks, int64_t *counts);
perch_status pick_uniformly(const draw_tools *with, const frontier_chunk *work, int64_t *slots,
                            perch_error *err);
float uniform_inclusion(int64_t length, int32_t fanout, bool replace);

#endif
