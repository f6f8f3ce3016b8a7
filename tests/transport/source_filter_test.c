#include "tests/support/check.h"

#include "transport/mpi/source_filter.h"

#include <netinet/in.h>
#include <poll.h>
#include <unistd.h>

enum { LOOPBACK = 127 << 24 };

static struct sockaddr_in at_loopback(uint32_t host)
{
    return (struct sockaddr_in){AF_INET, 0, {htonl(LOOPBACK | host)}};
}

static int bound_to(uint32_t host)
{
    const struct sockaddr_in address = at_loopback(host);
    const int fd = socket(AF_INET, SOCK_DGRAM, 0);
    assert_int_equal(bind(fd, (const struct sockaddr *)&address, sizeof address), 0);
    return fd;
}

static void send_from(uint32_t host, const struct sockaddr_in *to)
{
    const int fd = bound_to(host);
    sendto(fd, &host, sizeof host, 0, (const struct sockaddr *)to, sizeof *to);
    close(fd);
}

/* The filter is for `count` even addresses. A datagram that should be dropped is followed by one
 * from the first of them, so that there is something to wait for. */
static void try_from(size_t count, uint32_t host, bool should_pass)
{
    const source_list passed = {test_memory(count, sizeof(source_address)), count};
    for (size_t i = 0; i < count; i++) {
        const struct sockaddr_in address = at_loopback(2 * (uint32_t)(count - i));
        assert_true(source_address_of((const struct sockaddr *)&address, &passed.items[i]));
    }
    const int listener = bound_to(1);
    struct sockaddr_in address;
    getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    assert_true(source_filter_attach(listener, passed));
    send_from(host, &address);
    if (!should_pass)
        send_from(2, &address);
    uint32_t first;
    assert_int_equal(poll(&(struct pollfd){listener, POLLIN}, 1, 60000), 1);
    assert_int_equal(recv(listener, &first, sizeof first, 0), sizeof first);
    assert_int_equal(first, should_pass ? host : 2);
    close(listener);
}

TEST(only_the_given_addresses_pass)
{
    try_from(50, 100, true);
    try_from(50, 99, false);
    try_from(50, 102, false);
}

TEST(too_many_for_a_filter_all_pass_as_subnets_and_strangers_do_not)
{
    try_from(5000, 10000, true);
    try_from(5000, 4444, true);
    try_from(5000, 10500, false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_given_addresses_pass),
        cmocka_unit_test(too_many_for_a_filter_all_pass_as_subnets_and_strangers_do_not),
    };
    return run_tests_in_scratch(tests);
}
