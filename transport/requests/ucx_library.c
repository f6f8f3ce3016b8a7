#include "transport/requests/ucx_library.h"

#include "base/checked.h"
#include "base/fork.h"
#include "base/symbols.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

struct ucx_functions ucx;

static pthread_mutex_t starting = PTHREAD_MUTEX_INITIALIZER;
static bool is_loaded;

/* All of a process's instances share one thread of UCX's, which a child lacks. */
static fork_guard running = {"while UCX was running, and so cannot start it"};

/* UCX reads the first of these as it is loaded, and from nowhere but the environment. Each is set
 * only if the user has not, and only while UCX starts. */
static const struct {
    const char *name;
    const char *value;
} defaults[] = {
    /* Take no signal, patch nothing in libc, and print nothing. */
    {"UCX_ERROR_SIGNALS", ""},
    {"UCX_DEBUG_SIGNO", "0"},
    {"UCX_MEM_EVENTS", "n"},
    {"UCX_VFS_ENABLE", "n"},
    {"UCX_LOG_LEVEL", "fatal"},
    {"UCX_LOG_FILE", "stderr"},
    /* Reliable connections, and the datagrams that set them up, which this alias includes. Never
     * TCP, on which UCX writes to any address for whoever connects. */
    {"UCX_TLS", "rc"},
};

static perch_status load(perch_error *err)
{
    static const wanted_symbol functions[] = {
#define LOCATE(name) {#name, &ucx.name},
        UCX_FUNCTIONS(LOCATE)
#undef LOCATE
    };
    if (is_loaded)
        return PERCH_OK;
    void *library = dlopen("libucp.so.0", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return fail(err, PERCH_EUNSUPPORTED, "UCX (Debian's libucx0) did not load: %s", dlerror());
    const char *missing = find_symbols(library, functions, COUNT_OF(functions));
    if (missing)
        return fail(err, PERCH_EUNSUPPORTED, "this UCX is too old: it lacks %s", missing);
    is_loaded = true;
    return PERCH_OK;
}

perch_status ucx_check(ucs_status_t code, const char *what, perch_error *err)
{
    if (code == UCS_OK)
        return PERCH_OK;
    return fail(
        err, PERCH_EIO,
        "UCX cannot %s: %s (check UCX_TLS and UCX_NET_DEVICES; UCX_LOG_LEVEL=warn says more)", what,
        ucx.ucs_status_string(code));
}

static perch_status make_context(ucp_context_h *out, perch_error *err)
{
    ucp_config_t *config;
    TRY(ucx_check(ucx.ucp_config_read(NULL, NULL, &config), "read its settings", err));
    const ucp_params_t wanted = {.field_mask = UCP_PARAM_FIELD_FEATURES,
                                 .features = UCP_FEATURE_AM | UCP_FEATURE_WAKEUP};
    /* Not the user's to choose: over several rails, fragments could overtake one another. */
    ucs_status_t code = ucx.ucp_config_modify(config, "MAX_EAGER_RAILS", "1");
    if (code == UCS_OK)
        code = ucx.ucp_init_version(UCP_API_MAJOR, UCP_API_MINOR, &wanted, config, out);
    ucx.ucp_config_release(config);
    return ucx_check(code, "start", err);
}

static perch_status start(ucx_instance *instance, bool with_worker, perch_error *err)
{
    TRY(load(err));
    TRY(make_context(&instance->context, err));
    if (!with_worker)
        return PERCH_OK;
    const ucp_worker_params_t wanted = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                        .thread_mode = UCS_THREAD_MODE_SERIALIZED};
    return ucx_check(ucx.ucp_worker_create(instance->context, &wanted, &instance->worker),
                     "open the network", err);
}

static perch_status start_with_defaults(ucx_instance *instance, bool with_worker, perch_error *err)
{
    perch_status status = PERCH_OK;
    bool is_ours[COUNT_OF(defaults)];
    for (size_t i = 0; i < COUNT_OF(defaults); i++) {
        is_ours[i] = !getenv(defaults[i].name);
        if (is_ours[i] && setenv(defaults[i].name, defaults[i].value, 0) != 0)
            status = fail_memory(err, "the settings of UCX");
    }
    if (status == PERCH_OK)
        status = start(instance, with_worker, err);
    for (size_t i = 0; i < COUNT_OF(defaults); i++)
        if (is_ours[i])
            unsetenv(defaults[i].name);
    return status;
}

perch_status ucx_start(ucx_instance *instance, bool with_worker, perch_error *err)
{
    TRY(fork_guard_enter(&running, err));
    instance->is_counted = true;
    TRY(fork_guard_enter(&loading_libraries, err));
    /* UCX starts a thread of its own, which inherits this mask. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_mutex_lock(&starting);
    const perch_status status = start_with_defaults(instance, with_worker, err);
    pthread_mutex_unlock(&starting);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    fork_guard_leave(&loading_libraries);
    return status;
}

void ucx_stop(ucx_instance *instance)
{
    if (instance->worker)
        ucx.ucp_worker_destroy(instance->worker);
    if (instance->context)
        ucx.ucp_cleanup(instance->context);
    if (instance->is_counted)
        fork_guard_leave(&running);
    *instance = (ucx_instance){0};
}
