/* A trainer with its own MPI communicators. It splits the world into two halves, which try two
 * learning rates. Each half gives perch its communicator, and sums its gradients on it.
 *
 *     mpicc mpi_trainer.c -o mpi_trainer $(pkg-config --cflags --libs perch-mpi) -lm
 *     perch generate -o graph --classes 8
 *     perch partition graph --parts 2 -o parts
 *     mpirun -n 4 --bind-to none ./mpi_trainer parts 8
 */
#include "model.h"

#include <perch/mpi.h>

#include <stdio.h>

enum { EPOCHS = 5 };
static const double learning_rates[] = {0.5, 0.05};

static perch_error err;

/* The other ranks may be waiting in MPI, where perch cannot tell them. */
static void die(const char *why)
{
    fprintf(stderr, "mpi_trainer: %s\n", why);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    exit(EXIT_FAILURE);
}

static void check(perch_status status)
{
    if (status != PERCH_OK)
        die(err.message);
}

/* Every rank of the group calls this. */
static perch_runtime *open_runtime(const char *path, const perch_group *group)
{
    perch_job *job;
    perch_runtime *runtime;
    check(perch_job_create(&job, &err));
    check(perch_job_set(job, "loader", "{batch_size: 32, fanout: [10]}", &err));
    check(perch_job_read(job, path, &err));
    check(perch_job_set(job, "device", "cpu", &err));
    check(perch_job_set_group(job, group, &err));
    check(perch_open(job, NULL, NULL, &runtime, &err));
    perch_job_free(job);
    return runtime;
}

/* The ranks take the batches in turn, so some may have one fewer. They still take every step. */
static tally train_epoch(perch_runtime *runtime, MPI_Comm half, model *net, int epoch, double rate)
{
    const perch_loader_options options = {
        .size = sizeof options, .start_epoch = epoch, .epochs = 1};
    perch_loader *loader;
    check(perch_loader_open(runtime, &options, &loader, &err));
    const int64_t batches = perch_loader_batches_per_epoch(loader);
    tally total = {0};
    for (int64_t taken = 0; taken < batches; taken += perch_runtime_ranks(runtime)) {
        perch_batch *batch;
        check(perch_loader_next(loader, &batch, &err));
        tally seen = batch ? model_see(net, batch) : (tally){0};
        perch_batch_release(batch, NULL);
        MPI_Allreduce(MPI_IN_PLACE, net->gradient, (int)net->size, MPI_FLOAT, MPI_SUM, half);
        MPI_Allreduce(MPI_IN_PLACE, &seen, sizeof seen / sizeof(double), MPI_DOUBLE, MPI_SUM, half);
        model_step(net, rate, seen.roots);
        tally_add(&total, seen);
    }
    perch_loader_close(loader);
    return total;
}

static void train(const char *path, int64_t classes, MPI_Comm half, double rate)
{
    perch_group group;
    check(perch_mpi_group_create(half, &group, &err));
    perch_runtime *runtime = open_runtime(path, &group);
    model net;
    const char *fault = model_init(&net, perch_runtime_dataset(runtime), classes);
    if (fault)
        die(fault);
    tally last;
    for (int epoch = 0; epoch < EPOCHS; epoch++)
        last = train_epoch(runtime, half, &net, epoch, rate);
    if (group.rank == 0)
        printf("rate %g on %d ranks: loss %.4f, training accuracy %.3f\n", rate, group.ranks,
               last.loss / last.roots, last.right / last.roots);
    model_free(&net);
    perch_close(runtime); /* serves the half's other ranks until they have finished too */
    perch_mpi_group_free(&group);
}

int main(int argc, char **argv)
{
    /* perch has threads, but they never call MPI. */
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &(int){0});
    if (argc != 3)
        die("usage: mpi_trainer JOB CLASSES");
    int rank;
    MPI_Comm half;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
    train(argv[1], strtol(argv[2], NULL, 10), half, learning_rates[rank % 2]);
    MPI_Comm_free(&half);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
