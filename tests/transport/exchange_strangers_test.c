/* Processes without the token, on either end of a rank's TCP connection. The test plays both the
 * ranks and the strangers, on loopback, and turns the channels by hand. */
#include "tests/transport/exchange_rig.h"

#include "base/clock.h"
#include "transport/requests/handshake.h"

#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct lone_rank {
    rank_map all;
    tcp_endpoint place;
    channel *via;
    int delivered;
    bool has_hung_up;
} lone_rank;

static void count_fragment(void *context, const fragment *arrived)
{
    (void)arrived;
    ((lone_rank *)context)->delivered++;
}

static void note_end(void *context, int32_t peer)
{
    (void)peer;
    ((lone_rank *)context)->has_hung_up = true;
}

static tcp_endpoint loopback(void)
{
    return (tcp_endpoint){.link.address.v4 = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}}};
}

/* Rank 0 listens, and rank 1 calls. */
static void start(lone_rank *self, int32_t rank)
{
    static const int32_t hosts[] = {0, 1};
    *self = (lone_rank){
        {rank, 2, hosts, hosts, "the run's token"}, loopback(), calloc(1, tcp_channel.size)};
    assert_non_null(self->via);
    *self->via =
        (channel){&tcp_channel, &self->all, {self, count_fragment, note_end}, &self->place};
    assert_ok(tcp_channel.open(self->via, ERR));
}

static void stop(lone_rank *self)
{
    tcp_channel.close(self->via);
    free(self->via);
}

static bool is_readable(int fd, int milliseconds)
{
    return poll(&(struct pollfd){fd, POLLIN}, 1, milliseconds) == 1;
}

static void turn(lone_rank *self)
{
    if (is_readable(self->via->events, 1))
        tcp_channel.receive(self->via);
}

#define TURN_UNTIL(condition, ...)                                                                 \
    for (const double began = clock_seconds(); !(condition); (void)(__VA_ARGS__))                  \
    assert_true(clock_seconds() - began < AMPLE_SECONDS)

static bool send_ping(lone_rank *self)
{
    const fragment ping = {frame_of(&self->all, FRAME_PING), NULL, NO_DESCRIPTOR};
    return tcp_channel.send(self->via, 1 - self->all.rank, &ping);
}

static void assert_they_meet(lone_rank *listener, lone_rank *caller)
{
    TURN_UNTIL(send_ping(caller), turn(listener), turn(caller));
    assert_true(send_ping(listener));
    TURN_UNTIL(listener->delivered && caller->delivered, turn(listener), turn(caller));
    assert_int_equal(listener->delivered, 1);
    assert_false(listener->has_hung_up || caller->has_hung_up);
}

static const listener_info *invitation_of(const lone_rank *listener)
{
    return listener->via->address.data;
}

static int call_as_stranger(const lone_rank *listener)
{
    const int fd = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(connect(fd, &invitation_of(listener)->address.any, sizeof(ip_address)), 0);
    return fd;
}

static void assert_dismissed_in_silence(int stranger, lone_rank *listener)
{
    TURN_UNTIL(is_readable(stranger, 0), send_ping(listener), turn(listener));
    assert_true(recv(stranger, &(char){0}, 1, 0) <= 0);
    close(stranger);
}

TEST(a_caller_without_the_password_is_told_nothing_and_not_heard)
{
    lone_rank listener;
    lone_rank caller;
    start(&listener, 0);
    start(&caller, 1);
    const passwords *words = invitation_of(&listener)->words;
    struct {
        passwords nearly;
        frame ping;
    } wrong = {words[1], frame_of(&caller.all, FRAME_PING)};
    wrong.nearly.hello[TOKEN_BYTES - 1] ^= 1;
    const byte_span tries[] = {{"GET / HTTP/1.0\r\n\r\n", 18},
                               {&wrong, sizeof wrong},
                               {words[1].hello, TOKEN_BYTES - 1},
                               {words[1].answer, TOKEN_BYTES},
                               {words[0].hello, TOKEN_BYTES}};
    for (size_t i = 0; i < COUNT_OF(tries); i++) {
        const int stranger = call_as_stranger(&listener);
        assert_int_equal(send(stranger, tries[i].data, tries[i].bytes, 0), tries[i].bytes);
        assert_dismissed_in_silence(stranger, &listener);
    }
    assert_int_equal(listener.delivered, 0);
    assert_ok(tcp_channel.connect(caller.via, 0, listener.via->address, ERR));
    assert_they_meet(&listener, &caller);
    stop(&listener);
    stop(&caller);
}

/* The peer connects first, and then loses its slot to the crowd before it can say hello. */
TEST(idle_strangers_cannot_keep_a_peer_out)
{
    lone_rank listener;
    lone_rank caller;
    start(&listener, 0);
    start(&caller, 1);
    assert_ok(tcp_channel.connect(caller.via, 0, listener.via->address, ERR));
    const size_t descriptors = count_entries("/proc/self/fd");
    int crowd[3 * SPARE_SLOTS];
    for (size_t i = 0; i < COUNT_OF(crowd); i++) {
        crowd[i] = call_as_stranger(&listener);
        turn(&listener);
    }
    assert_true(count_entries("/proc/self/fd") - descriptors <= COUNT_OF(crowd) + SPARE_SLOTS + 1);
    assert_true(is_readable(caller.via->connections[0].socket, (int)AMPLE_SECONDS * 1000));
    assert_they_meet(&listener, &caller);
    for (size_t i = 0; i < COUNT_OF(crowd); i++)
        assert_dismissed_in_silence(crowd[i], &listener);
    stop(&listener);
    stop(&caller);
}

TEST(a_listener_that_is_not_the_peer_never_gets_the_token)
{
    lone_rank caller;
    start(&caller, 1);
    listener_info *misleading = calloc(1, sizeof *misleading + 2 * sizeof(passwords));
    assert_non_null(misleading);
    misleading->words[1] = (passwords){"who is calling", "who is there"};
    int door;
    const tcp_endpoint place = loopback();
    assert_ok(endpoint_listen(&place, &door, &misleading->address, ERR));
    assert_ok(tcp_channel.connect(caller.via, 0, (byte_span){misleading}, ERR));
    TURN_UNTIL(is_readable(door, 0), turn(&caller));
    const int stranger = accept(door, NULL, NULL);
    TURN_UNTIL(is_readable(stranger, 0), send_ping(&caller), turn(&caller));
    assert_false(send_ping(&caller));

    char heard[100];
    assert_int_equal(recv(stranger, heard, sizeof heard, 0), TOKEN_BYTES);
    assert_string_equal(heard, "who is calling");
    assert_int_equal(send(stranger, heard, TOKEN_BYTES, 0), TOKEN_BYTES);
    TURN_UNTIL(caller.has_hung_up, send_ping(&caller), turn(&caller));
    assert_int_equal(recv(stranger, heard, sizeof heard, 0), 0);
    close(stranger);
    close(door);
    free(misleading);
    stop(&caller);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_caller_without_the_password_is_told_nothing_and_not_heard),
        cmocka_unit_test(idle_strangers_cannot_keep_a_peer_out),
        cmocka_unit_test(a_listener_that_is_not_the_peer_never_gets_the_token),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
