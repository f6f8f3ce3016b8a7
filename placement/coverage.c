#include "placement/coverage.h"

#include "base/bitset.h"
#include "base/checked.h"

#include <string.h>

static bool is_subset(const replica *inner, const replica *outer)
{
    size_t matched = 0;
    for (size_t i = 0; i < outer->memory_count && matched < inner->memory_count; i++)
        matched += outer->memories[i] == inner->memories[matched];
    return matched == inner->memory_count;
}

static perch_status join_replica(coverage *covered, replica wanted, size_t rule_index,
                                 perch_error *err)
{
    size_t at = 0;
    while (at < covered->replica_count &&
           !(covered->replicas[at].memory_count == wanted.memory_count &&
             is_subset(&wanted, &covered->replicas[at])))
        at++;
    if (at == covered->replica_count)
        TRY(ARENA_APPEND(&covered->pool, covered->replicas, covered->replica_count, wanted,
                         "a plan", err));
    bitset_put(covered->replicas[at].rules.words, rule_index, true);
    return PERCH_OK;
}

static perch_status find_replicas(coverage *covered, perch_error *err)
{
    for (size_t i = 0; i < covered->subject->rule_count; i++) {
        const rule *given = covered->rules[i];
        const size_t step = given->verb == SHARD ? given->memory_count : 1;
        for (size_t first = 0; first < given->memory_count; first += step)
            TRY(join_replica(covered,
                             (replica){.memories = given->memories + first, .memory_count = step},
                             i, err));
    }
    const replica *end = covered->replicas + covered->replica_count;
    for (replica *outer = covered->replicas; outer < end; outer++)
        for (const replica *inner = covered->replicas; inner < end; inner++)
            if (inner->memory_count < outer->memory_count && is_subset(inner, outer))
                for (size_t word = 0; word < COUNT_OF(outer->shadows.words); word++)
                    outer->shadows.words[word] |= inner->rules.words[word];
    return PERCH_OK;
}

static perch_status add_class(coverage *covered, row_class group, perch_error *err)
{
    return ARENA_APPEND(&covered->pool, covered->classes, covered->class_count, group, "a plan",
                        err);
}

static bool is_whole(ranked_range range)
{
    return range.end - range.begin == ranking_source(range.order)->items;
}

static bool is_partial(ranked_range range)
{
    return range.begin < range.end && !is_whole(range);
}

/* The ranking of all of a source's items that every rule's cuts lie on; NULL if there is none. */
static perch_status common_ranking(const coverage *covered, size_t source, ranking **out,
                                   perch_error *err)
{
    bool cut = false;
    TRY(ranking_natural(&covered->subject->shared->known, source, out, err));
    for (size_t i = 0; i < covered->subject->rule_count; i++) {
        const ranked_range range = covered->rules[i]->rows->ranges[source];
        if (!is_partial(range))
            continue;
        if ((cut && range.order != *out) ||
            range.order->count != ranking_source(range.order)->items) {
            *out = NULL;
            break;
        }
        *out = range.order;
        cut = true;
    }
    return PERCH_OK;
}

/* The classes are the ranges between cuts, so running totals give them with no visit to an item. */
static perch_status classify_by_cuts(coverage *covered, ranking *order, bool with_reads,
                                     perch_error *err)
{
    for (ranked_range between = {order, 0, 0}; between.begin < order->count;
         between.begin = between.end) {
        row_class group = {.source = order->source};
        between.end = order->count;
        for (size_t i = 0; i < covered->subject->rule_count; i++) {
            const ranked_range range = covered->rules[i]->rows->ranges[order->source];
            const bool inside = range.begin <= between.begin && between.begin < range.end;
            bitset_put(group.rules.words, i, inside || is_whole(range));
            if (is_partial(range) && range.end > between.begin)
                between.end = MIN(between.end, inside ? range.end : range.begin);
        }
        group.items = between.end - between.begin;
        group.bytes = range_bytes(between);
        if (with_reads)
            TRY(range_reads(between, &group.reads, err));
        TRY(add_class(covered, group, err));
    }
    return PERCH_OK;
}

/* Moves the rule's items out of their row classes, into new ones that have the rule too. */
static perch_status refine(coverage *covered, size_t source, size_t rule_index, uint32_t *class_of,
                           perch_error *err)
{
    const ranked_range range = covered->rules[rule_index]->rows->ranges[source];
    uint32_t *moved_to = arena_alloc(&covered->pool, covered->class_count, sizeof *moved_to);
    if (!moved_to)
        return fail_memory(err, "a plan");
    for (int64_t rank = range.begin; rank < range.end; rank++) {
        uint32_t *current = &class_of[ranking_item(range.order, rank)];
        if (!moved_to[*current]) {
            row_class group = covered->classes[*current];
            bitset_put(group.rules.words, rule_index, true);
            moved_to[*current] = (uint32_t)covered->class_count;
            TRY(add_class(covered, group, err));
        }
        *current = moved_to[*current];
    }
    return PERCH_OK;
}

static perch_status classify_by_items(coverage *covered, size_t source, const demand_source *reads,
                                      perch_error *err)
{
    buffer scratch CLEANUP(buffer_free) = {.budget = covered->subject->shared->known.budget};
    const row_source *items = &covered->subject->shared->work->sources[source];
    demand asked = {0};
    if (reads)
        TRY(reads->get(reads->context, source, true, &asked, err));
    TRY(buffer_reserve(&scratch,
                       (uint64_t)(items->ids ? items->rows : items->items) * sizeof(uint32_t),
                       "checking a plan", err));
    uint32_t *class_of = scratch.data;
    const size_t first = covered->class_count;
    for (int64_t i = 0; i < items->items; i++)
        class_of[item_id(items, i)] = (uint32_t)first;
    TRY(add_class(covered, (row_class){.source = source}, err));
    for (size_t i = 0; i < covered->subject->rule_count; i++)
        TRY(refine(covered, source, i, class_of, err));

    for (int64_t i = 0; i < items->items; i++) {
        const int64_t item = item_id(items, i);
        row_class *group = &covered->classes[class_of[item]];
        group->items++;
        group->bytes += item_bytes(items, item);
        group->reads += reads ? asked.item_reads[item] : 0;
    }
    size_t kept = first;
    for (size_t i = first; i < covered->class_count; i++)
        if (covered->classes[i].items)
            covered->classes[kept++] = covered->classes[i];
    covered->class_count = kept;
    return PERCH_OK;
}

static perch_status classify(coverage *covered, size_t source, const demand_source *reads,
                             perch_error *err)
{
    const planner *shared = covered->subject->shared;
    ranking *order;
    TRY(common_ranking(covered, source, &order, err));
    /* Rankings keep running totals of the expected reads alone. */
    if (order && (!reads || reads == &shared->work->expected))
        return classify_by_cuts(covered, order, reads != NULL, err);
    return classify_by_items(covered, source, reads, err);
}

perch_status coverage_find(coverage *out, const plan *subject, const demand_source *reads,
                           perch_error *err)
{
    *out = (coverage){.subject = subject};
    out->rules = arena_alloc(&out->pool, subject->rule_count, sizeof(const rule *));
    if (!out->rules)
        return fail_memory(err, "a plan");
    const rule *given = subject->last_rule;
    for (size_t i = subject->rule_count; i-- > 0; given = given->previous)
        out->rules[i] = given;
    TRY(find_replicas(out, err));
    for (size_t source = 0; source < subject->shared->work->source_count; source++)
        TRY(classify(out, source, reads, err));
    return PERCH_OK;
}

void coverage_free(coverage *covered)
{
    arena_free(&covered->pool);
}

static int first_shared(const rule_mask *a, const rule_mask *b)
{
    for (size_t word = 0; word < COUNT_OF(a->words); word++)
        if (a->words[word] & b->words[word])
            return (int)(64 * word) + __builtin_ctzll(a->words[word] & b->words[word]);
    return -1;
}

int replica_rule_for(const replica *copy, const row_class *group)
{
    return first_shared(&copy->shadows, &group->rules) >= 0
               ? -1
               : first_shared(&copy->rules, &group->rules);
}

held_rows coverage_held(const coverage *covered, const replica *copy, size_t source)
{
    held_rows held = {0};
    for (size_t i = 0; i < covered->class_count; i++) {
        const row_class *group = &covered->classes[i];
        if (group->source == source && replica_rule_for(copy, group) >= 0) {
            held.items += group->items;
            held.bytes += group->bytes;
        }
    }
    return held;
}

static void mark_rules(const coverage *covered, const rule_mask *rules, size_t source, bool present,
                       uint64_t *members)
{
    for (size_t i = 0; i < covered->subject->rule_count; i++) {
        const ranked_range range = covered->rules[i]->rows->ranges[source];
        for (int64_t rank = range.begin; bitset_has(rules->words, i) && rank < range.end; rank++)
            bitset_put(members, (size_t)ranking_item(range.order, rank), present);
    }
}

void coverage_members(const coverage *covered, const replica *copy, size_t source,
                      uint64_t *members)
{
    mark_rules(covered, &copy->rules, source, true, members);
    mark_rules(covered, &copy->shadows, source, false, members);
}
