/* Turning reads into chains of requests, and completions into the ends of reads. */
#include "transport/verbs/link.h"

#include "base/checked.h"
#include "base/clock.h"

static void lose_chains(queue_pair *pair, perch_status status)
{
    for (; pair->completed != pair->posted; pair->completed++) {
        row_read *read = pair->chains[pair->completed % CHAINS_PER_PAIR];
        read->state.chains--;
        read->state.status = status;
    }
}

void link_break(rdma_link *link, const perch_error *failure)
{
    if (link->failure.status != PERCH_OK)
        return;
    link->failure = *failure;
    link_disconnect(link);
    for (int i = 0; i < PAIRS_PER_LINK; i++)
        lose_chains(&link->pairs[i], failure->status);
    link->chains = 0;
    while (link->first) {
        link->first->state.status = failure->status;
        link_withdraw(link, link->first);
    }
    pthread_cond_broadcast(&link->read_ended);
}

double link_silence(const rdma_link *link)
{
    const double now = clock_seconds();
    double longest = 0;
    for (const queue_pair *pair = link->pairs; pair < link->pairs + PAIRS_PER_LINK; pair++)
        if (pair->posted != pair->completed)
            longest = MAX(longest, now - pair->progressed_at);
    return longest;
}

void link_withdraw(rdma_link *link, row_read *read)
{
    if (!read->state.is_queued)
        return;
    row_read *before = NULL;
    row_read **at = &link->first;
    for (; *at != read; at = &before->state.next)
        before = *at;
    *at = read->state.next;
    if (link->last == read)
        link->last = before;
    read->state.is_queued = false;
}

typedef struct span {
    uint64_t from; /* within the region */
    uint64_t to;   /* within the output */
    uint32_t bytes;
} span;

/* The next bytes of a read that are adjacent at both ends: at most `room`, and at least one. */
static span take_span(row_read *read, uint32_t room)
{
    const uint64_t row_bytes = read->row_bytes;
    const int64_t row = read->state.row;
    const uint64_t within = read->state.within_row;
    int64_t end = row + 1;
    uint64_t bytes = row_bytes - within;
    for (; bytes < room && end < read->count && read->places[end] == read->places[end - 1] + 1;
         end++)
        bytes += row_bytes;
    const uint64_t excess = size_sub(bytes, room);
    read->state.row = excess ? end - 1 : end;
    read->state.within_row = excess ? row_bytes - excess : 0;
    return (span){read->places[row] * row_bytes + within, row * row_bytes + within,
                  (uint32_t)(bytes - excess)};
}

/* Returns an errno. */
static int post_chain(rdma_link *link, unsigned pair, row_read *read)
{
    struct ibv_send_wr chain[LONGEST_CHAIN];
    struct ibv_sge targets[LONGEST_CHAIN];
    uint32_t room = link->chain_bytes;
    int length = 0;
    do {
        const span next = take_span(read, room);
        room -= next.bytes;
        targets[length] = (struct ibv_sge){(uintptr_t)read->out + next.to, next.bytes,
                                           read->target->registration->lkey};
        chain[length] = (struct ibv_send_wr){
            .wr_id = pair,
            .next = &chain[length + 1],
            .sg_list = &targets[length],
            .num_sge = 1,
            .opcode = IBV_WR_RDMA_READ,
            .wr.rdma = {read->from.address + next.from, (uint32_t)read->from.key},
        };
    } while (++length < link->chain_length && room && read->state.row < read->count);
    /* A queue pair completes requests in order, so the last vouches for the chain. One that fails
     * is reported even though it is not signalled. */
    chain[length - 1].next = NULL;
    chain[length - 1].send_flags = IBV_SEND_SIGNALED;
    struct ibv_send_wr *refused;
    return ibv_post_send(link->pairs[pair].queues, chain, &refused);
}

static void break_on_local_fault(rdma_link *link, const char *action, int code)
{
    perch_error failure;
    error_set_errno(&failure, code, "%s cannot %s reads from rank %d", link->nic->address.name,
                    action, link->peer);
    failure.status = PERCH_EPEER;
    link_break(link, &failure);
}

static void post_queued(rdma_link *link)
{
    while (link->first && link->chains < PAIRS_PER_LINK * CHAINS_PER_PAIR) {
        const unsigned index = link->next_pair++ % PAIRS_PER_LINK;
        queue_pair *pair = &link->pairs[index];
        if (pair->posted - pair->completed == CHAINS_PER_PAIR)
            continue;
        row_read *read = link->first;
        pair->chains[pair->posted++ % CHAINS_PER_PAIR] = read;
        read->state.chains++;
        link->chains++;
        const int code = post_chain(link, index, read);
        if (pair->posted - pair->completed == 1)
            pair->progressed_at = clock_seconds();
        if (code != 0)
            break_on_local_fault(link, "post", code);
        else if (read->state.row == read->count)
            link_withdraw(link, read);
    }
}

void link_submit(rdma_link *link, row_read *read)
{
    read->state.status = link->failure.status;
    if (read->state.status != PERCH_OK)
        return;
    *(link->last ? &link->last->state.next : &link->first) = read;
    link->last = read;
    read->state.is_queued = true;
    post_queued(link);
}

static const char *meaning_of(enum ibv_wc_status status)
{
    switch (status) {
    case IBV_WC_RETRY_EXC_ERR:
        return "it has ended or is cut off";
    case IBV_WC_REM_ACCESS_ERR:
        return "it has ended, or does not expose that memory";
    default:
        return "the connection has broken";
    }
}

static void take_completion(rdma_link *link, const struct ibv_wc *completion)
{
    if (completion->status != IBV_WC_SUCCESS) {
        perch_error failure;
        error_set(&failure, PERCH_EPEER, "an RDMA read from rank %d failed: %s (%s)", link->peer,
                  meaning_of(completion->status), ibv.wc_status_str(completion->status));
        link_break(link, &failure);
        return;
    }
    queue_pair *pair = &link->pairs[completion->wr_id];
    row_read *read = pair->chains[pair->completed++ % CHAINS_PER_PAIR];
    read->state.chains--;
    link->chains--;
    pair->progressed_at = clock_seconds();
    if (read_has_ended(read))
        pthread_cond_broadcast(&link->read_ended);
}

void link_advance(rdma_link *link)
{
    if (link->failure.status != PERCH_OK)
        return;
    /* Until something fails there is at most one for each chain, so this empties the queue. */
    struct ibv_wc completions[PAIRS_PER_LINK * CHAINS_PER_PAIR];
    const int count = ibv_poll_cq(link->completions, COUNT_OF(completions), completions);
    if (count < 0)
        break_on_local_fault(link, "complete", EIO);
    for (int i = 0; i < count && link->failure.status == PERCH_OK; i++)
        take_completion(link, &completions[i]);
    post_queued(link);
}
