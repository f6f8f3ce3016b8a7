/* Forked ranks that each expose a table over verbs, and check what they read of the others'. */
#ifndef PERCH_TESTS_VM_READERS_H
#define PERCH_TESTS_VM_READERS_H

#include "tests/support/ranks.h"

#include "base/pages.h"
#include "transport/verbs/state.h"

/* Long enough for an emulated machine on a busy host. */
#define PATIENT_SECONDS 60.0

enum { LARGEST_TABLE = 16 << 20, UNTOUCHED = 0xEE };

/* A cmocka set-up: makes what the tables hold, once for all the ranks that are forked later. */
int make_contents(void **state);

/* What a rank's table holds. No two ranks' are alike. */
const char *contents_of(int32_t rank);

typedef struct reader {
    communicator ranks;
    arena pool;
    rank_map all;
    verbs *net;
    buffer table;
    region regions[MOST_TEST_RANKS];
} reader;

/* These are collectives. `options` lacks the rank map; NULL has every choice made. */
perch_status reader_connect(reader *self, const perch_group *group, double timeout,
                            const verbs_options *options);
void reader_share(reader *self, const void *data, size_t bytes);
void reader_open(reader *self, const perch_group *group, size_t table_bytes); /* both */
void reader_meet(reader *self);
void reader_close(reader *self); /* once all have finished; reader_free does not wait */

void reader_free(reader *self);

/* A read, with its own places and an RDMA buffer that is UNTOUCHED and a little too large. */
typedef struct errand {
    row_read read;
    int64_t *places;
    buffer room;
} errand;

/* The places are random, with runs of neighbours and repeats among them. */
void errand_open(errand *job, reader *self, int32_t peer, size_t row_bytes, int64_t count);
perch_status errand_run(errand *job, reader *self);

/* Asserts that the rows are right, and that nothing beside them was written. */
void errand_check(const errand *job);
void errand_close(errand *job);

/* All four. */
void assert_reads(reader *self, int32_t peer, size_t row_bytes, int64_t count);

bool is_untouched(const void *data, size_t bytes);

#endif
