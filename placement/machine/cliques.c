/* Divides the GPUs into cliques by taking the largest that remains, again and again. */
#include "placement/machine/build.h"

typedef uint64_t gpu_set;

/* The search is exponential on contrived graphs. Real machines need under a thousand steps. */
enum { MAX_STEPS = 50000 };

typedef struct search {
    gpu_set neighbours[MAX_GPUS];
    gpu_set remaining;
    gpu_set best;
    size_t steps;
} search;

static gpu_set only(size_t gpu)
{
    return (gpu_set)1 << gpu;
}

static int size_of(gpu_set set)
{
    return __builtin_popcountll(set);
}

static size_t first_of(gpu_set set)
{
    return __builtin_ctzll(set);
}

static int choices_of(const search *s, size_t gpu)
{
    return size_of(s->neighbours[gpu] & s->remaining);
}

/* Among cliques of one size the first found wins, so GPUs with few neighbours go first: a chain of
 * four then becomes two pairs, rather than its middle and two strays. */
static size_t most_constrained(const search *s, gpu_set candidates)
{
    size_t found = first_of(candidates);
    for (; candidates; candidates &= candidates - 1)
        if (choices_of(s, first_of(candidates)) < choices_of(s, found))
            found = first_of(candidates);
    return found;
}

/* Every candidate is linked to every member. */
static void extend(search *s, gpu_set members, gpu_set candidates)
{
    if (size_of(members) > size_of(s->best))
        s->best = members;
    while (size_of(members | candidates) > size_of(s->best) && s->steps < MAX_STEPS) {
        const size_t gpu = most_constrained(s, candidates);
        s->steps++;
        extend(s, members | only(gpu), candidates & s->neighbours[gpu]);
        candidates &= ~only(gpu);
    }
}

static void find_neighbours(const machine_spec *spec, search *s)
{
    for (size_t b = 0; b < spec->gpu_count; b++) {
        s->remaining |= only(b);
        for (size_t a = 0; a < b; a++)
            if (is_linked(spec->peers[a][b]) ||
                (is_linked(spec->gpus[a].to_fabric) && is_linked(spec->gpus[b].to_fabric))) {
                s->neighbours[a] |= only(b);
                s->neighbours[b] |= only(a);
            }
    }
}

static perch_status add_clique(machine *host, gpu_set members, perch_error *err)
{
    clique *group = &host->cliques[host->clique_count];
    group->gpus = arena_alloc(&host->pool, size_of(members), sizeof *group->gpus);
    if (!group->gpus)
        return fail_memory(err, "a machine's cliques");
    for (; members; members &= members - 1) {
        group->gpus[group->count++] = first_of(members);
        host->gpus[first_of(members)].clique = host->clique_count;
    }
    host->clique_count++;
    return PERCH_OK;
}

perch_status find_cliques(const machine_spec *spec, machine *host, perch_error *err)
{
    search s = {0};
    gpu_set by_first_gpu[MAX_GPUS] = {0};
    bool cut_short = false;
    for (find_neighbours(spec, &s); s.remaining; s.remaining &= ~s.best) {
        s.best = only(most_constrained(&s, s.remaining));
        s.steps = 0;
        extend(&s, 0, s.remaining);
        by_first_gpu[first_of(s.best)] = s.best;
        cut_short |= s.steps == MAX_STEPS;
    }

    host->cliques = arena_alloc(&host->pool, host->gpu_count, sizeof *host->cliques);
    if (!host->cliques)
        return fail_memory(err, "a machine's cliques");
    for (size_t gpu = 0; gpu < host->gpu_count; gpu++)
        if (by_first_gpu[gpu])
            TRY(add_clique(host, by_first_gpu[gpu], err));
    if (cut_short)
        TRY(add_note(host, err, "The GPUs' links are too tangled to rule out larger cliques."));
    return PERCH_OK;
}
