/* The GPUs that CUDA lets this process use, in the order of its ordinals. */
#ifndef PERCH_DEVICE_SURVEY_H
#define PERCH_DEVICE_SURVEY_H

#include "base/error.h"

enum { MOST_SURVEYED = 64 };

typedef struct gpu_facts {
    int ordinal;
    char pci[32];
    char model[96];
    uint64_t bytes;
    uint64_t free_bytes; /* only an open GPU knows; until then it is `bytes` */
    uint64_t peers;      /* a bit for the ordinal of each GPU whose memory this one may read */
} gpu_facts;

typedef struct gpu_survey {
    gpu_facts gpus[MOST_SURVEYED];
    size_t count;
} gpu_survey;

/* Starts the driver, but takes no memory on any GPU. The count may be 0. */
perch_status gpu_survey_take(gpu_survey *out, perch_error *err);

#endif
