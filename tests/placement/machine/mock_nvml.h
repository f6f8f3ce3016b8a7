/* A stand-in for libnvidia-ml.so.1, which tells of whatever GPUs a test puts in `mock_nvml`. */
#ifndef PERCH_TESTS_MOCK_NVML_H
#define PERCH_TESTS_MOCK_NVML_H

#include "placement/machine/readers/nvml_api.h"

#include <stdbool.h>

struct nvml_device {
    unsigned bus;
    bool forbidden;
    /* A character for each NVLink: the digit of a peer's index, 's' for a switch, 'c' for the CPU,
     * or '-' for one that is down. */
    const char *links;
};

typedef struct mock_state {
    int init_result;
    int users; /* starts less shutdowns */
    unsigned count;
    nvml_device devices[4];
} mock_state;

#pragma GCC visibility push(default)
extern mock_state mock_nvml;
/* NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are components of a declarator */
#define DECLARE(name, parameters) int name parameters;
NVML_FUNCTIONS(DECLARE)
#undef DECLARE
#pragma GCC visibility pop

#endif
