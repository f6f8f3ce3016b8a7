/* The models that train.model names. */
#include "trainer/model/settings.h"

#include "base/checked.h"

const architecture architectures[] = {
    {"sage", PERCH_MEAN, RELU, .self_loops = false},
    {"gcn", PERCH_NORMALISED, RELU, .self_loops = true},
    {"gat", PERCH_ATTENTION, ELU, .self_loops = true},
};

perch_status choose_architecture(const doc_node *name, const architecture **out, perch_error *err)
{
    const char *names[COUNT_OF(architectures) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(architectures); i++)
        names[i] = architectures[i].name;
    int index;
    TRY(doc_choice(name, names, &index, err));
    *out = &architectures[index];
    return PERCH_OK;
}
