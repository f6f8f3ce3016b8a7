/* Ranks in network namespaces of the test's own, joined by a bridge. */
#include "tests/transport/exchange_rig.h"

#include "base/clock.h"
#include "transport/requests/state.h"

#include <netinet/in.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define TIMEOUT 2.0

enum { RANKS = 3, VICTIM = 1 };

static bool run_ip(const char *format, ...) PRINTF_LIKE(1, 2);
static bool run_ip(const char *format, ...)
{
    char command[500] = "PATH=$PATH:/usr/sbin:/sbin; ";
    va_list args;
    va_start(args, format);
    vsnprintf(command + strlen(command), sizeof command - strlen(command), format, args);
    va_end(args);
    return system(command) == 0; /* NOLINT(cert-env33-c) */
}

/* Gives the rank eth0, on the bridge, with no address. */
static void plug_in(void)
{
    assert_int_equal(unshare(CLONE_NEWNET | CLONE_NEWNS), 0);
    unsetenv("UCX_NET_DEVICES");
    assert_true(run_ip("mount --make-rprivate / && mount -t tmpfs tmpfs /sys/class/net && "
                       "ip link add eth0 up type veth peer name to%d netns %d && "
                       "ip link set lo up && nsenter -t %d -n ip link set to%d up master bridge0",
                       getpid(), getppid(), getppid(), getpid()));
    /* The bridge forwards nothing until the kernel has noticed the carrier. */
    assert_true(run_ip("until ip link show eth0 | grep -q 'state UP'; do sleep 0.02; done"));
}

static void move_to_own_host(int32_t rank)
{
    plug_in();
    assert_true(run_ip("ip address add 198.51.100.%d/24 dev eth0", rank + 1));
}

/* An interface that leads nowhere, and claims to be the fastest. */
static void add_dead_end(const char *name, const char *address)
{
    assert_true(run_ip("n=%s; ip link add $n up type veth peer name end-$n && "
                       "ip link set end-$n up && ip address add %s dev $n && "
                       "mkdir /sys/class/net/$n && echo 400000 >/sys/class/net/$n/speed",
                       name, address));
}

static void open_on_own_host(rig *self, const perch_group *group, double timeout)
{
    move_to_own_host(group->rank);
    rig_prepare(self, group, ONE_HOST, timeout);
    assert_int_equal(self->all.hosts[group->rank], group->rank);
}

static void ask_all(rig *self)
{
    for (int32_t step = 1; step < RANKS; step++)
        assert_ok(ask_for(self, (self->rank + step) % RANKS, (order){step, 3 * MIB}));
}

static void assert_talks_at(rig *self, const char *address)
{
    assert_ok(rig_try_open(self));
    assert_string_equal(address_text(&self->line->place.link.address).text, address);
    ask_all(self);
    assert_ok(exchange_leave(self->line, ERR));
    exchange_close(self->line);
    self->line = NULL;
    self->ranks.watch = self->ranks.health = (perch_patience){0};
}

static void talk_between_hosts(const perch_group *group, void *context)
{
    (void)context;
    rig self;
    open_on_own_host(&self, group, AMPLE_SECONDS);
    const int32_t host = self.rank + 1;
    /* Each of these looks like a network that the hosts share. */
    add_dead_end("docker0", text_of("172.17.0.%d/16", host));
    add_dead_end("usb0", "192.168.7.1/24");
    assert_talks_at(&self, text_of("198.51.100.%d", host));

    assert_true(run_ip("ip link add fast0 up link eth0 type macvlan mode bridge && "
                       "ip address add 203.0.113.%d/24 dev fast0 && mkdir /sys/class/net/fast0 && "
                       "echo 100000 >/sys/class/net/fast0/speed",
                       host));
    assert_talks_at(&self, text_of("203.0.113.%d", host));
    setenv("UCX_NET_DEVICES", "mlx5_0:1,eth0", 1);
    assert_talks_at(&self, text_of("198.51.100.%d", host));
    self.network.interfaces = "ib9,fast0";
    assert_talks_at(&self, text_of("203.0.113.%d", host));

    self.network.interfaces = self.rank == 1 ? "eht0" : NULL;
    assert_fails(rig_try_open(&self), PERCH_EINVAL, "cluster.interface is eht0", "eth0");
    self.network.interfaces = "usb0";
    assert_fails(rig_try_open(&self), PERCH_EINVAL, "another host has its address, 192.168.7.1");
    rig_close(&self);
}

TEST(hosts_take_the_fastest_network_that_they_share_or_the_one_that_is_named)
{
    run_ranks(RANKS, talk_between_hosts, NULL);
}

static void talk_without_a_subnet(const perch_group *group, void *context)
{
    (void)context;
    const int32_t host = group->rank + 1;
    plug_in();
    add_dead_end("docker0", "172.17.0.1/16");
    add_dead_end("own0", text_of("10.%d.0.1/24", host));
    rig self;
    rig_prepare(&self, group, ONE_HOST, AMPLE_SECONDS);
    assert_fails(rig_try_open(&self), PERCH_EUNSUPPORTED, "no interface leads to the other hosts",
                 "cluster.interface=");
    assert_true(run_ip("ip address add 198.51.100.%d/32 dev eth0 && "
                       "ip route add default dev eth0 src 198.51.100.%d",
                       host, host));
    assert_talks_at(&self, text_of("198.51.100.%d", host));
    if (access("/proc/net/if_inet6", F_OK) == 0) {
        assert_true(run_ip("ip -4 address flush dev eth0 && "
                           "ip address add 2001:db8::%d/64 dev eth0 nodad",
                           host));
        assert_talks_at(&self, text_of("2001:db8::%d", host));
    }
    rig_close(&self);
}

TEST(hosts_meet_by_their_routes_or_on_ipv6_but_never_on_a_bridge_for_containers)
{
    run_ranks(RANKS, talk_without_a_subnet, NULL);
}

/* Listeners can be seen only while the ranks are meeting, so each collective looks for them. */
static perch_status (*plain_gather)(void *, const void *, size_t, void *, const perch_patience *,
                                    perch_error *);
static const char *listening_at;

static perch_status gather_and_look(void *context, const void *mine, size_t bytes, void *all,
                                    const perch_patience *patience, perch_error *err)
{
    for (int fd = STDERR_FILENO + 1; fd < 100; fd++) {
        int listens = 0;
        ip_address at = {0};
        getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listens, &(socklen_t){sizeof listens});
        if (listens && getsockname(fd, &at.any, &(socklen_t){sizeof at}) == 0)
            listening_at = text_of("%s:%u", address_text(&at).text, ntohs(at.v4.sin_port));
    }
    return plain_gather(context, mine, bytes, all, patience, err);
}

static void reopen_on_few_ports(const perch_group *group, void *context)
{
    (void)context;
    rig self;
    rig_prepare(&self, group, OWN_HOSTS, AMPLE_SECONDS);
    plain_gather = group->all_gather;
    self.ranks.group.all_gather = gather_and_look;
    setenv("UCX_NET_DEVICES", "bridge0", 1);
    setenv("UCX_TCP_PORT_RANGE", "20000-20001", 1);
    for (int round = 0; round < 4; round++) {
        self.network.ports = round < 2 ? NULL : "20010-20011";
        assert_talks_at(&self, "127.0.0.1");
        if (self.rank < RANKS - 1)
            assert_contains(listening_at, round < 2 ? "127.0.0.1:2000" : "127.0.0.1:2001");
        else
            assert_null(listening_at);
    }
    self.network.ports = "20010";
    assert_fails(rig_try_open(&self), PERCH_EINVAL, "no port from 20010 to 20010 is free",
                 "cluster.ports");
    rig_close(&self);
}

TEST(ranks_of_one_network_listen_on_loopback_alone_on_ports_that_are_free_at_once)
{
    run_ranks(RANKS, reopen_on_few_ports, NULL);
}

/* Packets vanish, and nobody is told. */
static void cut_off(void)
{
    assert_true(run_ip("nsenter -t %d -n ip link set to%d nomaster", getppid(), getpid()));
}

static void lose_a_host(const perch_group *group, void *context)
{
    _Atomic double *cut_at = context;
    rig self;
    open_on_own_host(&self, group, TIMEOUT);
    assert_ok(rig_try_open(&self));
    ask_all(&self);
    assert_ok(comm_barrier(&self.ranks, ERR));
    if (self.rank == VICTIM) {
        cut_off();
        *cut_at = clock_seconds();
    }
    perch_status status = self.rank == 2 ? exchange_leave(self.line, ERR) : PERCH_OK;
    while (status == PERCH_OK)
        status = ask_for(&self, 1 - self.rank, (order){1, MIB});
    assert_fails(status, PERCH_EPEER,
                 self.rank == VICTIM ? "has not answered" : "rank 1 has not answered");
    assert_true(clock_seconds() - *cut_at < TIMEOUT + SLACK_SECONDS);
    rig_close(&self);
}

TEST(a_host_that_is_cut_off_is_named)
{
    run_ranks(RANKS, lose_a_host, shared_by_ranks(sizeof(double)));
}

static void open_out_of_reach(const perch_group *group, void *context)
{
    (void)context;
    rig self;
    open_on_own_host(&self, group, TIMEOUT);
    if (self.rank == VICTIM)
        cut_off();
    assert_ok(comm_barrier(&self.ranks, ERR));
    const double began = clock_seconds();
    assert_fails(rig_try_open(&self), PERCH_EPEER, "the ranks cannot all reach one another",
                 self.rank == VICTIM ? "has not answered" : "rank 1 has not answered");
    assert_true(clock_seconds() - began < 10 * TIMEOUT); /* the kernel would try for minutes */
    rig_close(&self);
}

TEST(opening_fails_on_all_ranks_if_one_is_out_of_reach)
{
    run_ranks(RANKS, open_out_of_reach, NULL);
}

int main(void)
{
    if (unshare(CLONE_NEWNET | CLONE_NEWNS) != 0 ||
        !run_ip("ip link set lo up && ip link add bridge0 up type bridge && "
                "ip address add 198.51.100.254/24 dev bridge0"))
        return exit_status_without("the right to make network namespaces");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            ranks_of_one_network_listen_on_loopback_alone_on_ports_that_are_free_at_once),
        cmocka_unit_test(hosts_take_the_fastest_network_that_they_share_or_the_one_that_is_named),
        cmocka_unit_test(
            hosts_meet_by_their_routes_or_on_ipv6_but_never_on_a_bridge_for_containers),
        cmocka_unit_test(a_host_that_is_cut_off_is_named),
        cmocka_unit_test(opening_fails_on_all_ranks_if_one_is_out_of_reach),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
