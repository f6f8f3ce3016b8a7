/* Memory that peers may read, and memory that reads may land in. */
#include "transport/verbs/state.h"

#include <stdatomic.h>
#include <stdlib.h>

static perch_status require_device(const verbs *self, perch_error *err)
{
    TRY(verbs_refuse_child(self, err));
    if (!verbs_has_device(self))
        return fail(err, PERCH_EUNSUPPORTED, "%s", self->why_no_nic.message);
    return PERCH_OK;
}

perch_status verbs_expose(verbs *self, const void *data, uint64_t bytes, const char *what,
                          region *out, perch_error *err)
{
    TRY(require_device(self, err));
    if (bytes == 0) { /* which a device may refuse to register */
        *out = (region){0};
        return PERCH_OK;
    }
    exposure *shown = calloc(1, sizeof *shown);
    if (!shown)
        return fail_memory(err, what);
    const perch_status status = adapter_register(&self->nic, data, bytes, IBV_ACCESS_REMOTE_READ,
                                                 what, &shown->registration, err);
    if (status != PERCH_OK) {
        free(shown);
        return status;
    }
    *out = (region){(uintptr_t)data, bytes, shown->registration->rkey};
    shown->next = atomic_exchange(&self->exposures, shown);
    return PERCH_OK;
}

void verbs_unexpose_all(verbs *self)
{
    for (exposure *shown = atomic_exchange(&self->exposures, NULL), *next; shown; shown = next) {
        next = shown->next;
        if (!verbs_is_inherited(self))
            ibv.dereg_mr(shown->registration);
        free(shown);
    }
}

perch_status rdma_buffer_open(verbs *self, void *data, size_t bytes, rdma_buffer **out,
                              perch_error *err)
{
    const char *what = "buffers of remote rows";
    TRY(require_device(self, err));
    rdma_buffer *target = malloc(sizeof *target);
    if (!target)
        return fail_memory(err, what);
    *target = (rdma_buffer){self, data, bytes};
    const perch_status status =
        bytes == 0 ? PERCH_OK
                   : adapter_register(&self->nic, data, bytes, IBV_ACCESS_LOCAL_WRITE, what,
                                      &target->registration, err);
    if (status != PERCH_OK) {
        free(target);
        return status;
    }
    *out = target;
    return PERCH_OK;
}

void rdma_buffer_close(rdma_buffer *target)
{
    if (target && target->registration && !verbs_is_inherited(target->owner))
        ibv.dereg_mr(target->registration);
    free(target);
}
