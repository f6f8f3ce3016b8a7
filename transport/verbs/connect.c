/* Connecting the ranks: each tells the others of its port and its queue pairs, connects to theirs,
 * and makes a trial read. A link is kept only if that worked in both directions. */
#include "transport/verbs/state.h"

#include "base/checked.h"
#include "base/clock.h"

#include <string.h>
#include <sys/random.h>

#define WHAT "the RDMA connections"

/* A fabric that drops everything delays the start by this much. */
#define LONGEST_TRIAL_SECONDS 5.0

typedef struct rank_info {
    bool is_ready;
    char trouble[400]; /* why it is not, or why it lacks some links */
    port_address port;
    region trial_word;
    uint64_t trial_value;
    link_end ends[]; /* by rank */
} rank_info;

typedef struct connecting {
    verbs *self;
    arena pool;
    rank_info *mine;
    const byte_span *infos;
    row_read *trials;     /* by rank */
    uint64_t *words_read; /* of trial words, by rank */
    bool *worked;         /* a row for each rank, and a spare one */
    rdma_buffer *target;
} connecting;

static bool is_candidate(const verbs *self, int32_t peer)
{
    return !self->unreachable[peer];
}

/* The peers go on waiting in a collective meanwhile, so this must be well within the timeout. */
static double trial_seconds(const verbs *self)
{
    return MIN(self->ranks->timeout / 2, LONGEST_TRIAL_SECONDS);
}

static void give_up_on(verbs *self, int32_t peer, const char *why)
{
    const char *kept = arena_text(&self->pool, why);
    self->unreachable[peer] = kept ? kept : "out of memory";
    link_disconnect(&self->links[peer]);
}

static void give_up_on_path(connecting *setup, int32_t peer, const char *why)
{
    const port_address *ours = &setup->mine->port;
    const port_address *theirs = &((const rank_info *)setup->infos[peer].data)->port;
    perch_error path;
    error_set(&path, PERCH_EUNSUPPORTED,
              "from %s with %s to its %s with %s, %s; cluster.nic and cluster.gid choose others",
              ours->name, gid_text(&ours->gid).text, theirs->name, gid_text(&theirs->gid).text,
              why);
    give_up_on(setup->self, peer, path.message);
}

static perch_status prepare_trials(connecting *setup, perch_error *err)
{
    verbs *self = setup->self;
    if (getrandom(&self->trial_word, sizeof self->trial_word, 0) != sizeof self->trial_word)
        return fail_errno(err, "cannot draw a random number");
    setup->mine->trial_value = self->trial_word;
    setup->mine->port = self->nic.address;
    TRY(verbs_expose(self, &self->trial_word, sizeof self->trial_word, "a trial read",
                     &setup->mine->trial_word, err));
    return rdma_buffer_open(self, setup->words_read, self->all->ranks * sizeof *setup->words_read,
                            &setup->target, err);
}

static void describe_own(connecting *setup)
{
    verbs *self = setup->self;
    rank_info *mine = setup->mine;
    perch_error trouble = {0};
    mine->is_ready = prepare_trials(setup, &trouble) == PERCH_OK;
    for (int32_t peer = 0; peer < self->all->ranks; peer++) {
        if (shares_host_with(self->all, peer))
            give_up_on(self, peer, "it shares this rank's memory");
        else if (!mine->is_ready || link_create(&self->links[peer], &trouble) != PERCH_OK)
            give_up_on(self, peer, trouble.message);
        mine->ends[peer] = self->links[peer].end;
    }
    memcpy(mine->trouble, trouble.message, sizeof mine->trouble - 1);
}

static void connect_links(connecting *setup)
{
    verbs *self = setup->self;
    /* On Ethernet, connecting waits for the peer's hardware address, which may never come. */
    const double deadline = clock_seconds() + self->ranks->timeout / 2;
    for (int32_t peer = 0; peer < self->all->ranks; peer++) {
        if (!is_candidate(self, peer))
            continue;
        const rank_info *theirs = setup->infos[peer].data;
        const link_end *end = &theirs->ends[self->all->rank];
        perch_error why;
        if (!end->pairs[0]) {
            error_set(&why, PERCH_EUNSUPPORTED, "on that rank, %s", theirs->trouble);
            give_up_on(self, peer, why.message);
        } else if (clock_seconds() > deadline) {
            give_up_on(self, peer,
                       "connecting to the ranks before it took half of cluster.timeout");
        } else if (link_connect(&self->links[peer], &theirs->port, end, self->ranks->timeout,
                                &why) != PERCH_OK) {
            give_up_on_path(setup, peer, why.message);
        }
    }
}

/* A collective, which drops each link that the other end has dropped. */
static perch_status drop_one_sided_links(connecting *setup, const char *why, perch_error *err)
{
    verbs *self = setup->self;
    const size_t ranks = (size_t)self->all->ranks;
    bool *mine = setup->worked + ranks * ranks;
    for (int32_t peer = 0; peer < self->all->ranks; peer++)
        mine[peer] = is_candidate(self, peer);
    TRY(comm_allgather(self->ranks, mine, ranks * sizeof *mine, setup->worked, err));
    for (int32_t peer = 0; peer < self->all->ranks; peer++)
        if (mine[peer] && !setup->worked[peer * ranks + self->all->rank])
            give_up_on_path(setup, peer, why);
    return PERCH_OK;
}

static void try_links(connecting *setup)
{
    static const int64_t first_row = 0;
    verbs *self = setup->self;
    for (int32_t peer = 0; peer < self->all->ranks; peer++) {
        const rank_info *theirs = setup->infos[peer].data;
        setup->trials[peer] =
            (row_read){peer, theirs->trial_word, sizeof(uint64_t),        &first_row,
                       1,    setup->target,      &setup->words_read[peer]};
        verbs_start(self, &setup->trials[peer]);
    }
    for (int32_t peer = 0; peer < self->all->ranks; peer++) {
        const rank_info *theirs = setup->infos[peer].data;
        perch_error why;
        if (!is_candidate(self, peer))
            continue;
        if (verbs_await_within(self, &setup->trials[peer], trial_seconds(self), &why) != PERCH_OK)
            give_up_on_path(setup, peer, why.message);
        else if (setup->words_read[peer] != theirs->trial_value)
            give_up_on_path(setup, peer, "a trial read gave the wrong bytes");
    }
}

static perch_status connect_all(connecting *setup, perch_error *err)
{
    verbs *self = setup->self;
    const size_t ranks = (size_t)self->all->ranks;
    const size_t info_bytes = sizeof(rank_info) + ranks * sizeof(link_end);
    setup->mine = arena_alloc(&setup->pool, 1, info_bytes);
    setup->trials = arena_alloc(&setup->pool, ranks, sizeof *setup->trials);
    setup->words_read = arena_alloc(&setup->pool, ranks, sizeof *setup->words_read);
    setup->worked = arena_alloc(&setup->pool, ranks + 1, ranks * sizeof *setup->worked);
    if (!setup->mine || !setup->trials || !setup->words_read || !setup->worked)
        return fail_memory(err, WHAT);
    describe_own(setup);
    TRY(comm_allgather_each(self->ranks, (byte_span){setup->mine, info_bytes}, &setup->pool,
                            &setup->infos, err));
    connect_links(setup);
    TRY(drop_one_sided_links(setup, "that rank could not connect", err));
    try_links(setup);
    return drop_one_sided_links(setup, "that rank's trial read failed", err);
}

perch_status verbs_connect(verbs *self, perch_error *err)
{
    connecting setup = {self};
    const perch_status status = connect_all(&setup, err);
    rdma_buffer_close(setup.target);
    arena_free(&setup.pool);
    return status;
}
