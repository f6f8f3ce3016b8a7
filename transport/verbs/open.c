/* Opening the device and the links to other hosts, and closing them. */
#include "transport/verbs/state.h"

#include <stdlib.h>

#define WHAT "the RDMA connections"

/* Having no device is a failure only where the settings ask for what is not there. */
static perch_status open_device(verbs *self, const verbs_options *options, perch_error *err)
{
    const perch_status status = adapter_open(&self->nic, options, &self->why_no_nic);
    if (status == PERCH_OK)
        return PERCH_OK;
    adapter_close(&self->nic);
    return status == PERCH_EINVAL || options->nic ? error_forward(err, &self->why_no_nic)
                                                  : PERCH_OK;
}

static perch_status prepare(verbs *self, const verbs_options *options, perch_error *err)
{
    const size_t ranks = (size_t)self->all->ranks;
    self->unreachable = arena_alloc(&self->pool, ranks, sizeof *self->unreachable);
    self->links = self->unreachable ? arena_alloc(&self->pool, ranks, sizeof *self->links) : NULL;
    if (!self->links)
        return fail_memory(err, WHAT);
    for (int32_t peer = 0; peer < self->all->ranks; peer++)
        link_init(&self->links[peer], &self->nic, peer);
    return open_device(self, options, err);
}

static perch_status build(verbs *self, const verbs_options *options, perch_error *err)
{
    TRY(comm_agree(self->ranks, prepare(self, options, err), err));
    TRY(verbs_connect(self, err));
    bool reaches_any = false;
    for (int32_t peer = 0; peer < self->all->ranks; peer++)
        reaches_any |= !self->unreachable[peer];
    return comm_agree(self->ranks, reaches_any ? progress_start(self, err) : PERCH_OK, err);
}

perch_status verbs_open(const communicator *ranks, const verbs_options *options, verbs **out,
                        perch_error *err)
{
    verbs *self = malloc(sizeof *self);
    if (!self)
        return comm_agree(ranks, fail_memory(err, WHAT), err);
    *self = (verbs){ranks, options->all, getpid()};
    const perch_status status = build(self, options, err);
    if (status == PERCH_OK)
        *out = self;
    else
        verbs_close(self);
    return status;
}

void verbs_close(verbs *self)
{
    if (!self)
        return;
    const bool is_ours = !verbs_is_inherited(self);
    if (is_ours) {
        progress_stop(self);
        for (int32_t peer = 0; self->links && peer < self->all->ranks; peer++)
            link_destroy(&self->links[peer]);
    }
    verbs_unexpose_all(self);
    if (is_ours)
        adapter_close(&self->nic);
    arena_free(&self->pool);
    free(self);
}

perch_status verbs_reaches(const verbs *self, int32_t peer, perch_error *err)
{
    if (peer < 0 || peer >= self->all->ranks)
        return fail(err, PERCH_EINVAL, "there is no rank %d", peer);
    if (self->unreachable[peer])
        return fail(err, PERCH_EUNSUPPORTED, "rank %d cannot read rank %d by RDMA: %s",
                    self->all->rank, peer, self->unreachable[peer]);
    return PERCH_OK;
}

bool verbs_has_device(const verbs *self)
{
    return self->nic.context != NULL;
}
