/* The NVLink and XGMI links in hwloc's XML: square matrices of MB/s between GPUs, NVSwitches and
 * CPU packages. */
#include "placement/machine/readers/hwloc.h"

#include "placement/machine/notation.h"

enum { MAX_MEMBERS = 256 };

/* What a row of the matrix stands for: a GPU's index, or one of these. */
enum { MEMBER_SWITCH = -1, MEMBER_CPU = -2, MEMBER_OTHER = -3 };

/* Walks the words in all the children of one name, over which hwloc spreads a long list. */
typedef struct word_list {
    const char *name;
    const xml_element *next;
    const char *rest;
} word_list;

static bool next_word(word_list *list, short_text *word)
{
    static const char blanks[] = " \t\r\n";
    for (list->rest += strspn(list->rest, blanks); !*list->rest; list->next = list->next->next) {
        if (!list->next)
            return false;
        if (xml_is(list->next, list->name))
            list->rest = list->next->text + strspn(list->next->text, blanks);
    }
    const size_t length = strcspn(list->rest, blanks);
    snprintf(word->text, sizeof word->text, "%.*s", (int)length, list->rest);
    list->rest += length;
    return true;
}

/* `word` is an object's gp_index, after "TYPE:" in a matrix of mixed types. */
static const xml_element *find_object(const xml_element *root, const char *word)
{
    const char *colon = strchr(word, ':');
    for (const xml_element *at = root; at; at = xml_following(at, root))
        if (xml_is(at, "object") && same_text(xml_value(at, "gp_index"), colon ? colon + 1 : word))
            return at;
    return NULL;
}

static int member_of(const machine_spec *spec, const xml_element *object)
{
    if (is_object(object, "Package") || is_object(object, "NUMANode"))
        return MEMBER_CPU;
    const xml_element *device = is_object(object, "OSDev") ? object->parent : object;
    short_text address;
    if (!is_object(device, "PCIDev") || !pci_address(xml_value(device, "pci_busid"), &address))
        return MEMBER_OTHER;
    const int gpu = spec_find_gpu(spec, address.text);
    if (gpu != NONE)
        return gpu;
    return device == object ? MEMBER_SWITCH : MEMBER_OTHER;
}

static void add_entry(machine_spec *spec, int gpu, int member, double bandwidth, bool xgmi)
{
    if (gpu < 0 || member == gpu || member == MEMBER_OTHER || bandwidth == 0)
        return;
    if (member >= 0) {
        *spec_peers(spec, gpu, member) = (bond){.xgmi = xgmi, .bandwidth = stated(bandwidth)};
        return;
    }
    spec_gpu *from = &spec->gpus[gpu];
    bond *total = member == MEMBER_SWITCH ? &from->to_fabric : &from->to_node;
    *total = (bond){.xgmi = xgmi, .bandwidth = stated(total->bandwidth.value + bandwidth)};
}

static perch_status read_members(const machine_spec *spec, const xml_element *matrix,
                                 int members[MAX_MEMBERS], size_t *count, perch_error *err)
{
    word_list words = {"indexes", matrix->first_child, ""};
    short_text word;
    for (*count = 0; next_word(&words, &word); ++*count) {
        if (*count == MAX_MEMBERS)
            return fail(err, PERCH_EFORMAT, "the matrix has more than %d rows", MAX_MEMBERS);
        const xml_element *object = find_object(matrix->parent, word.text);
        if (!object)
            return fail(err, PERCH_EFORMAT, "the matrix names '%s', which is no object", word.text);
        members[*count] = member_of(spec, object);
    }
    return PERCH_OK;
}

static perch_status read_matrix(machine_spec *spec, const xml_element *matrix, bool xgmi,
                                perch_error *err)
{
    int members[MAX_MEMBERS];
    size_t count;
    TRY(read_members(spec, matrix, members, &count, err));
    word_list words = {"u64values", matrix->first_child, ""};
    for (size_t row = 0; row < count; row++)
        for (size_t column = 0; column < count; column++) {
            short_text word;
            uint64_t megabytes;
            if (!next_word(&words, &word) || !parse_unsigned(word.text, &megabytes) ||
                megabytes > UINT32_MAX)
                return fail(err, PERCH_EFORMAT, "the matrix must hold %zu by %zu bandwidths", count,
                            count);
            add_entry(spec, members[row], members[column], (double)megabytes * 1e6, xgmi);
        }
    spec->peers_stated = true;
    return PERCH_OK;
}

static const xml_element *find_matrix(const xml_element *root, const char *name)
{
    for (const xml_element *at = root->first_child; at; at = at->next)
        if (starts_with(at->name, "distances2") && same_text(xml_value(at, "name"), name))
            return at;
    return NULL;
}

perch_status read_hwloc_links(machine_spec *spec, const xml_element *root, perch_error *err)
{
    const xml_element *nvlink = find_matrix(root, "NVLinkBandwidth");
    const xml_element *xgmi = find_matrix(root, "XGMIBandwidth");
    if (nvlink)
        TRY_IN(nvlink, read_matrix(spec, nvlink, false, err), err);
    if (xgmi)
        TRY_IN(xgmi, read_matrix(spec, xgmi, true, err), err);
    return PERCH_OK;
}
