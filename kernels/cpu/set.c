#include "kernels/cpu/tuned.h"

#define QUOTE_(word) #word
#define QUOTE(word) QUOTE_(word)

const kernels TUNED(kernels) = {
    .name = QUOTE(KERNEL_SET),
    .pick = TUNED(pick),
    .pick_weighted = TUNED(pick_weighted),
    .fetch = TUNED(fetch),
    .relabel = TUNED(relabel),
    .gather = TUNED(gather),
    .fold = TUNED(fold),
    .scatter = TUNED(scatter),
};
