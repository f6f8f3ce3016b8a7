#include "placement/machine/notation.h"

#include "base/names.h"

#include <hwloc.h>
#include <hwloc/glibc-sched.h>
#include <stdio.h>
#include <stdlib.h>

static bool skip(const char **text, char expected)
{
    const bool found = **text == expected;
    *text += found;
    return found;
}

bool scan_hex(const char **text, uint32_t *out)
{
    const char *digits = *text + (starts_with(*text, "0x") ? 2 : 0);
    const size_t length = strspn(digits, "0123456789abcdefABCDEF");
    if (length == 0 || length > 8)
        return false;
    *out = (uint32_t)strtoul(digits, NULL, 16);
    *text = digits + length;
    return true;
}

bool pci_address(const char *text, short_text *out)
{
    uint32_t domain;
    uint32_t bus;
    uint32_t device;
    uint32_t function;
    if (!(scan_hex(&text, &domain) && skip(&text, ':') && scan_hex(&text, &bus) &&
          skip(&text, ':') && scan_hex(&text, &device) && skip(&text, '.') &&
          scan_hex(&text, &function)) ||
        *text || bus > 0xff || device > 0xff || function > 0xf)
        return false;
    snprintf(out->text, sizeof out->text, "%04x:%02x:%02x.%x", domain, bus, device, function);
    return true;
}

int pci_compare(const char *a, const char *b)
{
    /* Only the domain varies in width, and a longer one is larger. */
    const int longer = (int)strlen(a) - (int)strlen(b);
    return longer ? longer : strcmp(a, b);
}

double pcie_bandwidth(double gigatransfers, int lanes)
{
    const double payload = gigatransfers < 8 ? 8.0 / 10 : 128.0 / 130; /* the line code's share */
    return gigatransfers * 1e9 * payload / 8 * lanes;
}

static bool scan_mask(const char *text, cpu_set_t *out)
{
    hwloc_bitmap_t set = hwloc_bitmap_alloc();
    const bool fits =
        set && hwloc_bitmap_sscanf(set, text) == 0 && hwloc_bitmap_last(set) < CPU_SETSIZE;
    if (fits)
        hwloc_cpuset_to_glibc_sched_affinity(NULL, set, out, sizeof *out);
    hwloc_bitmap_free(set);
    return fits;
}

/* hwloc's scanner trusts its text, and some commas make it abort. So it is checked first. */
bool parse_mask(const char *text, cpu_set_t *out)
{
    text += strspn(text, ",");
    for (const char *at = text; scan_hex(&at, &(uint32_t){0}); at += strspn(at, ","))
        if (!*at)
            return scan_mask(text, out);
    return false;
}

bool parse_ranges(const char *text, cpu_set_t *out)
{
    char *end;
    CPU_ZERO(out);
    for (const char *at = text; is_digit(*at); at = end + 1) {
        const long first = strtol(at, &end, 10);
        const long last = *end == '-' && is_digit(end[1]) ? strtol(end + 1, &end, 10) : first;
        if (last < first || last >= CPU_SETSIZE)
            return false;
        for (long cpu = first; cpu <= last; cpu++)
            CPU_SET(cpu, out);
        if (*end != ',')
            return !*end;
    }
    return false;
}
