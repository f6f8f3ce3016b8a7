/* Which rows a plan's rules, which may overlap, put in which memories.
 *
 * A replica is one copy of some rows: in a single memory, or sharded over several. All the rules
 * that make the same kind of copy share a replica, so a row is never stored twice in one. A row
 * class is all of a source's items that exactly the same rules mention, and that therefore fare
 * alike. */
#ifndef PERCH_PLACEMENT_COVERAGE_H
#define PERCH_PLACEMENT_COVERAGE_H

#include "placement/plan.h"

typedef struct rule_mask {
    uint64_t words[MAX_RULES / 64];
} rule_mask;

typedef struct replica {
    const size_t *memories;
    size_t memory_count;
    rule_mask rules;
    rule_mask shadows; /* rules that already put a whole copy within some of these memories */
} replica;

typedef struct row_class {
    size_t source;
    rule_mask rules;
    int64_t items;
    uint64_t bytes;
    double reads; /* per batch */
} row_class;

typedef struct coverage {
    arena pool;
    const plan *subject;
    const rule **rules; /* in the order given */
    replica *replicas;
    size_t replica_count;
    row_class *classes;
    size_t class_count;
} coverage;

/* Without `reads`, row classes are given none, and no hotness is estimated. Call coverage_free
 * whatever the result. */
perch_status coverage_find(coverage *out, const plan *subject, const demand_source *reads,
                           perch_error *err);
void coverage_free(coverage *covered);

/* The first rule that puts the row class in the replica, or -1 if it is not there. */
int replica_rule_for(const replica *copy, const row_class *group);

/* What a replica has of one source. */
typedef struct held_rows {
    int64_t items;
    uint64_t bytes;
} held_rows;

held_rows coverage_held(const coverage *covered, const replica *copy, size_t source);

/* Sets the bit of each item that coverage_held counts, in a cleared bitset. */
void coverage_members(const coverage *covered, const replica *copy, size_t source,
                      uint64_t *members);

#endif
