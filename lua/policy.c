#include "lua/policy.h"

#include "base/file.h"
#include "base/names.h"
#include "base/observer.h"
#include "lua/session.h"
#include "placement/access.h"
#include "placement/capacity.h"

enum { LONGEST_POLICY = 1 << 20 };

/* Lua cuts a long chunk name short in its messages, so the chunk gets this one, and messages get
 * the file's name back. */
#define CHUNK "<policy>"

perch_status policy_builtin(const char *name, policy_text *out, perch_error *err)
{
    name_hint hint = hint_for(name);
    for (const policy_text *builtin = builtin_policies; builtin->name; builtin++) {
        if (same_text(builtin->name, name)) {
            *out = *builtin;
            return PERCH_OK;
        }
        hint_offer(&hint, builtin->name);
    }
    return fail(err, PERCH_EINVAL, "unknown policy '%s' (a file's name must end in .lua); %s", name,
                hint_text(&hint));
}

perch_status policy_read(arena *pool, const char *path, policy_text *out, perch_error *err)
{
    char *code;
    TRY(file_read_text(pool, path, LONGEST_POLICY, &code, err));
    *out = (policy_text){path, path, code};
    return PERCH_OK;
}

/* Makes sure that whatever was thrown becomes text that starts with a line of the script. */
static int locate_error(lua_State *L)
{
    const char *file = session_of(L)->request->text.file;
    const char *message = lua_isstring(L, 1) ? lua_tostring(L, 1) : "an error without a message";
    if (!lua_isstring(L, 1) || !(starts_with(message, CHUNK ":") || starts_with(message, file)))
        lua_pushfstring(L, "%s: %s", push_place(L), message);
    return 1;
}

static int run_protected(lua_State *L)
{
    plan *out = lua_touserdata(L, 1);
    const policy_text *text = &session_of(L)->request->text;
    sandbox_open_libraries(L);
    register_plan_type(L);
    register_rows_type(L);
    if (luaL_loadbufferx(L, text->code, strlen(text->code), "=" CHUNK, "t") != LUA_OK)
        return lua_error(L);
    lua_call(L, 0, 1);
    if (!lua_isfunction(L, -1))
        return luaL_error(L,
                          "a policy must end with: return function(plan, machine, data, options)");

    const plan *draft = push_plan(L, out);
    lua_pushvalue(L, -2);
    lua_pushvalue(L, -2);
    push_machine(L);
    push_data(L);
    push_options(L);
    lua_call(L, 4, 1);
    if (!lua_isnil(L, -1) && lua_touserdata(L, -1) != draft)
        return luaL_error(L,
                          "the policy returned a %s, which would be ignored; a policy changes the "
                          "plan that it is given, with plan:adopt(other) if need be",
                          luaL_typename(L, -1));
    if (!session_of(L)->request->may_leave_options)
        check_options_were_read(L);
    *out = *draft;
    return 0;
}

static perch_status explain_failure(lua_State *L, int result, perch_error *err)
{
    const session *run = session_of(L);
    const char *file = run->request->text.file;
    if (run->fatal.status != PERCH_OK)
        return error_forward(err, &run->fatal);
    const char *message = lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1) : "it failed";
    if (result == LUA_ERRMEM || ends_with(message, "not enough memory"))
        return fail(err, PERCH_EPOLICY, "%s:%d: the policy passed its memory limit of %s", file,
                    run->last_line, bytes_text(POLICY_MEMORY_LIMIT).text);
    if (starts_with(message, CHUNK ":"))
        return fail(err, PERCH_EPOLICY, "%s%s", file, message + strlen(CHUNK));
    return fail(err, PERCH_EPOLICY, "%s", message);
}

/* Legal, but seldom meant: each GPU then finds only part of the rows. */
static void warn_of_wide_shards(const plan *made, const perch_observer *observer)
{
    const site *place = made->shared->place;
    for (const rule *given = made->last_rule; given; given = given->previous) {
        bool reachable = true;
        for (size_t i = 1; given->verb == SHARD && i < given->memory_count; i++)
            reachable &= can_reach(place, given->memories[0], given->memories[i]);
        if (!reachable)
            log_warning(observer,
                        "%s: this shard spans cliques, and a GPU reads only its own clique's part",
                        given->place);
    }
}

perch_status policy_run(planner *shared, const policy_request *request, plan *out, perch_error *err)
{
    session run = {.shared = shared, .request = request};
    plan made = plan_empty(shared, request->text.name);
    lua_State *L = sandbox_create(&run);
    if (!L)
        return fail_memory(err, "a Lua interpreter");
    lua_pushcfunction(L, locate_error);
    lua_pushcfunction(L, run_protected);
    lua_pushlightuserdata(L, &made);
    const int result = lua_pcall(L, 1, 0, 1);
    const bool failed = result != LUA_OK || run.fatal.status != PERCH_OK;
    const perch_status status = failed ? explain_failure(L, result, err) : PERCH_OK;
    lua_close(L);
    TRY(status);
    TRY(plan_check(&made, err));
    warn_of_wide_shards(&made, request->observer);
    *out = made;
    return PERCH_OK;
}
