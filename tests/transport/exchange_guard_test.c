/* Messages that no rank should send. They go only to ranks that the test has started. */
#include "tests/transport/exchange_rig.h"

#include "base/mix.h"
#include "transport/requests/state.h"
#include "transport/requests/ucx_library.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

/* Rank 1 sends them to rank 0, which meanwhile awaits the reply to its first call. */
enum { TARGET = 0, SENDER = 1, FIRST_CALL = 1, REPLY_BYTES = 64, MOST_BAD = 64 };
enum { OVERSIZED = UCX_FRAGMENT_BYTES + 1 }; /* for a fragment of any channel */

typedef struct raw_message {
    frame head;
    size_t head_bytes;
    size_t body_bytes;
    bool is_well_formed; /* and wrong only for the state that the target is in */
} raw_message;

static raw_message message_of(const rank_map *all, frame_kind kind, uint64_t value, size_t bytes)
{
    frame head = frame_of(all, kind);
    head.call = FIRST_CALL;
    head.value = value;
    head.total = head.bytes = bytes;
    return (raw_message){head, sizeof head, bytes};
}

/* Adds a copy of `model` with the change, which is to `it`. */
#define ADD(model, ...) (it = &bad[count++], *it = (model), (void)(__VA_ARGS__))

static size_t list_bad_messages(const rank_map *all, raw_message *bad)
{
    const raw_message request = message_of(all, FRAME_REQUEST, 0, sizeof(order));
    const raw_message reply = message_of(all, FRAME_REPLY, 0, REPLY_BYTES);
    const raw_message refusal = message_of(all, FRAME_REFUSAL, PERCH_EIO, 10);
    const raw_message failure = message_of(all, FRAME_FAILURE, SENDER, 10);
    const raw_message models[] = {request, reply, refusal, failure};
    size_t count = 0;
    raw_message *it;
    for (size_t i = 0; i < COUNT_OF(models); i++) {
        ADD(models[i], it->head.token[i * 5] ^= 1);
        ADD(models[i], it->head.sender = TARGET);
        ADD(models[i], it->head.sender = i % 2 ? -1 : all->ranks);
        ADD(models[i], it->body_bytes--);
        ADD(models[i], it->body_bytes++);
        ADD(models[i], it->head.offset = 1);
        ADD(models[i], it->head.offset = UINT64_MAX);
        ADD(models[i], it->head_bytes = i * 21, it->body_bytes = 0);
    }
    ADD(request, it->head.kind = 0);
    ADD(request, it->head.kind = FRAME_FAILURE + 1);
    ADD(request, it->head.kind = FRAME_LEAVING);
    ADD(request, it->head.total = LARGEST_REQUEST + 1);
    ADD(refusal, it->head.value = PERCH_OK);
    ADD(refusal, it->head.value = UINT64_C(1) << 32);
    ADD(failure, it->head.value = (uint64_t)all->ranks);
    ADD(message_of(all, FRAME_FAILURE, SENDER, 0), 0);
    ADD(message_of(all, FRAME_FAILURE, SENDER, LONGEST_TEXT + 1), 0);

    const size_t first_well_formed = count;
    ADD(request, it->head.offset = 8, it->head.total += 8);
    ADD(request, it->head.total += 8);
    ADD(request, it->head.offset = 16, it->head.total += 16);
    ADD(reply, it->head.call++);
    ADD(reply, it->head.offset = 8, it->head.bytes = it->body_bytes = REPLY_BYTES - 8);
    ADD(message_of(all, FRAME_REPLY, 0, REPLY_BYTES + 1), 0);
    ADD(refusal, it->head.call++);
    /* Longer than a fragment of the channel. */
    ADD(message_of(all, FRAME_REQUEST, 0, OVERSIZED), 0);
    for (size_t i = first_well_formed; i < count; i++)
        bad[i].is_well_formed = true;
    return count;
}

static const char zeros[OVERSIZED];

static int find_own_socket(void)
{
    int type = 0;
    int fd = STDERR_FILENO + 1;
    while (getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) != 0 ||
           type != SOCK_SEQPACKET)
        assert_true(++fd < 1000);
    return fd;
}

/* Each comes with descriptors, which the target must not keep. */
static void send_on_socket(const raw_message *bad, size_t count)
{
    const int fd = find_own_socket();
    const struct cmsghdr sized = {CMSG_LEN(3 * sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    char rights[CMSG_SPACE(3 * sizeof(int))] = {0};
    memcpy(rights, &sized, sizeof sized);
    memcpy(rights + CMSG_LEN(0), (int[]){STDERR_FILENO, STDERR_FILENO, STDERR_FILENO},
           3 * sizeof(int));
    for (size_t i = 0; i < count; i++) {
        struct iovec parts[] = {{(void *)&bad[i].head, bad[i].head_bytes},
                                {(void *)zeros, bad[i].body_bytes}};
        while (sendmsg(fd, &(struct msghdr){NULL, 0, parts, 2, rights, sizeof rights}, 0) < 0) {
            assert_int_equal(errno, EAGAIN);
            poll(&(struct pollfd){fd, POLLOUT}, 1, -1);
        }
    }
}

/* A few bytes at a time, so that frames and texts arrive in parts. */
static void dribble(const rig *self, const void *data, size_t bytes)
{
    const int fd = self->line->channels[NETWORK]->connections[TARGET].socket;
    for (size_t sent = 0; sent < bytes; sent += 37, nap(1e-4))
        assert_true(send(fd, (const char *)data + sent, MIN(37, bytes - sent), MSG_NOSIGNAL) > 0);
}

static void send_on_stream(const rig *self, const raw_message *bad, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (bad[i].is_well_formed && bad[i].body_bytes < OVERSIZED) {
            dribble(self, &bad[i].head, sizeof bad[i].head);
            dribble(self, zeros, bad[i].body_bytes);
        }
}

static void complete(ucp_worker_h worker, void *request)
{
    if (!UCS_PTR_IS_PTR(request))
        return;
    while (ucx.ucp_request_check_status(request) == UCS_INPROGRESS)
        if (!ucx.ucp_worker_progress(worker))
            nap(1e-4);
    ucx.ucp_request_free(request);
}

static void send_active(ucp_worker_h worker, ucp_ep_h to, const raw_message *it, uint32_t protocol)
{
    const ucp_request_param_t how = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS, .flags = protocol};
    void *request = ucx.ucp_am_send_nbx(to, UCX_MESSAGE_ID, &it->head, it->head_bytes, zeros,
                                        it->body_bytes, &how);
    assert_false(UCS_PTR_IS_ERR(request));
    complete(worker, request);
}

/* From a worker that the target has never heard of. The last is a good request but for being a
 * rendezvous, which ends only once the target has turned it down, and so has seen all the rest. */
static void send_over_ucx(const rank_map *all, byte_span address, const raw_message *bad,
                          size_t count)
{
    ucx_instance stranger = {0};
    assert_ok(ucx_start(&stranger, true, ERR));
    const ucp_ep_params_t wanted = {
        .field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE,
        .address = address.data,
        .err_mode = UCP_ERR_HANDLING_MODE_PEER,
    };
    ucp_ep_h to;
    assert_int_equal(ucx.ucp_ep_create(stranger.worker, &wanted, &to), UCS_OK);
    for (size_t i = 0; i < count; i++)
        send_active(stranger.worker, to, &bad[i], UCP_AM_SEND_FLAG_EAGER);
    const raw_message request = message_of(all, FRAME_REQUEST, 0, sizeof(order));
    send_active(stranger.worker, to, &request, UCP_AM_SEND_FLAG_RNDV);
    ucx_stop(&stranger);
}

static void pester(rig *self, byte_span address)
{
    raw_message bad[MOST_BAD];
    const size_t count = list_bad_messages(&self->all, bad);
    if (self->uses_ucx)
        send_over_ucx(&self->all, address, bad, count);
    else if (self->line->channels[NETWORK])
        send_on_stream(self, bad, count);
    else
        send_on_socket(bad, count);
    assert_ok(ask_for(self, TARGET, (order){1, 1000}));
}

static void weather_bad_messages(const perch_group *group, void *context)
{
    rig self;
    rig_open(&self, group, LAYOUT(context), AMPLE_SECONDS);
    const byte_span *addresses;
    self.is_held = self.rank == SENDER;
    assert_ok(comm_allgather_each(
        &self.ranks, self.uses_ucx ? self.line->channels[NETWORK]->address : (byte_span){0},
        &self.pool, &addresses, ERR));
    if (self.rank == TARGET) {
        const size_t descriptors = count_entries("/proc/self/fd");
        assert_ok(ask_for(&self, SENDER, (order){2, REPLY_BYTES}));
        assert_int_equal(self.served, 1);
        assert_true(self.uses_ucx || count_entries("/proc/self/fd") == descriptors);
        assert_int_equal(self.line->first_leaver, NO_RANK);
    } else {
        while (self.served == 0)
            nap(0.001);
        pester(&self, addresses[TARGET]);
        self.is_held = false;
    }
    assert_ok(comm_barrier(&self.ranks, ERR));
    assert_ok(exchange_leave(self.line, ERR));
    rig_close(&self);
}

TEST(bad_messages_are_dropped_and_the_rank_serves_on)
{
    run_ranks(2, weather_bad_messages, *state);
}

static void end_the_stream(const perch_group *group, void *context)
{
    const bool *is_garbled = context;
    const char *reason =
        "a reason that is long enough to arrive in two or three parts, yet is read whole";
    rig self;
    rig_open(&self, group, OWN_HOSTS, AMPLE_SECONDS);
    raw_message last = message_of(&self.all, FRAME_FAILURE, SENDER, strlen(reason));
    last.head.token[0] ^= *is_garbled;
    if (self.rank == SENDER)
        dribble(&self, &last.head, sizeof last.head);
    if (self.rank == SENDER && !*is_garbled)
        dribble(&self, reason, strlen(reason));
    while (exchange_check(self.line, NULL) == PERCH_OK)
        nap(0.001);
    assert_fails(exchange_check(self.line, ERR), PERCH_EPEER,
                 *is_garbled ? "the connection to it is lost" : reason);
    rig_close(&self);
}

TEST(a_stream_gives_texts_whole_and_ends_at_a_bad_frame)
{
    run_ranks(2, end_the_stream, &(bool){false});
    run_ranks(2, end_the_stream, &(bool){true});
}

static void open_with_wrong_token(const perch_group *group, void *context)
{
    rig self;
    rig_prepare(&self, group, LAYOUT(context), AMPLE_SECONDS);
    self.all.token[3] ^= self.rank == 1;
    assert_fails(rig_try_open(&self), PERCH_EPEER,
                 LAYOUT(context) == ONE_HOST ? "rank 1 did not connect with the run's token"
                                             : "the ranks cannot all reach one another");
    assert_null(self.line);
    rig_close(&self);
}

TEST(a_rank_without_the_token_cannot_join)
{
    run_ranks(2, open_with_wrong_token, *state);
}

static const rank_map target = {TARGET, 2, .token = "the run's token"};
static const rank_map sender = {SENDER, 2, .token = "the run's token"};

TEST(parsing_turns_down_all_that_is_malformed)
{
    raw_message bad[MOST_BAD];
    const size_t count = list_bad_messages(&sender, bad);
    frame parsed;
    for (size_t i = 0; i < count; i++)
        assert_int_equal(
            frame_parse(&target, &bad[i].head, bad[i].head_bytes, bad[i].body_bytes, &parsed),
            bad[i].is_well_formed);
}

TEST(whatever_parses_is_within_bounds)
{
    static const uint64_t edges[] = {0,         1, 2, 64, LONGEST_TEXT + 1, LARGEST_REQUEST + 1,
                                     UINT64_MAX};
    size_t accepted = 0;
    for (uint64_t i = 0; i < 100000; i++) {
        frame head = frame_of(&sender, (frame_kind)(i % 11));
        uint64_t *fields[] = {&head.value, &head.total, &head.offset, &head.bytes};
        for (size_t field = 0; field < COUNT_OF(fields); field++)
            *fields[field] = edges[mix(i, field) % COUNT_OF(edges)];
        char unaligned[1 + sizeof head];
        memcpy(unaligned + 1, &head, sizeof head);
        frame parsed;
        if (!frame_parse(&target, unaligned + 1, sizeof head, head.bytes, &parsed))
            continue;
        accepted++;
        assert_memory_equal(&parsed, &head, sizeof head);
        assert_true(size_add(head.offset, head.bytes) <= head.total);
        assert_true(head.kind == FRAME_REPLY ||
                    head.total <= (head.kind == FRAME_REQUEST ? LARGEST_REQUEST : LONGEST_TEXT));
    }
    assert_true(accepted > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parsing_turns_down_all_that_is_malformed),
        cmocka_unit_test(whatever_parses_is_within_bounds),
        ON_ALL_CARRIERS(bad_messages_are_dropped_and_the_rank_serves_on),
        cmocka_unit_test(a_stream_gives_texts_whole_and_ends_at_a_bad_frame),
        ON_BOTH_CARRIERS(a_rank_without_the_token_cannot_join),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
