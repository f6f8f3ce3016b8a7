/* Choosing ports and GIDs from made-up tables, and ranks that have no RDMA device. The reads
 * themselves are tested in tests/vm. */
#include "tests/support/ranks.h"

#include "transport/verbs/ports.h"
#include "transport/verbs/verbs.h"

#include <arpa/inet.h>

static gid_entry gid_of(int index, gid_kind kind, const char *address)
{
    gid_entry gid = {index, kind};
    assert_int_equal(inet_pton(AF_INET6, address, gid.address), 1);
    return gid;
}

static const char *chosen_from(const gid_entry *table, size_t count, int wanted)
{
    gid_entry gid;
    assert_ok(gid_choose(table, count, wanted, &gid, ERR));
    return text_of("%s", gid_text(&gid).text);
}

TEST(routable_roce_v2_comes_before_link_local_unless_overridden)
{
    const gid_entry table[] = {
        gid_of(0, GID_ROCE_V1, "fe80::1"),
        gid_of(1, GID_ROCE_V2, "fe80::1"),
        gid_of(2, GID_ROCE_V1, "::ffff:192.0.2.7"),
        gid_of(3, GID_ROCE_V2, "::ffff:192.0.2.7"),
    };
    assert_string_equal(chosen_from(table, 4, -1), "GID 3 (RoCE v2, 192.0.2.7)");
    assert_string_equal(chosen_from(table, 4, 0), "GID 0 (RoCE v1, fe80::1)");
    assert_string_equal(chosen_from(table, 4, 2), "GID 2 (RoCE v1, 192.0.2.7)");
    assert_string_equal(chosen_from(table, 3, -1), "GID 1 (RoCE v2, fe80::1)");
    assert_string_equal(chosen_from(table, 1, -1), "GID 0 (RoCE v1, fe80::1)");
}

TEST(ipv4_comes_before_ipv6_unless_it_is_self_assigned)
{
    const gid_entry table[] = {
        gid_of(1, GID_ROCE_V2, "::ffff:169.254.0.9"),
        gid_of(5, GID_ROCE_V2, "2001:db8::7"),
        gid_of(7, GID_ROCE_V2, "::ffff:192.0.2.7"),
        gid_of(9, GID_ROCE_V2, "::ffff:198.51.100.7"),
    };
    assert_string_equal(chosen_from(table, 4, -1), "GID 7 (RoCE v2, 192.0.2.7)");
    assert_string_equal(chosen_from(table, 2, -1), "GID 5 (RoCE v2, 2001:db8::7)");

    gid_entry gid;
    assert_fails(gid_choose(table, 4, 2, &gid, ERR), PERCH_EINVAL, "cluster.gid is 2", "GID 1 (",
                 "GID 9 (");
    assert_fails(gid_choose(table, 0, -1, &gid, ERR), PERCH_EUNSUPPORTED, "no GID");
}

static rdma_port ports[] = {
    {"mlx5_0", "mlx5_0:1", 1, PORT_DOWN},
    {"mlx5_1", "mlx5_1:1", 1, PORT_ACTIVE},
    {"mlx4_0", "mlx4_0:1", 1, PORT_UNMANAGED},
    {"mlx4_0", "mlx4_0:2", 2, PORT_ACTIVE},
};
static const port_list host = {ports, COUNT_OF(ports)};

static const char *port_for(const char *nic, const char *nearest, const char *next_nearest)
{
    const rdma_port *port;
    const near_nic nics[] = {{next_nearest, 2}, {nearest, 1}};
    assert_ok(ports_choose(&host, nic, (nic_choice){nics, nearest ? 2 : 0}, &port, ERR));
    return port->name;
}

TEST(the_port_is_the_named_one_or_else_the_nearest_or_else_the_first_active)
{
    assert_string_equal(port_for("mlx4_0", "mlx5_1", "mlx5_0"), "mlx4_0:2");
    assert_string_equal(port_for("mlx4_0:2", NULL, NULL), "mlx4_0:2");
    assert_string_equal(port_for(NULL, "mlx4_0", "mlx5_1"), "mlx4_0:2");
    assert_string_equal(port_for(NULL, "mlx5_0", "mlx4_0"), "mlx4_0:2");
    assert_string_equal(port_for(NULL, "mlx5_0", "eth0"), "mlx5_1:1");
    assert_string_equal(port_for(NULL, NULL, NULL), "mlx5_1:1");
}

TEST(only_nics_with_an_active_port_take_turns)
{
    const near_nic nics[] = {{"eth0", 1}, {"mlx5_0", 2}, {"mlx5_1", 2}, {"eth1", 2}, {"mlx4_0", 2}};
    for (size_t turn = 0; turn < 4; turn++) {
        const rdma_port *port;
        assert_ok(ports_choose(&host, NULL, (nic_choice){nics, COUNT_OF(nics), turn}, &port, ERR));
        assert_string_equal(port->name, turn % 2 ? "mlx4_0:2" : "mlx5_1:1");
    }
}

TEST(a_port_that_cannot_be_used_is_explained)
{
    const rdma_port *port;
    assert_fails(ports_choose(&host, "mlx4_0:1", (nic_choice){0}, &port, ERR), PERCH_EINVAL,
                 "cluster.nic", "mlx4_0:1", "subnet manager");
    assert_fails(ports_choose(&host, "mlx5_1:2", (nic_choice){0}, &port, ERR), PERCH_EINVAL,
                 "'mlx5_1:2'", "mlx5_1:1");
    assert_fails(ports_choose(&(port_list){ports, 1}, NULL, (nic_choice){0}, &port, ERR),
                 PERCH_EUNSUPPORTED, "mlx5_0:1 is down");
    assert_fails(ports_choose(&(port_list){0}, NULL, (nic_choice){0}, &port, ERR),
                 PERCH_EUNSUPPORTED, "no RDMA device");
}

static int pkey_index(const rdma_port *port, uint16_t wanted)
{
    uint16_t index;
    assert_ok(pkey_choose(port, wanted, &index, ERR));
    return index;
}

TEST(the_partition_is_the_named_one_or_else_the_first_with_full_membership)
{
    const uint16_t table[] = {0x7fff, 0x8000, 0x0002, 0x800b, 0x8002, 0};
    rdma_port port = {.name = "mlx5_0:1", .pkeys = table, .pkey_count = COUNT_OF(table)};
    assert_int_equal(pkey_index(&port, 0), 3);
    assert_int_equal(pkey_index(&port, 0x0002), 4);
    assert_int_equal(pkey_index(&port, 0xffff), 0);
    assert_fails(pkey_choose(&port, 0x8001, &(uint16_t){0}, ERR), PERCH_EINVAL,
                 "cluster.partition_key is 0x8001", "0x7fff, 0x0002, 0x800b, 0x8002");
    port.pkey_count = 3;
    assert_int_equal(pkey_index(&port, 0), 0);
}

static void open_without_device(const perch_group *group, void *context)
{
    const char *why = context;
    const communicator ranks = {*group, 60};
    arena pool = {0};
    rank_map all;
    verbs *net;
    assert_ok(rank_map_gather(&ranks, ROUTE_RDMA, &pool, &all, ERR));
    assert_fails(verbs_open(&ranks, &(verbs_options){&all, "mlx5_0", .gid = -1}, &net, ERR),
                 PERCH_EINVAL, "cluster.nic", "mlx5_0");
    assert_ok(verbs_open(&ranks, &(verbs_options){&all, .gid = -1}, &net, ERR));
    assert_false(verbs_has_device(net));
    assert_fails(verbs_reaches(net, !group->rank, ERR), PERCH_EUNSUPPORTED, why);
    region unmade;
    assert_fails(verbs_expose(net, &all, sizeof all, "x", &unmade, ERR), PERCH_EUNSUPPORTED, why);
    row_read read = {.peer = !group->rank};
    verbs_start(net, &read);
    assert_fails(verbs_await(net, &read, ERR), PERCH_EUNSUPPORTED, why);
    verbs_close(net);
    arena_free(&pool);
}

TEST(ranks_with_no_device_open_and_say_why_they_reach_nobody)
{
    arena pool = {0};
    port_list real;
    const bool has_library = ports_survey(&pool, &real, NULL) == PERCH_OK;
    arena_free(&pool);
    if (real.count)
        skip();
    run_ranks(2, open_without_device,
              has_library ? "no RDMA device" : "libibverbs cannot be loaded");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(routable_roce_v2_comes_before_link_local_unless_overridden),
        cmocka_unit_test(ipv4_comes_before_ipv6_unless_it_is_self_assigned),
        cmocka_unit_test(the_port_is_the_named_one_or_else_the_nearest_or_else_the_first_active),
        cmocka_unit_test(only_nics_with_an_active_port_take_turns),
        cmocka_unit_test(a_port_that_cannot_be_used_is_explained),
        cmocka_unit_test(the_partition_is_the_named_one_or_else_the_first_with_full_membership),
        cmocka_unit_test(ranks_with_no_device_open_and_say_why_they_reach_nobody),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
