/* A runtime is a job made real: its policy has run and its rows are in place.
 *
 * The direct calls here each do one of the steps that a loader does. They run on the calling
 * thread, any number of threads may share a runtime, and none keeps a pointer to its arguments. In
 * a child forked after the runtime was opened, those that read its rows fail at once with
 * PERCH_EFORKED. Those that work in host memory take a row that only GPUs hold from the dataset
 * itself. */
#ifndef PERCH_RUNTIME_H
#define PERCH_RUNTIME_H

#include <perch/batch.h>
#include <perch/dataset.h>
#include <perch/job.h>

typedef struct perch_runtime perch_runtime;

/* Plans the job for this machine and fills its stores. `dataset` is NULL to open the job's own.
 * The job is copied and the dataset retained, so the caller may let go of both.
 * PERCH_EPOLICY, PERCH_EBUDGET: the plan was refused, and nothing was allocated for it. */
PERCH_API perch_status perch_open(const perch_job *job, perch_dataset *dataset,
                                  const perch_observer *observer, perch_runtime **out,
                                  perch_error *err);

/* Gives up the handle. Open loaders and held batches stay usable. NULL is allowed. */
PERCH_API void perch_close(perch_runtime *runtime);

/* The runtime's dataset, valid while the runtime is. */
PERCH_API const perch_dataset *perch_runtime_dataset(const perch_runtime *runtime);

/* The index-th device that the job's batches go to, or NULL past the last: the CPU alone, or one or
 * more GPUs by CUDA's ordinals. */
PERCH_API const perch_device *perch_runtime_device_at(const perch_runtime *runtime, size_t index);

/* Reports as JSON the `plan`, the number of `threads`, the `isa`, what the job's `sampling` comes
 * to on this dataset, and the bytes that the calls below have read per table and memory (`traffic`,
 * `share`). Free `*json` with perch_free. */
PERCH_API perch_status perch_runtime_report(const perch_runtime *runtime, char **json,
                                            perch_error *err);

typedef struct perch_sample_request {
    size_t size;           /* sizeof this struct; fields added later default to zero */
    const char *root_type; /* NULL: that of the job's roots, or of its links' sources */
    const int64_t *roots;  /* may repeat */
    int64_t root_count;
    perch_key key;
    const int32_t *fanout;      /* NULL: the job's. -1 takes every neighbour */
    int32_t hops;               /* the length of `fanout` */
    bool omit_tables;           /* deliver the subgraph alone */
    bool fanout_by_type;        /* `fanout` has `hops` numbers for each edge type in turn */
    const perch_device *device; /* one of the runtime's GPUs; NULL: the CPU */
    void *stream;               /* that a GPU batch is handed to */

    /* Makes the roots the sources of links, of the type in the job's `loader.links`. */
    const int64_t *destinations;
    /* One number per root or link, for a job with `loader.time`. NULL: as for the job's own. */
    const perch_array *times;

    /* In place of all roots: batch `key.batch` of this split of the job's roots' or links' type,
     * such as "valid". */
    const char *split;

    /* To evaluate a model: with `link_count` above 0, the batch has that many of the split's links
     * from `first_link`, whatever the job's batch size and shuffle. Each link's negatives are keyed
     * by its position and not by `key.batch`. No edge is excluded, so that a link's ends see just
     * what its negatives' do; a link with a time of its own sees only earlier edges. */
    int64_t first_link;
    int64_t link_count;
    /* With those, and in place of the job's negatives: so many other destinations for each link's
     * source, at the link's time, in the arrays of triplets. They are never strict. */
    int64_t rivals;
} perch_sample_request;

/* Samples one batch, as a loader would for the same roots and key. Release it when done.
 * PERCH_ERANGE: a root is not in the dataset, or the split has no such batch. */
PERCH_API perch_status perch_sample(perch_runtime *runtime, const perch_sample_request *request,
                                    perch_batch **out, perch_error *err);

/* The number of batches in such a split. PERCH_EINVAL: there is no split of that name. */
PERCH_API perch_status perch_split_batch_count(const perch_runtime *runtime, const char *split,
                                               int64_t *count, perch_error *err);

/* The number of its nodes or links. */
PERCH_API perch_status perch_split_size(const perch_runtime *runtime, const char *split,
                                        int64_t *size, perch_error *err);

/* Copies rows ids[0 .. count) of a table to `out`, in that order and in the table's dtype.
 * `table` is "NAME" or "TYPE/NAME", and one of the job's `loader.tables`.
 * PERCH_ERANGE: an id is not in the table; `out` is untouched. */
PERCH_API perch_status perch_gather(perch_runtime *runtime, const char *table, const int64_t *ids,
                                    int64_t count, void *out, size_t out_bytes, perch_error *err);

/* The same on a GPU: `ids` is an int64 vector on one of the runtime's, and `out` is there too. The
 * gather takes its place in `stream`. The call waits for the stream's earlier work, to check the
 * ids, but not for the rows. */
PERCH_API perch_status perch_gather_on_gpu(perch_runtime *runtime, const char *table,
                                           const perch_array *ids, void *out, size_t out_bytes,
                                           void *stream, perch_error *err);

typedef enum perch_reduce {
    PERCH_SUM = 0,
    PERCH_MEAN = 1, /* of an empty segment: zero */

    /* These are for <perch/graph.h> only. */
    PERCH_MAX = 2,        /* of each column. In a tie, the gradient goes to the lowest id */
    PERCH_WEIGHTED = 3,   /* the sum by the graph's weights, which are constants */
    PERCH_NORMALISED = 4, /* GCN's: an edge weighs 1 / sqrt(its two ends' in-degrees multiplied) */
    PERCH_ATTENTION = 5,
} perch_reduce;

/* Segment s is the rows ids[offsets[s] .. offsets[s + 1]), which are summed in that order. */
typedef struct perch_segments {
    size_t size; /* sizeof this struct */
    const int64_t *ids;
    const int64_t *offsets; /* count + 1 of them; NULL makes each id a segment of its own */
    int64_t count;
    perch_reduce reduce;
} perch_segments;

/* Reduces each segment of a stored table's rows, of any dtype, to one row of floats, without
 * copying the rows first. Segment s's result starts at out[s * out_stride]. PERCH_ERANGE: an id is
 * not in the table; `out` is untouched. */
PERCH_API perch_status perch_aggregate(perch_runtime *runtime, const char *table,
                                       const perch_segments *segments, float *out,
                                       int64_t out_stride, perch_error *err);

/* The same over the caller's own rows, such as a hidden layer's. */
PERCH_API perch_status perch_aggregate_forward(perch_runtime *runtime, const perch_array *rows,
                                               const perch_segments *segments, float *out,
                                               int64_t out_stride, perch_error *err);

/* The gradient of perch_aggregate_forward. `out_gradient` is f32 [segments->count, width]; each of
 * its rows is added to those of `row_gradient`, a dense [row_count, width], that its segment names.
 */
PERCH_API perch_status perch_aggregate_backward(perch_runtime *runtime,
                                                const perch_array *out_gradient,
                                                const perch_segments *segments, float *row_gradient,
                                                int64_t row_count, perch_error *err);

#endif
