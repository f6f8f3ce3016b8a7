#include "base/workers.h"

#include "base/plain_locale.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

typedef struct worker {
    workers *pool;
    pthread_t thread;
} worker;

struct workers {
    pthread_mutex_t lock;
    pthread_cond_t work_arrived;
    pthread_cond_t work_done;
    task_function run;
    void *context;
    size_t task_count;
    size_t next_task;
    size_t running;
    size_t failed_task; /* SIZE_MAX: none */
    perch_error failure;
    bool stopping;
    size_t count;
    worker members[];
};

/* Called and returns with the lock held. */
static void run_next_task(workers *pool, size_t index)
{
    const size_t task = pool->next_task++;
    pool->running++;
    pthread_mutex_unlock(&pool->lock);
    perch_error err;
    const perch_status status = pool->run(pool->context, task, index, &err);
    pthread_mutex_lock(&pool->lock);
    if (status != PERCH_OK && task < pool->failed_task) {
        pool->failed_task = task;
        pool->failure = err;
        pool->next_task = pool->task_count;
    }
    if (--pool->running == 0 && pool->next_task == pool->task_count)
        pthread_cond_signal(&pool->work_done);
}

static void *work(void *argument)
{
    USE_PLAIN_LOCALE();
    const worker *self = argument;
    workers *pool = self->pool;
    pthread_mutex_lock(&pool->lock);
    while (!pool->stopping)
        if (pool->next_task < pool->task_count)
            run_next_task(pool, (size_t)(self - pool->members));
        else
            pthread_cond_wait(&pool->work_arrived, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

size_t cpus_allowed(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (size_t)CPU_COUNT(&allowed) : 1;
}

cpu_set_t cpus_share(const cpu_set_t *cpus, size_t index, size_t count)
{
    const size_t total = (size_t)CPU_COUNT(cpus);
    const size_t first = count > total && total ? index % total : index * total / count;
    const size_t end = count > total ? first + 1 : (index + 1) * total / count;
    cpu_set_t share;
    CPU_ZERO(&share);
    for (size_t cpu = 0, seen = 0; cpu < CPU_SETSIZE && seen < end; cpu++)
        if (CPU_ISSET(cpu, cpus) && seen++ >= first)
            CPU_SET(cpu, &share);
    return share;
}

static int spawn(worker *member, const cpu_set_t *allowed_cpus)
{
    pthread_attr_t attributes;
    int code = pthread_attr_init(&attributes);
    if (code != 0)
        return code;
    sigset_t all;
    sigfillset(&all);
    sigdelset(&all, SIGBUS); /* were it blocked, a fault would pass its handler by, and be fatal */
    code = pthread_attr_setaffinity_np(&attributes, sizeof *allowed_cpus, allowed_cpus);
    if (code == 0)
        code = pthread_attr_setsigmask_np(&attributes, &all);
    if (code == 0)
        code = pthread_create(&member->thread, &attributes, work, member);
    pthread_attr_destroy(&attributes);
    return code;
}

perch_status workers_create(size_t count, const cpu_set_t *cpus, workers **out, perch_error *err)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return fail_errno(err, "cannot tell which CPUs this thread may use");
    workers *pool = calloc(1, sizeof *pool + count * sizeof(worker));
    if (!pool)
        return fail_memory(err, "worker threads");
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->work_arrived, NULL);
    pthread_cond_init(&pool->work_done, NULL);
    pool->failed_task = SIZE_MAX;
    for (size_t i = 0; i < count; pool->count = ++i) {
        const cpu_set_t allowed_cpus = cpus ? cpus[i] : cpus_share(&allowed, i, count);
        pool->members[i].pool = pool;
        errno = spawn(&pool->members[i], &allowed_cpus);
        if (errno != 0) {
            error_set_errno(err, errno, "cannot start worker thread %zu of %zu", i + 1, count);
            workers_destroy(pool);
            return PERCH_EIO;
        }
    }
    *out = pool;
    return PERCH_OK;
}

void workers_destroy(workers *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    pthread_cond_broadcast(&pool->work_arrived);
    pthread_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < pool->count; i++)
        pthread_join(pool->members[i].thread, NULL);
    pthread_cond_destroy(&pool->work_done);
    pthread_cond_destroy(&pool->work_arrived);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

size_t workers_count(const workers *pool)
{
    return pool->count;
}

void workers_start(workers *pool, size_t count, task_function run, void *context)
{
    pthread_mutex_lock(&pool->lock);
    pool->run = run;
    pool->context = context;
    pool->task_count = count;
    pool->next_task = 0;
    pool->failed_task = SIZE_MAX;
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_broadcast(&pool->work_arrived);
}

perch_status workers_wait(workers *pool, perch_error *err)
{
    pthread_mutex_lock(&pool->lock);
    while (pool->running || pool->next_task < pool->task_count)
        pthread_cond_wait(&pool->work_done, &pool->lock);
    const perch_status status =
        pool->failed_task == SIZE_MAX ? PERCH_OK : error_forward(err, &pool->failure);
    pthread_mutex_unlock(&pool->lock);
    return status;
}

perch_status workers_run(workers *pool, size_t count, task_function run, void *context,
                         perch_error *err)
{
    workers_start(pool, count, run, context);
    return workers_wait(pool, err);
}
