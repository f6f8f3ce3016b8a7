#include "transport/verbs/gid.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

enum { IPV4_AT = 12 };

static bool is_ipv4(const gid_entry *gid)
{
    static const uint8_t prefix[IPV4_AT] = {[10] = 0xff, [11] = 0xff};
    return memcmp(gid->address, prefix, sizeof prefix) == 0;
}

/* 169.254.0.0/16 or fe80::/10. */
static bool is_link_local(const gid_entry *gid)
{
    const uint8_t *bytes = gid->address;
    return is_ipv4(gid) ? bytes[IPV4_AT] == 169 && bytes[IPV4_AT + 1] == 254
                        : bytes[0] == 0xfe && (bytes[1] & 0xc0) == 0x80;
}

bool gid_is_routable(const gid_entry *gid)
{
    return gid->kind == GID_ROCE_V2 && !is_link_local(gid);
}

/* Two ends must use the same version and family, so every host needs the same order. */
static int preference(const gid_entry *gid)
{
    if (gid_is_routable(gid))
        return is_ipv4(gid) ? 3 : 2;
    return gid->kind == GID_ROCE_V2;
}

static perch_status refuse_index(const gid_entry *table, size_t count, int wanted, perch_error *err)
{
    char offered[600] = "none";
    size_t used = 0;
    for (size_t i = 0; i < count && used < sizeof offered; i++)
        used += snprintf(offered + used, sizeof offered - used, "%s%s", i ? ", " : "",
                         gid_text(&table[i]).text);
    return fail(err, PERCH_EINVAL, "cluster.gid is %d, but the port has no such entry; it has %s",
                wanted, offered);
}

perch_status gid_choose(const gid_entry *table, size_t count, int wanted, gid_entry *out,
                        perch_error *err)
{
    const gid_entry *best = NULL;
    for (size_t i = 0; i < count; i++)
        if (wanted >= 0 ? table[i].index == wanted
                        : !best || preference(&table[i]) > preference(best))
            best = &table[i];
    if (!best && wanted >= 0)
        return refuse_index(table, count, wanted, err);
    if (!best)
        return fail(err, PERCH_EUNSUPPORTED, "the port has no GID");
    *out = *best;
    return PERCH_OK;
}

gid_words gid_text(const gid_entry *gid)
{
    static const char *const kinds[] = {"InfiniBand", "RoCE v1", "RoCE v2"};
    char address[INET6_ADDRSTRLEN] = "";
    if (is_ipv4(gid))
        inet_ntop(AF_INET, gid->address + IPV4_AT, address, sizeof address);
    else
        inet_ntop(AF_INET6, gid->address, address, sizeof address);
    gid_words words;
    snprintf(words.text, sizeof words.text, "GID %d (%s, %s)", gid->index, kinds[gid->kind],
             address);
    return words;
}
