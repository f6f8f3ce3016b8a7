/* After fork(), each call works or fails at once. The parent's other threads are kept busy inside
 * perch, so that children are born with its locks held. A child that hangs dies of its alarm. */
#include "tests/api/tour.h"

#include "base/file.h"
#include "base/workers.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 200, CHILDREN = 40 };

static struct {
    perch_job *job;
    perch_dataset *dataset;
    perch_runtime *runtime;
    perch_loader *loader;
    perch_batch *batches[2]; /* the loader's, and a sampled one */
    uint64_t digest;         /* of the first */
    perch_graph *graph;
    perch_tape *tape;
    uint64_t tour;
} parent;

static float x[TOUR_NODES * TOUR_WIDTH];
static float out[TOUR_NODES * TOUR_WIDTH];
static const perch_aggregation largest = {sizeof largest, .reduce = PERCH_MAX,
                                          .rows = {x, PERCH_F32, 2, {TOUR_NODES, TOUR_WIDTH}}};
static atomic_bool stopping;

static int open_everything(void **state)
{
    const int status = enter_scratch_folder(state);
    parent.job = tour_job("graph", 1, true);
    assert_ok(perch_job_open_dataset(parent.job, &parent.dataset, ERR));
    assert_ok(perch_open(parent.job, parent.dataset, NULL, &parent.runtime, ERR));
    assert_ok(perch_loader_open(parent.runtime, NULL, &parent.loader, ERR));
    assert_ok(perch_loader_next(parent.loader, &parent.batches[0], ERR));
    parent.digest = digest_of(parent.batches[0]);
    parent.batches[1] = sample_roots(parent.runtime, ID_VECTOR(3), (perch_key){0});
    assert_ok(perch_graph_open(parent.runtime, NULL, &parent.graph, ERR));
    assert_ok(perch_graph_forward(parent.graph, &largest, out, &parent.tape, ERR));
    assert_ok(take_tour(parent.runtime, 0, &parent.tour, ERR));
    return status;
}

static void close_handles(void)
{
    perch_tape_free(parent.tape);
    perch_graph_close(parent.graph);
    perch_batch_release(parent.batches[0], NULL);
    perch_batch_release(parent.batches[1], NULL);
    perch_loader_close(parent.loader);
    perch_close(parent.runtime);
    perch_dataset_close(parent.dataset);
    perch_job_free(parent.job);
}

static int close_everything(void **state)
{
    close_handles();
    return leave_scratch_folder(state);
}

static pid_t start_child(void (*body)(void))
{
    const pid_t child = fork();
    if (child == 0) {
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        alarm(PATIENCE_SECONDS);
        body();
        _exit(EXIT_SUCCESS);
    }
    return child;
}

static int ending_of(pid_t child)
{
    int status;
    return waitpid(child, &status, 0) == child ? status : -1;
}

/* Forks children while two threads repeat `chore`, then checks that the parent is unharmed. */
static void fork_amid(task_function chore, void (*body)(void))
{
    workers *busy;
    stopping = false;
    assert_ok(workers_create(2, NULL, &busy, ERR));
    workers_start(busy, 2, chore, NULL);
    int ending = 0;
    for (int i = 0; i < CHILDREN && ending == 0; i++)
        ending = ending_of(start_child(body));
    stopping = true;
    assert_ok(workers_wait(busy, ERR));
    workers_destroy(busy);
    assert_int_equal(ending, 0);

    uint64_t tour;
    assert_ok(take_tour(parent.runtime, 0, &tour, ERR));
    assert_int_equal(tour, parent.tour);
}

static perch_status keep_using(void *context, size_t task, size_t worker, perch_error *err)
{
    (void)context, (void)worker;
    while (!stopping) {
        perch_batch *batch = NULL;
        TRY(task == 0 ? perch_loader_next(parent.loader, &batch, err)
                      : take_tour(parent.runtime, 1, &(uint64_t){0}, err));
        perch_batch_release(batch, NULL);
    }
    return PERCH_OK;
}

#define assert_refused(call) assert_fails(call, PERCH_EFORKED, "fork")

static void be_refused_whatever_needs_a_thread_or_a_lock(void)
{
    perch_runtime *runtime = parent.runtime;
    const perch_sample_request request = {sizeof request, NULL, IDS(1), 1};
    const perch_segments one = {sizeof one, IDS(1), NULL, 1};
    const perch_gradients gradients = {sizeof gradients, .of_out = x, .of_rows = out};
    assert_refused(perch_sample(runtime, &request, &(perch_batch *){NULL}, ERR));
    assert_refused(perch_gather(runtime, "x", IDS(1), 1, out, sizeof out, ERR));
    assert_refused(perch_gather_on_gpu(runtime, "x", &largest.rows, out, sizeof out, NULL, ERR));
    assert_refused(perch_aggregate(runtime, "x", &one, out, TOUR_WIDTH, ERR));
    assert_refused(perch_all_gather(runtime, x, 1, out, ERR));
    assert_refused(perch_all_reduce(runtime, out, 1, PERCH_F32, PERCH_COMBINE_SUM, ERR));
    assert_refused(perch_loader_open(runtime, NULL, &(perch_loader *){NULL}, ERR));
    assert_refused(perch_loader_next(parent.loader, &(perch_batch *){NULL}, ERR));
    assert_refused(perch_loader_report(parent.loader, &(char *){NULL}, ERR));
    assert_refused(perch_graph_open(runtime, NULL, &(perch_graph *){NULL}, ERR));
    assert_refused(perch_graph_of_block(runtime, &(perch_block){sizeof(perch_block)},
                                        &(perch_graph *){NULL}, ERR));
    assert_refused(perch_graph_read(parent.graph, "x", out, sizeof out, ERR));
    assert_refused(perch_graph_forward(parent.graph, &largest, out, NULL, ERR));
    assert_refused(perch_graph_backward(parent.graph, &largest, parent.tape, &gradients, ERR));
}

static void use_the_rest(void)
{
    const perch_segments one = {sizeof one, IDS(1), NULL, 1};
    const perch_array gradient = matrix_of(PERCH_F32, x, 1, TOUR_WIDTH);
    assert_int_equal(digest_of(parent.batches[0]), parent.digest);
    assert_ok(perch_batch_hand_to(parent.batches[1], NULL, ERR));
    assert_ok(perch_aggregate_forward(parent.runtime, &largest.rows, &one, out, TOUR_WIDTH, ERR));
    assert_ok(perch_aggregate_backward(parent.runtime, &gradient, &one, out, TOUR_NODES, ERR));
    assert_ok(perch_split_batch_count(parent.runtime, "train", &(int64_t){0}, ERR));
    assert_ok(perch_runtime_report(parent.runtime, &(char *){NULL}, ERR));
    assert_ok(perch_runtime_get_info(parent.runtime,
                                     &(perch_runtime_info){sizeof(perch_runtime_info)}, ERR));
    assert_ok(perch_graph_report(parent.graph, &(char *){NULL}, ERR));
    assert_ok(perch_dataset_describe(parent.dataset, &(char *){NULL}, ERR));
    perch_abandon(parent.runtime, "a child has no say in this");
}

static void try_everything(void)
{
    be_refused_whatever_needs_a_thread_or_a_lock();
    use_the_rest();
    uint64_t tour;
    assert_ok(tour_once(parent.job, parent.dataset, 0, &tour, ERR));
    assert_int_equal(tour, parent.tour);
    close_handles();
}

TEST(a_child_is_refused_its_parent_s_threads_and_opens_a_runtime_of_its_own)
{
    fork_amid(keep_using, try_everything);
}

static perch_status keep_opening(void *context, size_t task, size_t worker, perch_error *err)
{
    (void)context, (void)task, (void)worker;
    while (!stopping)
        TRY(tour_once(parent.job, NULL, 1, &(uint64_t){0}, err));
    return PERCH_OK;
}

static void open_or_be_told_why_not(void)
{
    uint64_t tour;
    const perch_status status = tour_once(parent.job, NULL, 0, &tour, ERR);
    if (status == PERCH_OK)
        assert_int_equal(tour, parent.tour);
    else
        assert_fails(status, PERCH_EFORKED, "while another thread was opening a job");
}

TEST(a_child_that_is_forked_while_another_thread_opens_a_job_never_hangs)
{
    fork_amid(keep_opening, open_or_be_told_why_not);
}

static perch_status gather_from_nobody(void *context, const void *mine, size_t bytes, void *all,
                                       const perch_patience *patience, perch_error *err)
{
    (void)context, (void)mine, (void)bytes, (void)all, (void)patience;
    return fail(err, PERCH_EPEER, "the parent's group was used");
}

static perch_status reduce_with_nobody(void *context, void *values, size_t count, perch_dtype dtype,
                                       perch_combine how, const perch_patience *patience,
                                       perch_error *err)
{
    (void)dtype, (void)how;
    return gather_from_nobody(context, values, count, values, patience, err);
}

static void open_without_the_group(void)
{
    assert_fails(tour_once(parent.job, NULL, 0, &(uint64_t){0}, ERR), PERCH_EFORKED, "group");
    assert_ok(perch_job_set_group(parent.job, NULL, ERR));
    assert_ok(tour_once(parent.job, NULL, 0, &(uint64_t){0}, ERR));
}

TEST(a_child_cannot_stand_in_for_its_parent_in_a_group)
{
    const perch_group pair = {sizeof pair, NULL, 0, 2, gather_from_nobody, reduce_with_nobody};
    assert_ok(perch_job_set_group(parent.job, &pair, ERR));
    const pid_t child = start_child(open_without_the_group);
    assert_ok(perch_job_set_group(parent.job, NULL, ERR));
    assert_int_equal(ending_of(child), 0);
}

static pid_t rival;

static perch_status write_word(FILE *stream, const void *word, perch_error *err)
{
    return fputs(word, stream) < 0 ? fail_errno(err, "cannot write") : PERCH_OK;
}

static void replace_the_file_too(void)
{
    assert_ok(file_replace("estimate", write_word, "child", ERR));
}

static perch_status fork_while_writing(FILE *stream, const void *word, perch_error *err)
{
    rival = start_child(replace_the_file_too);
    usleep(100000); /* for the child to reach the lock */
    return write_word(stream, word, err);
}

TEST(a_child_does_not_wait_for_a_file_s_lock_that_it_inherited)
{
    assert_ok(file_replace("estimate", fork_while_writing, "parent", ERR));
    assert_int_equal(ending_of(rival), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_child_is_refused_its_parent_s_threads_and_opens_a_runtime_of_its_own),
        cmocka_unit_test(a_child_that_is_forked_while_another_thread_opens_a_job_never_hangs),
        cmocka_unit_test(a_child_cannot_stand_in_for_its_parent_in_a_group),
        cmocka_unit_test(a_child_does_not_wait_for_a_file_s_lock_that_it_inherited),
    };
    return cmocka_run_group_tests(tests, open_everything, close_everything);
}
