/* The limits on a policy's memory and time, and the raising of errors at its lines. */
#include "lua/sandbox.h"

#include "base/observer.h"

#include <stdlib.h>
#include <time.h>

enum { INSTRUCTIONS_PER_CHECK = 100 };

#define OVER_BUDGET "perch.over_budget" /* a key of the registry */

/* CPU time, so that a busy or suspended machine does not fail a sound policy. */
static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void *allocate(void *context, void *block, size_t old_size, size_t new_size)
{
    sandbox *box = context;
    const size_t others = box->bytes_in_use - (block ? old_size : 0);
    if (new_size == 0) {
        free(block);
        box->bytes_in_use = others;
        return NULL;
    }
    void *resized = new_size <= POLICY_MEMORY_LIMIT - others ? realloc(block, new_size) : NULL;
    if (resized)
        box->bytes_in_use = others + new_size;
    return resized;
}

const char *push_place(lua_State *L)
{
    const sandbox *box = sandbox_of(L);
    int line = box->last_line;
    lua_Debug frame;
    for (int level = 0; lua_getstack(L, level, &frame); level++)
        if (lua_getinfo(L, "l", &frame) && frame.currentline > 0) {
            line = frame.currentline;
            break;
        }
    return lua_pushfstring(L, "%s:%d", box->request->text.file, line);
}

static void watch(lua_State *L, lua_Debug *frame);

/* From here on every instruction raises the error again, so pcall cannot outlast it. */
static void raise_fatal(lua_State *L, const perch_error *cause)
{
    sandbox *box = sandbox_of(L);
    if (box->fatal.status == PERCH_OK)
        error_set(&box->fatal, cause->status, "%s: %s", push_place(L), cause->message);
    lua_sethook(L, watch, LUA_MASKCOUNT, 1);
    lua_pushnil(L);
    lua_error(L);
}

/* Lua reports running out of memory without a place, so the line is noted as it changes. */
static void watch(lua_State *L, lua_Debug *frame)
{
    sandbox *box = sandbox_of(L);
    if (box->fatal.status != PERCH_OK)
        raise_fatal(L, &box->fatal);
    if (frame->event == LUA_HOOKLINE) {
        box->last_line = frame->currentline;
        return;
    }
    perch_error cause;
    if (check_cancelled(box->request->observer, &cause) != PERCH_OK)
        raise_fatal(L, &cause);
    if (cpu_seconds() > box->deadline) {
        error_set(&cause, PERCH_EPOLICY,
                  "the policy ran past its time limit of %d seconds; is there an endless loop?",
                  (int)POLICY_SECONDS_LIMIT);
        raise_fatal(L, &cause);
    }
}

lua_State *sandbox_create(sandbox *box)
{
    lua_State *L = lua_newstate(allocate, box);
    if (!L)
        return NULL;
    *(sandbox **)lua_getextraspace(L) = box;
    box->deadline = cpu_seconds() + POLICY_SECONDS_LIMIT;
    box->last_line = 1;
    lua_sethook(L, watch, LUA_MASKCOUNT | LUA_MASKLINE, INSTRUCTIONS_PER_CHECK);
    return L;
}

void raise_if_failed(lua_State *L, perch_status status, const perch_error *err)
{
    if (status == PERCH_OK)
        return;
    if (status != PERCH_EPOLICY && status != PERCH_EINVAL && status != PERCH_EBUDGET)
        raise_fatal(L, err);
    lua_pushfstring(L, "%s: %s", push_place(L), err->message);
    if (status == PERCH_EBUDGET) {
        lua_pushvalue(L, -1);
        lua_setfield(L, LUA_REGISTRYINDEX, OVER_BUDGET);
    }
    lua_error(L);
}

bool is_over_budget(lua_State *L, int index)
{
    index = lua_absindex(L, index);
    const bool is_same = lua_getfield(L, LUA_REGISTRYINDEX, OVER_BUDGET) == LUA_TSTRING &&
                         lua_rawequal(L, -1, index);
    lua_pop(L, 1);
    return is_same;
}

double query_begin(lua_State *L)
{
    sandbox *box = sandbox_of(L);
    const int limit =
        POLICY_QUERY_LIMIT + POLICY_QUERIES_PER_GPU * (int)box->shared->usable->gpu_count;
    if (++box->queries > limit) {
        perch_error cause;
        error_set(
            &cause, PERCH_EPOLICY,
            "the policy passed its limit of %d calls that rank, fit or cost rows; is there an "
            "endless loop?",
            limit);
        raise_fatal(L, &cause);
    }
    return cpu_seconds();
}

void query_end(lua_State *L, double began, perch_status status, const perch_error *err)
{
    sandbox_of(L)->deadline += cpu_seconds() - began;
    raise_if_failed(L, status, err);
}
