#include "dataset/partition/methods/subprocess.h"

#include "base/checked.h"
#include "base/file.h"
#include "base/number.h"
#include "base/observer.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { NANOSECONDS_PER_LOOK = 5000000 };

/* Shared with the child. Its exit status will not do: a caller that ignores SIGCHLD loses that. */
typedef struct outcome {
    bool finished;
    perch_error error;
    char answer[];
} outcome;

/* Resident memory that is no file's; 0 where /proc does not say. */
static uint64_t private_bytes(pid_t process)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/status", (int)process);
    return file_number_after(path, "RssAnon:", 10) * KIB;
}

/* None of the caller's handlers may run in the child, and none of its output come from there. */
static void withdraw(pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(EXIT_FAILURE);
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    for (int number = 1; number < NSIG; number++)
        signal(number, number == SIGINT ? SIG_IGN : SIG_DFL); /* Ctrl-C is the parent's to heed */
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static perch_status start_child(const subprocess *task, outcome *shared, pid_t *child,
                                perch_error *err)
{
    const pid_t parent = getpid();
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    *child = fork();
    if (*child == 0) {
        withdraw(parent);
        shared->error.status = task->run(task->context, shared->answer, &shared->error);
        shared->finished = true;
        _exit(EXIT_SUCCESS);
    }
    const int cause = errno;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (*child > 0)
        return PERCH_OK;
    return fail(err, PERCH_ENOMEM, "cannot start a process for %s: %s", task->name,
                strerror(cause));
}

static perch_status watch(const subprocess *task, pid_t child, uint64_t inherited, int *ending,
                          perch_error *err)
{
    perch_status status = PERCH_OK;
    while (status == PERCH_OK) {
        if (waitpid(child, ending, WNOHANG) != 0)
            return PERCH_OK;
        nanosleep(&(struct timespec){.tv_nsec = NANOSECONDS_PER_LOOK}, NULL);
        if (size_sub(private_bytes(child), inherited) > task->memory)
            status = fail(err, PERCH_EBUDGET, "%s outgrew the %s that the budget left it",
                          task->name, bytes_text(task->memory).text);
        else
            status = check_cancelled(task->observer, err);
    }
    kill(child, SIGKILL);
    while (waitpid(child, ending, 0) < 0 && errno == EINTR)
        continue;
    return status;
}

static perch_status run_sharing(const subprocess *task, outcome *shared, perch_error *err)
{
    const uint64_t inherited = private_bytes(getpid());
    pid_t child;
    int ending = 0;
    TRY(start_child(task, shared, &child, err));
    TRY(watch(task, child, inherited, &ending, err));
    if (shared->finished)
        return shared->error.status == PERCH_OK ? PERCH_OK : error_forward(err, &shared->error);
    if (!WIFSIGNALED(ending))
        return fail(err, PERCH_EIO, "%s ended without an answer", task->name);
    if (WTERMSIG(ending) == SIGKILL)
        return fail(err, PERCH_ENOMEM, "%s was killed, probably for want of memory", task->name);
    return fail(err, PERCH_EIO, "%s ended with signal %d (%s)", task->name, WTERMSIG(ending),
                strsignal(WTERMSIG(ending)));
}

perch_status run_subprocess(const subprocess *task, void *answer, perch_error *err)
{
    const size_t bytes = sizeof(outcome) + task->answer_bytes;
    outcome *shared = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return fail_memory(err, task->name);
    const perch_status status = run_sharing(task, shared, err);
    if (status == PERCH_OK)
        memcpy(answer, shared->answer, task->answer_bytes);
    munmap(shared, bytes);
    return status;
}
