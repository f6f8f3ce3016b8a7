/* What ranks ask of one another. A request is a header, and then `count` items. Ranks run the same
 * version on little-endian processors, so numbers go as they are. */
#ifndef PERCH_RUNTIME_CLUSTER_WIRE_H
#define PERCH_RUNTIME_CLUSTER_WIRE_H

#include <stdint.h>

typedef enum request_kind {
    /* Of a divided array, by its key, straight from the slices. The items are entry_runs, and the
     * reply is what they name, end to end. */
    REQUEST_READ = 1,

    /* Of a table, by its source, from wherever the store has it. The items are ids. */
    REQUEST_ROWS,

    /* From an edge type's lists. The items are nodes as the batch names them, followed for a job
     * with times by a disjoint_root for each. The reply is how many edges each gave, as u32; their
     * sources; and their ids if the job has them. Those are each u32 if all such fit, else i64. */
    REQUEST_DRAW,

    /* The subject is a channel of the mailbox, and the one item a offer_header. The first says that
     * another offer is ready, and the second asks for `count` of an offer's rows. */
    REQUEST_NOTICE,
    REQUEST_OFFERED,
} request_kind;

typedef struct request_header {
    uint16_t kind;
    uint16_t subject;
    int32_t count;
    uint64_t stream; /* these two are a draw's */
    int64_t fanout;
} request_header;

/* `count` entries of a node's list after the first `skip`; or, of a table, the one row. */
typedef struct entry_run {
    int64_t id;
    int64_t skip;
    int64_t count;
} entry_run;

typedef struct offer_header {
    int64_t sender;
    uint64_t offer; /* its number among those between the two ranks on the channel */
    int64_t first;
    int64_t rows; /* these two are the size that the asker takes the whole offer to have */
    int64_t width;
} offer_header;

enum {
    MOST_RUNS = 2048,
    MOST_REQUESTED_ROWS = 8192,
    LARGEST_READ = 4 << 20, /* of either kind, unless it is of a single item */
    MOST_DRAWN = 1 << 28,
    MOST_DRAWN_WITH_REPLACEMENT = 1 << 24, /* which the lists' lengths do not bound */
};

#endif
