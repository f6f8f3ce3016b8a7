/* Where a graph's folds run: on its threads, or on its GPU. */
#include "runtime/fullgraph/graph.h"

#include "base/checked.h"
#include "kernels/cuda/launch.h"

/* A task's size, in values read. A list costs about as much as this many entries. */
enum { TASK_VALUES = 1 << 20, ENTRIES_PER_LIST = 4, NARROWEST = 16 };

perch_status executor_open(perch_graph *graph, perch_error *err)
{
    if (graph->options.device)
        TRY(session_find_device(graph->runtime, *graph->options.device, NULL, &graph->device, err));
    graph->chunk_room = pinned_for(graph->device, -1, graph->budget);
    graph->fold_room = executor_buffer(graph);
    if (!graph->device)
        return PERCH_OK;
    for (size_t turn = 0; turn < COUNT_OF(graph->own_queues); turn++) {
        TRY(queue_open(&graph->own_queues[turn], graph->device, err));
        TRY(event_open(&graph->returned[turn], graph->device, false, err));
    }
    return event_open(&graph->folded, graph->device, false, err);
}

void executor_free_rooms(perch_graph *graph)
{
    pinned_free(&graph->chunk_room);
    buffer_free(&graph->fold_room);
}

void executor_close(perch_graph *graph)
{
    for (size_t turn = 0; turn < COUNT_OF(graph->own_queues); turn++) {
        queue_close(&graph->own_queues[turn]);
        event_close(&graph->returned[turn]);
    }
    event_close(&graph->folded);
    executor_free_rooms(graph);
}

buffer executor_buffer(const perch_graph *graph)
{
    return graph->device ? gpu_buffer(graph->device, true) : (buffer){.budget = graph->budget};
}

/* Lists are read in order, so a GPU loses least by leaving those on the host. They get up to half
 * of its budget, and the rows the rest. */
static perch_status executor_adopt(perch_graph *graph, fold_array *array, perch_error *err)
{
    const char *what = "the graph's lists";
    gpu *device = graph->device;
    array->readable = array->bytes ? array->host.data : NULL;
    if (!device || array->bytes == 0)
        return PERCH_OK;
    if (device->budget.used + buffer_footprint(array->bytes) > device->budget.limit / 2) {
        TRY(pin_buffer(&array->held, device, &array->host, what, "host memory", err));
        array->readable = array->held.on_gpu;
        return PERCH_OK;
    }
    array->on_gpu = executor_buffer(graph);
    TRY(buffer_reserve(&array->on_gpu, array->bytes, what, err));
    array->readable = array->on_gpu.data;
    return gpu_write(device, array->on_gpu.data, array->host.data, array->bytes, err);
}

perch_status executor_adopt_lists(perch_graph *graph, list_set *lists, perch_error *err)
{
    TRY(executor_adopt(graph, &lists->offsets, err));
    TRY(executor_adopt(graph, &lists->targets, err));
    TRY(executor_adopt(graph, &lists->entries, err));
    return executor_adopt(graph, &lists->weights, err);
}

perch_status executor_adopt_info(perch_graph *graph, row_info *info, perch_error *err)
{
    TRY(executor_adopt(graph, &info->keys, err));
    TRY(executor_adopt(graph, &info->inverse_degrees, err));
    return executor_adopt(graph, &info->inverse_roots, err);
}

typedef struct fold_tasks {
    const kernels *compute;
    const fold_job *job;
    int64_t entries_each;
} fold_tasks;

static int64_t work_before(const fold_lists *lists, int64_t list)
{
    return lists->offsets[list] + ENTRIES_PER_LIST * list;
}

static int64_t first_list_of(const fold_tasks *tasks, size_t task)
{
    const fold_lists *lists = &tasks->job->lists;
    int64_t low = 0;
    for (int64_t high = lists->end; low < high;) {
        const int64_t middle = low + (high - low) / 2;
        if (work_before(lists, middle) < (int64_t)task * tasks->entries_each)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static perch_status fold_task(void *context, size_t task, size_t worker, perch_error *err)
{
    (void)worker, (void)err;
    const fold_tasks *tasks = context;
    fold_job range = *tasks->job;
    range.lists.first = first_list_of(tasks, task);
    range.lists.end = first_list_of(tasks, task + 1);
    tasks->compute->fold(&range);
    return PERCH_OK;
}

/* A single task is not worth waking a thread for. */
static perch_status run_tasks(perch_graph *graph, size_t count, task_function run, void *context,
                              perch_error *err)
{
    return count == 1 ? run(context, 0, 0, err)
                      : workers_run(graph->threads, count, run, context, err);
}

perch_status executor_run(perch_graph *graph, fold_job job, const list_set *lists, perch_error *err)
{
    if (lists->count == 0 || job.width == 0)
        return PERCH_OK;
    job.lists = (fold_lists){lists->offsets.readable, lists->targets.readable,
                             lists->entries.readable, 0, lists->count};
    if (graph->device)
        return queue_fold(graph->queue, &job, err);
    fold_tasks tasks = {graph->runtime->data.compute, &job,
                        1 + TASK_VALUES / MAX(job.width, NARROWEST)};
    const size_t count =
        divide_up((uint64_t)work_before(&job.lists, lists->count), (uint64_t)tasks.entries_each);
    return run_tasks(graph, count, fold_task, &tasks, err);
}

perch_status executor_clear(perch_graph *graph, float *values, int64_t count, perch_error *err)
{
    const size_t bytes = (size_t)count * sizeof *values;
    if (count > 0 && graph->device)
        return queue_fill(graph->queue, values, 0, bytes, err);
    if (count > 0)
        memset(values, 0, bytes);
    return PERCH_OK;
}

perch_status executor_begin(perch_graph *graph, gpu_queue queue, perch_error *err)
{
    graph->queue = queue;
    return graph->device ? queue_wait(queue, graph->folded, err) : PERCH_OK;
}

perch_status executor_end(perch_graph *graph, perch_error *err)
{
    return graph->device ? queue_record(graph->queue, graph->folded, err) : PERCH_OK;
}

typedef struct copy_tasks {
    row_window to;
    row_window from;
    bool adds;
    int64_t rows_each;
} copy_tasks;

static perch_status copy_task(void *context, size_t task, size_t worker, perch_error *err)
{
    (void)worker, (void)err;
    const copy_tasks *tasks = context;
    const int64_t first = (int64_t)task * tasks->rows_each;
    const int64_t count = MIN(tasks->rows_each, tasks->to.count - first);
    window_copy(window_rows(tasks->to, first, count), window_rows(tasks->from, first, count),
                tasks->adds);
    return PERCH_OK;
}

perch_status executor_copy(perch_graph *graph, row_window to, row_window from, bool adds,
                           perch_error *err)
{
    if (to.count == 0 || to.width == 0)
        return PERCH_OK;
    copy_tasks tasks = {to, from, adds, 1 + TASK_VALUES / MAX(to.width, NARROWEST)};
    return run_tasks(graph, divide_up((uint64_t)to.count, (uint64_t)tasks.rows_each), copy_task,
                     &tasks, err);
}
