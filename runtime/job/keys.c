#include "runtime/job/keys.h"

#include "base/bitset.h"
#include "base/checked.h"
#include "base/file.h"
#include "base/names.h"
#include "kernels/kernels.h"
#include "runtime/job/fanout.h"
#include "transport/rank_map.h"
#include "transport/tcp/settings.h"

static const hop_counts default_fanout = {.per_hop = {15, 10, 5}};

const job_settings default_settings = {
    .policy = {"auto", "the default policy"},
    .fanout = {&default_fanout, 1, 3},
    .batch_size = 1024,
    .shuffle = true,
    .negatives = -1,
    .exclude_links = true,
    .timeout_seconds = 60,
    .gid = -1,
    .partition_key = -1,
    .relaxed_ordering = true,
};

typedef enum value_kind {
    PATH,
    POLICY,
    NAME,
    NAMES,
    SEED,
    COUNT,
    INDEX,
    PKEY,
    PORTS,
    FLAG,
    CHOICE,
    DEVICE,
    SIZE,
    SECONDS,
    FANOUT,
    RATIO,
    OPEN_SECTION,
} value_kind;

typedef struct job_key {
    const char *name;
    value_kind kind;
    size_t offset;
    size_t size;
    int64_t most; /* of a COUNT or an INDEX */
    const char *const *choices;
    const char *needs; /* a key without which this one would have no effect */
} job_key;

static const char *const devices[] = {"auto", "cpu", "cuda", NULL};
static const char *const expand_rules[] = {"new", "all", NULL};
const char *const subgraph_names[] = {"directional", "bidirectional", "induced", NULL};
static const char *const time_rules[] = {"before", "until", NULL};
static const char *const time_strategies[] = {"uniform", "last", NULL};
static const char *const negative_modes[] = {"binary", "triplet", NULL};
static const char *const root_rules[] = {"global", "local", NULL};
static const char *const request_carriers[] = {"tcp", "ucx", NULL};

#define FIELD(member)                                                                              \
    .offset = offsetof(job_settings, member), .size = sizeof default_settings.member

static const job_key keys[] = {
    {"dataset", PATH, FIELD(dataset)},
    {"policy", POLICY, FIELD(policy)},
    {"policy_options", OPEN_SECTION, FIELD(policy_options)},
    {"seed", SEED, FIELD(seed)},
    {"threads", COUNT, FIELD(threads), .most = MAX_THREADS},
    {"device", DEVICE, FIELD(device)},
    {"isa", CHOICE, FIELD(isa), .choices = kernel_set_names},
    {"budget.host", SIZE, FIELD(host_budget)},
    {"budget.gpu", SIZE, FIELD(gpu_budget)},
    {"loader.roots", NAME, FIELD(roots)},
    {"loader.fanout", FANOUT, FIELD(fanout)},
    {"loader.batch_size", COUNT, FIELD(batch_size), .most = 1 << 30},
    {"loader.expand", CHOICE, FIELD(expand), .choices = expand_rules},
    {"loader.replace", FLAG, FIELD(replace)},
    {"loader.shuffle", FLAG, FIELD(shuffle)},
    {"loader.edge_ids", FLAG, FIELD(edge_ids)},
    {"loader.tables", NAMES, FIELD(tables)},
    {"loader.omit", NAMES, FIELD(omit)},
    {"loader.subgraph", CHOICE, FIELD(subgraph), .choices = subgraph_names},
    {"loader.disjoint", FLAG, FIELD(disjoint)},
    {"loader.time", NAME, FIELD(time)},
    {"loader.time_rule", CHOICE, FIELD(time_rule), 0, time_rules, "loader.time"},
    {"loader.time_strategy", CHOICE, FIELD(time_strategy), 0, time_strategies, "loader.time"},
    {"loader.time_window", NAME, FIELD(time_window), .needs = "loader.time"},
    {"loader.root_time", NAME, FIELD(root_time), .needs = "loader.time"},
    {"loader.weight", NAME, FIELD(weight)},
    {"loader.links", NAME, FIELD(links)},
    {"loader.negatives", RATIO, FIELD(negatives), .needs = "loader.links"},
    {"loader.negative_mode", CHOICE, FIELD(negative_mode), 0, negative_modes, "loader.links"},
    {"loader.strict_negatives", FLAG, FIELD(strict_negatives), .needs = "loader.links"},
    {"loader.link_labels", NAME, FIELD(link_labels), .needs = "loader.links"},
    {"loader.exclude_links", FLAG, FIELD(exclude_links), .needs = "loader.links"},
    {"loader.hold_out", NAMES, FIELD(hold_out)},
    {"loader.mirrors", NAMES, FIELD(mirrors)},
    {"loader.reverse_type", NAME, FIELD(reverse_type), .needs = "loader.links"},
    {"cluster.route", CHOICE, FIELD(route), .choices = peer_route_names},
    {"cluster.roots", CHOICE, FIELD(cluster_roots), .choices = root_rules},
    {"cluster.timeout", SECONDS, FIELD(timeout_seconds)},
    {"cluster.nic", NAME, FIELD(nic)},
    {"cluster.gid", INDEX, FIELD(gid), .most = UINT8_MAX},
    {"cluster.traffic_class", INDEX, FIELD(traffic_class), .most = UINT8_MAX},
    {"cluster.service_level", INDEX, FIELD(service_level), .most = 15},
    {"cluster.partition_key", PKEY, FIELD(partition_key)},
    {"cluster.relaxed_ordering", FLAG, FIELD(relaxed_ordering)},
    {"cluster.requests", CHOICE, FIELD(requests), .choices = request_carriers},
    {"cluster.interface", NAME, FIELD(interface)},
    {"cluster.ports", PORTS, FIELD(ports)},
    {"train", OPEN_SECTION, FIELD(train)},
};
_Static_assert(COUNT_OF(keys) <= 8 * sizeof default_settings.given, "each key needs a bit");

bool policy_is_file(const char *policy)
{
    return strchr(policy, '/') || ends_with(policy, ".lua");
}

static perch_status parse_text(const assignment *target, value_kind kind, const doc_node *value,
                               placed_text *out, perch_error *err)
{
    TRY(doc_text(value, &out->text, err));
    if (!out->text[0])
        return doc_refuse(value, "a name", err);
    out->place = value->place;
    if (kind == PATH || (kind == POLICY && policy_is_file(out->text)))
        out->text = path_join(target->pool, target->folder, out->text);
    return out->text ? PERCH_OK : fail_memory(err, "a path");
}

static perch_status parse_names(arena *pool, const doc_node *value, name_list *out,
                                perch_error *err)
{
    *out = (name_list){value->items, value->count, true};
    if (value->kind == DOC_MAP)
        return doc_refuse(value, "a list of names", err);
    if (value->kind == DOC_SCALAR) {
        doc_node *only = arena_alloc(pool, 1, sizeof *only);
        if (!only)
            return fail_memory(err, "a name");
        *only = *value;
        *out = (name_list){only, 1, true};
    }
    for (size_t i = 0; i < out->count; i++)
        TRY(doc_expect(&out->names[i], DOC_SCALAR, err));
    return PERCH_OK;
}

static perch_status parse_device(const doc_node *value, job_device *out, perch_error *err)
{
    uint64_t ordinal;
    if (value->kind == DOC_SCALAR && starts_with(value->text, "gpu")) /* the hint would be cpu */
        return doc_refuse(value, "cuda, or one GPU such as cuda:0", err);
    if (value->kind != DOC_SCALAR || !starts_with(value->text, "cuda:")) {
        int kind;
        TRY(doc_choice(value, devices, &kind, err));
        *out = (job_device){kind};
    } else if (parse_unsigned(value->text + strlen("cuda:"), &ordinal) && ordinal <= INT32_MAX) {
        *out = (job_device){DEVICE_ONE_GPU, (int)ordinal};
    } else {
        return doc_refuse(value, "cuda, or one GPU such as cuda:0", err);
    }
    return PERCH_OK;
}

/* Subnet managers write them in hexadecimal. */
static perch_status parse_pkey(const doc_node *value, int64_t *out, perch_error *err)
{
    const char *text = value->kind == DOC_SCALAR ? value->text : "";
    char *end;
    const long key = strtol(text, &end, starts_with(text, "0x") ? 16 : 10);
    if (*end || key < 1 || key > UINT16_MAX)
        return doc_refuse(value, "a partition key such as 0x8001", err);
    *out = key;
    return PERCH_OK;
}

static perch_status parse_value(const assignment *target, const job_key *key, const doc_node *value,
                                void *field, perch_error *err)
{
    switch (key->kind) {
    case NAMES:
        return parse_names(target->pool, value, field, err);
    case SEED:
        if (value->kind == DOC_SCALAR && parse_unsigned(value->text, field))
            return PERCH_OK;
        return doc_refuse(value, "a whole number from 0 to 2^64 - 1", err);
    case COUNT:
    case INDEX:
        return doc_integer(value, key->kind == COUNT, key->most, field, err);
    case PKEY:
        return parse_pkey(value, field, err);
    case PORTS:
        if (value->kind == DOC_SCALAR && parse_port_range(value->text, &(port_range){0}))
            return parse_text(target, key->kind, value, field, err);
        return doc_refuse(value, PORT_RANGE_FORM, err);
    case FLAG:
        return doc_boolean(value, field, err);
    case CHOICE:
        return doc_choice(value, key->choices, field, err);
    case DEVICE:
        return parse_device(value, field, err);
    case SIZE:
        ((optional_amount *)field)->given = true;
        return doc_amount(value, &((optional_amount *)field)->size, err);
    case SECONDS:
        if (value->kind == DOC_SCALAR && parse_seconds(value->text, field) && *(double *)field > 0)
            return PERCH_OK;
        return doc_refuse(value, "a duration such as 60s", err);
    case FANOUT:
        return fanout_parse(target->pool, value, field, err);
    case RATIO:
        return doc_real(value, 0, 1e6, field, err);
    default:
        return parse_text(target, key->kind, value, field, err);
    }
}

static perch_status write_flow(FILE *stream, const void *context, perch_error *err)
{
    const doc_node *value = context;
    const bool is_map = value->kind == DOC_MAP;
    if (value->kind == DOC_NULL || value->kind == DOC_SCALAR) {
        fputs(value->kind == DOC_NULL ? "null" : value->text, stream);
        return PERCH_OK;
    }
    fputc(is_map ? '{' : '[', stream);
    for (size_t i = 0; i < value->count; i++) {
        fprintf(stream, "%s%s%s", i ? ", " : "", is_map ? value->items[i].key : "",
                is_map ? ": " : "");
        TRY(write_flow(stream, &value->items[i], err));
    }
    fputc(is_map ? '}' : ']', stream);
    return PERCH_OK;
}

/* Builds a new array, because snapshots of the settings still point at the old one. */
static perch_status assign_open(const assignment *target, open_section *section, const char *key,
                                const doc_node *value, perch_error *err)
{
    enum { MOST_KEYS = 256 };
    if (section->count >= MOST_KEYS)
        return fail(err, PERCH_EINVAL, "%s: a section has at most %d keys", value->place,
                    MOST_KEYS);
    const char *flow;
    TRY(text_write(target->pool, write_flow, value, "a setting", &flow, err));
    open_setting *items = arena_alloc(target->pool, section->count + 1, sizeof *items);
    if (!items)
        return fail_memory(err, "a setting");
    size_t count = 0;
    for (size_t i = 0; i < section->count; i++)
        if (!same_text(section->items[i].key, key))
            items[count++] = section->items[i];
    if (value->kind != DOC_NULL)
        items[count++] = (open_setting){key, *value, flow, target->folder};
    *section = (open_section){items, count};
    return PERCH_OK;
}

const char *key_within(const char *key, const char *section)
{
    const size_t length = strlen(section);
    return starts_with(key, section) && key[length] == '.' ? key + length + 1 : NULL;
}

static void restore_default(job_settings *settings, const job_key *key)
{
    bitset_put(&settings->given, (size_t)(key - keys), false);
    memcpy((char *)settings + key->offset, (const char *)&default_settings + key->offset,
           key->size);
}

static perch_status assign_section(const assignment *target, const char *section,
                                   const doc_node *value, perch_error *err)
{
    if (value->kind == DOC_NULL) {
        for (size_t i = 0; i < COUNT_OF(keys); i++)
            if (key_within(keys[i].name, section) || same_text(keys[i].name, section))
                restore_default(target->settings, &keys[i]);
        return PERCH_OK;
    }
    TRY(doc_expect(value, DOC_MAP, err));
    for (size_t i = 0; i < value->count; i++) {
        const char *key = arena_printf(target->pool, "%s.%s", section, value->items[i].key);
        if (!key)
            return fail_memory(err, "a key");
        TRY(assign_key(target, key, &value->items[i], err));
    }
    return PERCH_OK;
}

static perch_status refuse_key(const char *key, const doc_node *value, perch_error *err)
{
    static const char *const sections[] = {"budget", "loader", "cluster"};
    name_hint hint = hint_for(key);
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        hint_offer(&hint, sections[i]);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        hint_offer(&hint, keys[i].name);
    return fail(err, PERCH_EINVAL, "%s: unknown key '%s'; %s", value->place, key, hint_text(&hint));
}

perch_status assign_key(const assignment *target, const char *key, const doc_node *value,
                        perch_error *err)
{
    doc_node named = *value;
    named.key = key;
    for (const job_key *known = keys; known < keys + COUNT_OF(keys); known++) {
        void *field = (char *)target->settings + known->offset;
        const bool open = known->kind == OPEN_SECTION;
        if (open && key_within(key, known->name))
            return assign_open(target, field, key_within(key, known->name), &named, err);
        if (key_within(known->name, key) || (open && same_text(key, known->name)))
            return assign_section(target, key, &named, err);
        if (!same_text(key, known->name))
            continue;
        bitset_put(&target->settings->given, (size_t)(known - keys), true);
        if (value->kind != DOC_NULL)
            return parse_value(target, known, &named, field, err);
        restore_default(target->settings, known);
        return PERCH_OK;
    }
    return refuse_key(key, value, err);
}

static json_t *describe_collection(value_kind kind, const void *field)
{
    json_t *items = kind == OPEN_SECTION ? json_object() : json_array();
    const open_section *section = field;
    const name_list *list = field;
    for (size_t i = 0; kind == OPEN_SECTION && i < section->count; i++)
        json_put(&items, section->items[i].key, json_text(section->items[i].flow));
    for (size_t i = 0; kind == NAMES && i < list->count; i++)
        json_push(&items, json_text(list->names[i].text));
    return items;
}

static json_t *describe_value(const job_key *key, const void *field)
{
    const optional_amount *size = field;
    const job_device *device = field;
    switch (key->kind) {
    case SEED: /* as text, because JSON's integers stop short of 2^64 */
        return json_sprintf("%llu", (unsigned long long)*(const uint64_t *)field);
    case COUNT:
        return *(const int64_t *)field ? json_integer(*(const int64_t *)field) : json_null();
    case INDEX:
    case PKEY:
        return *(const int64_t *)field < 0 ? json_null() : json_integer(*(const int64_t *)field);
    case FLAG:
        return json_boolean(*(const bool *)field);
    case CHOICE:
        return json_string(key->choices[*(const int *)field]);
    case DEVICE:
        return device->kind == DEVICE_ONE_GPU ? json_sprintf("cuda:%d", device->ordinal)
                                              : json_string(devices[device->kind]);
    case SIZE:
        return size->given
                   ? json_pack("{sf}", size->size.is_share ? "share" : "bytes", size->size.value)
                   : json_null();
    case SECONDS:
        return json_real(*(const double *)field);
    case NAMES:
        return ((const name_list *)field)->given ? describe_collection(NAMES, field) : json_null();
    case FANOUT:
        return fanout_describe(field);
    case OPEN_SECTION:
        return describe_collection(key->kind, field);
    case RATIO:
        return *(const double *)field < 0 ? json_null() : json_real(*(const double *)field);
    default:
        return json_text(((const placed_text *)field)->text);
    }
}

json_t *describe_settings(const job_settings *settings)
{
    json_t *all = json_object();
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        json_put(&all, keys[i].name,
                 describe_value(&keys[i], (const char *)settings + keys[i].offset));
    return all;
}

bool is_given(const job_settings *settings, const char *key)
{
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (same_text(keys[i].name, key))
            return bitset_has(&settings->given, i);
    return false;
}

json_t *describe_section(const job_settings *settings, const char *section, bool only_given)
{
    json_t *all = json_object();
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (key_within(keys[i].name, section) && (!only_given || bitset_has(&settings->given, i)))
            json_put(&all, key_within(keys[i].name, section),
                     describe_value(&keys[i], (const char *)settings + keys[i].offset));
    return all;
}

perch_status check_keys_apply(const job_settings *settings, perch_error *err)
{
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (keys[i].needs && bitset_has(&settings->given, i) && !is_given(settings, keys[i].needs))
            return fail(err, PERCH_EINVAL, "%s is set, but has no meaning without %s", keys[i].name,
                        keys[i].needs);
    return PERCH_OK;
}

const char *first_contradiction(const job_settings *job, const job_settings *other,
                                const char *section)
{
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (!bitset_has(&job->given, i) || !key_within(keys[i].name, section))
            continue;
        json_t *one = describe_value(&keys[i], (const char *)job + keys[i].offset);
        json_t *another = describe_value(&keys[i], (const char *)other + keys[i].offset);
        const bool same = json_equal(one, another);
        json_decref(one);
        json_decref(another);
        if (!same)
            return keys[i].name;
    }
    return NULL;
}
