#include "transport/mpi/source_filter.h"

#include <linux/filter.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <stddef.h>
#include <stdlib.h>

#define IN_HEADER(offset) ((uint32_t)(SKF_NET_OFF + (int)(offset)))

enum { MAPPED = 0xffff, LAST = ADDRESS_WORDS - 1, STEPS_TO_MATCH = 2 * ADDRESS_WORDS + 1 };

bool source_address_of(const struct sockaddr *address, source_address *out)
{
    const struct sockaddr_in *v4 = (const void *)address;
    const struct sockaddr_in6 *v6 = (const void *)address;
    if (address && address->sa_family == AF_INET) {
        *out = (source_address){{0, 0, MAPPED, ntohl(v4->sin_addr.s_addr)}};
        return true;
    }
    if (!address || address->sa_family != AF_INET6 || IN6_IS_ADDR_LINKLOCAL(&v6->sin6_addr))
        return false;
    for (int i = 0; i < ADDRESS_WORDS; i++)
        out->words[i] = ntohl(v6->sin6_addr.s6_addr32[i]);
    return true;
}

/* A subnet leaves out the last `host_bits` of an IPv4 address, and four times as many of IPv6. */
static uint32_t mask_of(int word, bool is_v4, int host_bits)
{
    const int left_out = host_bits * (is_v4 ? 1 : ADDRESS_WORDS) - 32 * (LAST - word);
    return left_out <= 0 ? UINT32_MAX : left_out >= 32 ? 0 : UINT32_MAX << left_out;
}

static source_address subnet_of(source_address address, int host_bits)
{
    const bool is_v4 = !address.words[0] && !address.words[1] && address.words[2] == MAPPED;
    for (int i = 0; i < ADDRESS_WORDS; i++)
        address.words[i] &= mask_of(i, is_v4, host_bits);
    return address;
}

static int compare_addresses(const void *a, const void *b)
{
    const uint32_t *first = ((const source_address *)a)->words;
    const uint32_t *second = ((const source_address *)b)->words;
    int i = 0;
    while (i < LAST && first[i] == second[i])
        i++;
    return (first[i] > second[i]) - (first[i] < second[i]);
}

static void add(struct sock_fprog *program, uint16_t code, uint32_t operand, uint8_t skip_if_not)
{
    program->filter[program->len++] = (struct sock_filter){code, 0, skip_if_not, operand};
}

/* Leaves the subnet of the packet's source in the filter's memory. */
static void add_loading(struct sock_fprog *program, bool is_v4, int host_bits)
{
    for (int i = 0; i < ADDRESS_WORDS; i++) {
        const size_t offset = is_v4 ? offsetof(struct iphdr, saddr)
                                    : offsetof(struct ip6_hdr, ip6_src) + i * sizeof(uint32_t);
        if (is_v4 && i < LAST)
            add(program, BPF_LD | BPF_IMM, i == LAST - 1 ? MAPPED : 0, 0);
        else
            add(program, BPF_LD | BPF_ABS, IN_HEADER(offset), 0);
        add(program, BPF_ALU | BPF_AND, mask_of(i, is_v4, host_bits), 0);
        add(program, BPF_ST, (uint32_t)i, 0);
    }
}

/* The last word differs most often, so it goes first. */
static void add_match(struct sock_fprog *program, source_address subnet)
{
    for (int i = LAST; i >= 0; i--) {
        add(program, BPF_LD | BPF_MEM, (uint32_t)i, 0);
        add(program, BPF_JMP | BPF_JEQ, subnet.words[i], (uint8_t)(2 * i + 1));
    }
    add(program, BPF_RET, UINT32_MAX, 0);
}

/* False if it would be too long. An IPv6 socket may get IPv4 too, so the packet's version decides.
 */
static bool write_program(source_list passed, int host_bits, struct sock_fprog *program)
{
    enum { STEPS_TO_LOAD = 3 * ADDRESS_WORDS };
    add(program, BPF_LD | BPF_B | BPF_ABS, IN_HEADER(0), 0);
    add(program, BPF_ALU | BPF_RSH, 4, 0);
    add(program, BPF_JMP | BPF_JEQ, IPVERSION, STEPS_TO_LOAD + 1);
    add_loading(program, true, host_bits);
    add(program, BPF_JMP | BPF_JA, STEPS_TO_LOAD, 0);
    add_loading(program, false, host_bits);
    source_address last = {{UINT32_MAX}};
    for (size_t i = 0; i < passed.count; i++) {
        const source_address subnet = subnet_of(passed.items[i], host_bits);
        if (compare_addresses(&subnet, &last) == 0)
            continue;
        if (program->len + STEPS_TO_MATCH >= BPF_MAXINSNS)
            return false;
        add_match(program, last = subnet);
    }
    add(program, BPF_RET, 0, 0);
    return true;
}

bool source_filter_attach(int socket, source_list passed)
{
    struct sock_filter steps[BPF_MAXINSNS];
    qsort(passed.items, passed.count, sizeof *passed.items, compare_addresses);
    for (int host_bits = 0; host_bits < 32; host_bits++) {
        struct sock_fprog program = {.filter = steps};
        if (write_program(passed, host_bits, &program) &&
            setsockopt(socket, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program) == 0)
            return true;
    }
    return false;
}
