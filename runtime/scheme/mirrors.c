#include "runtime/scheme/mirrors.h"

#include "base/checked.h"
#include "base/names.h"
#include "base/observer.h"
#include "dataset/format/check.h"

enum { SAMPLES = 256, FIRST_SAMPLES = 32, FEWEST_TO_DOUBT = 100 };

/* The shares of an edge type's edges that count as all of them, and as too many for chance. */
#define NEARLY_ALL 0.9
#define HALF 0.5

static bool is_named_reverse(const edge_type *reverse, const edge_type *original)
{
    return starts_with(reverse->name, REVERSE_PREFIX) &&
           same_text(reverse->name + strlen(REVERSE_PREFIX), original->name);
}

static bool runs_along(const edge_type *one, const edge_type *other)
{
    return one->from == other->from && one->to == other->to;
}

static bool runs_against(const edge_type *one, const edge_type *other)
{
    return one->from == other->to && one->to == other->from;
}

int64_t reverse_by_name(const perch_dataset *dataset, size_t relation)
{
    const edge_type *edges = &dataset->edges[relation];
    for (const edge_type *other = dataset->edges; other < dataset->edges + dataset->edge_type_count;
         other++)
        if (runs_against(edges, other) &&
            (is_named_reverse(other, edges) || is_named_reverse(edges, other)))
            return other - dataset->edges;
    return NO_MIRROR;
}

/* A list is in order of edge id, so all of it must be read. */
perch_status lists_join(const edge_type *edges, int64_t source, int64_t destination, bool *found,
                        perch_error *err)
{
    enum { IDS_AT_A_TIME = 4096 };
    const stored_array *sources = &edges->sources;
    const int64_t *bounds = (const int64_t *)edges->offsets.view.data + destination;
    *found = false;
    for (int64_t first = bounds[0]; !*found && first < bounds[1]; first += IDS_AT_A_TIME) {
        union {
            int64_t wide[IDS_AT_A_TIME];
            uint32_t narrow[IDS_AT_A_TIME];
        } chunk;
        const int64_t count = MIN(IDS_AT_A_TIME, bounds[1] - first);
        TRY(read_range(sources, first, count, &chunk, err));
        for (int64_t i = 0; i < count; i++)
            *found |= id_at(sources->view.dtype, &chunk, i) == source;
    }
    return PERCH_OK;
}

/* How many of a sample of one type's edges another type has. */
typedef struct overlap {
    int64_t sampled;
    int64_t shared;
    int64_t along;
    int64_t against;
} overlap;

static double share_of(overlap found)
{
    return (double)found.shared / (double)MAX(found.sampled, 1);
}

static perch_status read_entry(const perch_dataset *dataset, const edge_type *edges, int64_t entry,
                               int64_t ends[2], perch_error *err)
{
    ends[0] = 0;
    ends[1] = list_with_entry(edges->offsets.view.data, dataset->nodes[edges->to].count, entry);
    TRY(read_range(&edges->sources, entry, 1, &ends[0], err));
    return (uint64_t)ends[0] < (uint64_t)dataset->nodes[edges->from].count
               ? PERCH_OK
               : refuse_damaged_lists(edges, false, err);
}

/* Most pairs of types share next to nothing, which the first few edges show. */
static perch_status sample_overlap(const perch_dataset *dataset, const edge_type *edges,
                                   const edge_type *other, overlap *out, perch_error *err)
{
    const bool all = edges->count <= SAMPLES;
    for (*out = (overlap){0}; out->sampled < MIN(edges->count, SAMPLES); out->sampled++) {
        if (!all && out->sampled == FIRST_SAMPLES && share_of(*out) < HALF / 4)
            break;
        const uint64_t entry = all ? (uint64_t)out->sampled : mix(0, (uint64_t)out->sampled);
        int64_t ends[2];
        bool along = false;
        bool against = false;
        TRY(read_entry(dataset, edges, (int64_t)(entry % (uint64_t)edges->count), ends, err));
        if (runs_along(edges, other))
            TRY(lists_join(other, ends[0], ends[1], &along, err));
        if (runs_against(edges, other))
            TRY(lists_join(other, ends[1], ends[0], &against, err));
        out->shared += along || against;
        out->along += along;
        out->against += against;
    }
    return PERCH_OK;
}

/* Two edge types between the same node types. */
typedef struct comparison {
    const edge_type *original;
    const edge_type *other;
    overlap of_original;
    overlap of_other;
} comparison;

static perch_status compare(const perch_dataset *dataset, size_t relation, size_t other,
                            comparison *out, perch_error *err)
{
    *out = (comparison){&dataset->edges[relation], &dataset->edges[other]};
    TRY(sample_overlap(dataset, out->original, out->other, &out->of_original, err));
    return sample_overlap(dataset, out->other, out->original, &out->of_other, err);
}

/* An edge of a mirror all but proves one of its original. One that is mostly other edges, as views
 * are beside purchases, is evidence that a model may fairly use. */
static bool is_mirror(const comparison *pair)
{
    return share_of(pair->of_other) >=
           (share_of(pair->of_original) >= NEARLY_ALL ? HALF : NEARLY_ALL);
}

static double density(const perch_dataset *dataset, const edge_type *edges)
{
    return (double)edges->count / (double)dataset->nodes[edges->from].count /
           (double)dataset->nodes[edges->to].count;
}

static bool is_telling(const perch_dataset *dataset, overlap found, const edge_type *in)
{
    return found.sampled >= FEWEST_TO_DOUBT && found.against > 2 * found.along &&
           share_of(found) >= MAX(HALF, 4 * density(dataset, in));
}

/* Whether a third type accounts for what `other` has of the relation, as `views` does for the
 * purchases in `viewed_by`. */
static perch_status mirrors_another(const scheme *sampling, size_t relation, size_t other,
                                    bool *out, perch_error *err)
{
    const edge_type *edges = sampling->dataset->edges;
    *out = false;
    for (size_t i = 0; !*out && i < sampling->dataset->edge_type_count; i++) {
        if (i == relation || table_owner(sampling->data, i) == other ||
            !runs_against(&edges[i], &edges[other]))
            continue;
        comparison pair;
        TRY(compare(sampling->dataset, i, other, &pair, err));
        if (!is_mirror(&pair))
            continue;
        TRY(compare(sampling->dataset, relation, i, &pair, err));
        *out = MAX(share_of(pair.of_original), share_of(pair.of_other)) >= HALF / 2;
    }
    return PERCH_OK;
}

/* A type that runs the other way and shares half of the edges may be either. That does not matter
 * where each has times of its own to hide it. */
static perch_status refuse_if_doubtful(const scheme *sampling, size_t relation, size_t other,
                                       const comparison *pair, perch_error *err)
{
    bool is_explained = (sampling->relations[relation].has_edge_times &&
                         sampling->relations[other].has_edge_times) ||
                        !(is_telling(sampling->dataset, pair->of_original, pair->other) ||
                          is_telling(sampling->dataset, pair->of_other, pair->original));
    if (!is_explained)
        TRY(mirrors_another(sampling, relation, other, &is_explained, err));
    if (is_explained)
        return PERCH_OK;
    return fail(
        err, PERCH_EINVAL,
        "about %.0f%% of '%s' is '%s' turned round, and it has %.0f%% of those edges. If it "
        "was made from them it would give the links away, so add --set "
        "'loader.mirrors=[%s]'; if it is data of its own, add --set 'loader.mirrors=[]'",
        100 * share_of(pair->of_other), pair->other->name, pair->original->name,
        100 * share_of(pair->of_original), pair->other->name);
}

/* Whether the job names the edge type, or the one that was added as its reverse. */
static bool names(const scheme *sampling, const char *name, size_t relation)
{
    size_t named;
    return name && dataset_edge_type(sampling->dataset, name, &named, NULL) == PERCH_OK &&
           table_owner(sampling->data, named) == relation;
}

static bool is_declared_reverse(const scheme *sampling, size_t relation, size_t other)
{
    return reverse_by_name(sampling->dataset, relation) == (int64_t)other ||
           (relation == sampling->links.relation &&
            names(sampling, sampling->job->reverse_type.text, other));
}

static bool is_listed(const scheme *sampling, size_t relation)
{
    for (size_t i = 0; i < sampling->job->mirrors.count; i++)
        if (names(sampling, sampling->job->mirrors.names[i].text, relation))
            return true;
    return false;
}

static perch_status judge(const scheme *sampling, size_t relation, size_t other,
                          const perch_observer *observer, link_role *out, perch_error *err)
{
    const edge_type *edges = sampling->dataset->edges;
    const bool against = runs_against(&edges[other], &edges[relation]);
    const bool listed = is_listed(sampling, other);
    *out = NOT_LINKS;
    if (!against && !runs_along(&edges[other], &edges[relation]))
        return PERCH_OK;
    if (is_declared_reverse(sampling, relation, other)) {
        *out = against ? AGAINST_LINKS : ALONG_LINKS;
        return PERCH_OK;
    }
    if (sampling->job->mirrors.given && !listed)
        return PERCH_OK;
    comparison pair;
    TRY(compare(sampling->dataset, relation, other, &pair, err));
    if (!listed && !is_mirror(&pair))
        return refuse_if_doubtful(sampling, relation, other, &pair, err);
    *out = against && pair.of_other.against >= pair.of_other.along ? AGAINST_LINKS : ALONG_LINKS;
    if (!listed)
        log_info(observer, "'%s' mirrors '%s', so an edge that is hidden is hidden in both",
                 edges[other].name, edges[relation].name);
    return PERCH_OK;
}

static link_role turned(link_role role)
{
    return role == NOT_LINKS ? role : role == ALONG_LINKS ? AGAINST_LINKS : ALONG_LINKS;
}

perch_status mirror_role(scheme *sampling, size_t relation, size_t other,
                         const perch_observer *observer, link_role *out, perch_error *err)
{
    const size_t owner = table_owner(sampling->data, other);
    known_mirror **known = &sampling->relations[relation].mirrors;
    if (!*known && !(*known = arena_alloc(&sampling->pool, sampling->dataset->edge_type_count,
                                          sizeof **known)))
        return fail_memory(err, "a job's edge types");
    known_mirror *answer = &(*known)[owner];
    if (owner == relation)
        answer->role = ALONG_LINKS;
    else if (!answer->is_known)
        TRY(judge(sampling, relation, owner, observer, &answer->role, err));
    answer->is_known = true;
    *out = owner == other ? answer->role : turned(answer->role);
    return PERCH_OK;
}

static bool has_parallel(const scheme *sampling, size_t relation)
{
    const edge_type *edges = sampling->dataset->edges;
    for (size_t i = 0; i < sampling->dataset->edge_type_count; i++)
        if (table_owner(sampling->data, i) != table_owner(sampling->data, relation) &&
            (runs_along(&edges[i], &edges[relation]) || runs_against(&edges[i], &edges[relation])))
            return true;
    return false;
}

perch_status check_named_mirrors(const scheme *sampling, perch_error *err)
{
    const job_settings *job = sampling->job;
    if (job->mirrors.given && !job->links.text && !job->hold_out.count && !job->time.text)
        return fail(err, PERCH_EINVAL,
                    "loader.mirrors is set, but has no meaning without loader.links, "
                    "loader.hold_out or loader.time");
    for (size_t i = 0; i < job->mirrors.count; i++) {
        const doc_node name = job->mirrors.names[i];
        size_t index;
        TRY_AT(dataset_edge_type(sampling->dataset, name.text, &index, err), err,
               "%s: loader.mirrors", name.place);
        if (!has_parallel(sampling, index))
            return fail(err, PERCH_EINVAL,
                        "%s: loader.mirrors: no other edge type joins the node types of '%s'",
                        name.place, name.text);
    }
    return PERCH_OK;
}
