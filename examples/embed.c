/* Embedding perch: wrap your own arrays, take batches from a loader, and serve one request.
 *
 *     cc embed.c -o embed $(pkg-config --cflags --libs perch)
 */
#include <perch/perch.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { NODES = 6, EDGES = 6, WIDTH = 2 };

static perch_error err;

static void check(perch_status status)
{
    if (status != PERCH_OK) {
        fprintf(stderr, "%s\n", err.message);
        exit(1);
    }
}

/* A ring. For a dataset on disk, set the job's `dataset` and give perch_open NULL instead. */
static perch_dataset *wrap_ring(void)
{
    static const int64_t ends[2][EDGES] = {{0, 1, 2, 3, 4, 5}, {1, 2, 3, 4, 5, 0}};
    static const float features[NODES][WIDTH] = {{0, 0},  {1, 10}, {2, 20},
                                                 {3, 30}, {4, 40}, {5, 50}};
    const perch_array edge_index = {ends, PERCH_I64, 2, {2, EDGES}};
    const perch_array x = {features, PERCH_F32, 2, {NODES, WIDTH}};
    perch_dataset *dataset;
    check(perch_dataset_create(&dataset, &err));
    check(perch_dataset_add_nodes(dataset, NULL, NODES, &err));
    check(perch_dataset_add_edges(dataset, NULL, &edge_index, true, &err));
    check(perch_dataset_add_table(dataset, NULL, "x", &x, &err));
    return dataset;
}

static void run_epoch(perch_runtime *runtime)
{
    const perch_loader_options one_epoch = {.size = sizeof one_epoch, .epochs = 1};
    perch_loader *loader;
    check(perch_loader_open(runtime, &one_epoch, &loader, &err));
    for (;;) {
        perch_batch *batch;
        check(perch_loader_next(loader, &batch, &err));
        if (!batch)
            break;
        const perch_array *x = perch_batch_array(batch, NULL, "x");
        const perch_array *edge_index = perch_batch_array(batch, NULL, "edge_index");
        printf("batch %" PRId64 ": %" PRId64 " rows, %" PRId64 " edges\n",
               perch_batch_key(batch).batch, x->shape[0], edge_index->shape[1]);
        perch_batch_release(batch, NULL); /* your training step goes before this */
    }
    perch_loader_close(loader);
}

/* These calls need no loader, and may be called from any number of threads. */
static void serve(perch_runtime *runtime, int64_t node)
{
    const int32_t every_neighbour[] = {-1};
    const perch_sample_request request = {.size = sizeof request,
                                          .roots = &node,
                                          .root_count = 1,
                                          .fanout = every_neighbour,
                                          .hops = 1,
                                          .omit_tables = true};
    perch_batch *batch;
    check(perch_sample(runtime, &request, &batch, &err));

    const perch_array *nodes = perch_batch_array(batch, NULL, "n_id");
    const int64_t after_the_root[] = {1, nodes->shape[0]};
    const perch_segments neighbours = {sizeof neighbours, nodes->data, after_the_root, 1,
                                       PERCH_MEAN};
    float mean[WIDTH];
    check(perch_aggregate(runtime, "x", &neighbours, mean, WIDTH, &err));
    printf("the neighbours of node %" PRId64 " average %g, %g\n", node, mean[0], mean[1]);
    perch_batch_release(batch, NULL);
}

int main(void)
{
    perch_job *job;
    check(perch_job_create(&job, &err));
    check(perch_job_set(job, "device", "cpu", &err)); /* the default prefers a GPU */
    check(perch_job_set(job, "loader", "{roots: all, batch_size: 2, fanout: [2]}", &err));

    perch_dataset *dataset = wrap_ring();
    perch_runtime *runtime;
    check(perch_open(job, dataset, NULL, &runtime, &err));
    perch_dataset_close(dataset);
    perch_job_free(job);

    run_epoch(runtime);
    serve(runtime, 3);
    perch_close(runtime);
    return 0;
}
