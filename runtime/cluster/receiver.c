/* The thread that makes a mailbox's collections, each in transfers of which several are under way.
 */
#include "runtime/cluster/mailbox.h"

#include "base/checked.h"

typedef struct transfer {
    offer_request request;
    call asked;
} transfer;

typedef struct receiving {
    mailbox *mail;
    collection wanted;
    uint64_t offer;
    int64_t transfer_rows;
    bool lands_in_place;
    transfer transfers[RECEIVER_TRANSFERS];
} receiving;

static float *landing_of(const receiving *job, int64_t number)
{
    const int64_t floats = job->transfer_rows * job->wanted.into.width;
    return job->lands_in_place
               ? job->wanted.into.data + number * floats
               : (float *)job->mail->staging.data + number % RECEIVER_TRANSFERS * floats;
}

static void ask(receiving *job, int64_t number)
{
    const row_window into = job->wanted.into;
    const int64_t first = number * job->transfer_rows;
    const int64_t count = MIN(job->transfer_rows, into.count - first);
    transfer *next = &job->transfers[number % RECEIVER_TRANSFERS];
    next->request =
        (offer_request){{REQUEST_OFFERED, (uint16_t)job->wanted.channel, (int32_t)count},
                        {job->mail->peers->all.rank, job->offer, first, into.count, into.width}};
    next->asked = (call){job->wanted.peer, &next->request, sizeof next->request,
                         landing_of(job, number), (size_t)(count * into.width) * sizeof(float)};
    exchange_start(job->mail->peers->requests, &next->asked);
}

static perch_status take(receiving *job, int64_t number, perch_error *err)
{
    transfer *oldest = &job->transfers[number % RECEIVER_TRANSFERS];
    TRY(cluster_await_whole(job->mail->peers, &oldest->asked, err));
    const int64_t count = oldest->request.header.count;
    if (!job->lands_in_place)
        window_copy(window_rows(job->wanted.into, oldest->request.offer.first, count),
                    dense_window(oldest->asked.reply, count, job->wanted.into.width),
                    job->wanted.adds);
    return PERCH_OK;
}

static perch_status fetch(mailbox *mail, collection wanted, uint64_t offer, perch_error *err)
{
    const uint64_t row_bytes = (uint64_t)wanted.into.width * sizeof(float);
    receiving job = {mail, wanted, offer, (int64_t)MAX(1, RECEIVER_TRANSFER_BYTES / row_bytes),
                     !wanted.adds && !wanted.into.picks && wanted.into.stride == wanted.into.width};
    TRY(buffer_reserve(&mail->staging, RECEIVER_TRANSFERS * MAX(RECEIVER_TRANSFER_BYTES, row_bytes),
                       "rows from other ranks", err));
    const int64_t transfers =
        (int64_t)divide_up((uint64_t)wanted.into.count, (uint64_t)job.transfer_rows);
    perch_status status = PERCH_OK;
    for (int64_t taken = 0, asked = 0; taken < (status == PERCH_OK ? transfers : asked); taken++) {
        while (status == PERCH_OK && asked < MIN(transfers, taken + RECEIVER_TRANSFERS))
            ask(&job, asked++);
        const perch_status arrived = take(&job, taken, status == PERCH_OK ? err : NULL);
        status = status == PERCH_OK ? arrived : status;
    }
    return status;
}

/* The lock is held on entry and on return. */
static perch_status collect_next(mailbox *self, perch_error *err)
{
    const collection wanted = self->queue[self->delivered % MOST_COLLECTIONS];
    mail_queue *box = box_of(self, wanted.peer, wanted.channel);
    TRY(mailbox_wait_for(self, &box->announced, box->collected + 1, err));
    const uint64_t offer = box->collected++;
    pthread_mutex_unlock(&self->lock);
    const perch_status status = fetch(self, wanted, offer, err);
    pthread_mutex_lock(&self->lock);
    return status;
}

perch_status receiver_run(void *mail, size_t task, size_t worker, perch_error *err)
{
    (void)task, (void)worker;
    mailbox *self = mail;
    pthread_mutex_lock(&self->lock);
    while (!self->is_closing) {
        if (self->delivered == self->queued) {
            pthread_cond_wait(&self->changed, &self->lock);
            continue;
        }
        if (collect_next(self, err) != PERCH_OK && self->failure.status == PERCH_OK)
            self->failure = *err;
        self->delivered++;
        pthread_cond_broadcast(&self->changed);
    }
    pthread_mutex_unlock(&self->lock);
    return PERCH_OK;
}
