/* Calling a policy's function in a sandbox, and putting its errors into words. */
#include "lua/sandbox.h"

#include "base/names.h"
#include "base/observer.h"
#include "placement/capacity.h"
#include "placement/read_price.h"

/* Lua cuts a long chunk name short in its messages, so the chunk gets this one, and messages get
 * the file's name back. */
#define CHUNK "<policy>"

/* Makes sure that whatever was thrown becomes text that starts with a line of the script. */
static int locate_error(lua_State *L)
{
    const char *file = sandbox_of(L)->request->text.file;
    const char *message = lua_isstring(L, 1) ? lua_tostring(L, 1) : "an error without a message";
    if (!lua_isstring(L, 1) || !(starts_with(message, CHUNK ":") || starts_with(message, file)))
        lua_pushfstring(L, "%s: %s", push_place(L), message);
    return 1;
}

static int run_protected(lua_State *L)
{
    plan *out = lua_touserdata(L, 1);
    const policy_text *text = &sandbox_of(L)->request->text;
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
    if (!sandbox_of(L)->request->may_leave_options)
        check_options_were_read(L);
    *out = *draft;
    return 0;
}

static perch_status explain_failure(lua_State *L, int result, perch_error *err)
{
    const sandbox *box = sandbox_of(L);
    const char *file = box->request->text.file;
    if (box->fatal.status != PERCH_OK)
        return error_forward(err, &box->fatal);
    const char *message = lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1) : "it failed";
    if (result == LUA_ERRMEM || ends_with(message, "not enough memory"))
        return fail(err, PERCH_EPOLICY, "%s:%d: the policy passed its memory limit of %s", file,
                    box->last_line, bytes_text(POLICY_MEMORY_LIMIT).text);
    if (starts_with(message, CHUNK ":"))
        return fail(err, PERCH_EPOLICY, "%s%s", file, message + strlen(CHUNK));
    return fail(err, PERCH_EPOLICY, "%s", message);
}

/* Legal, but seldom meant: each GPU then finds only some of the rows. */
static void warn_of_wide_shards(const plan *made, const perch_observer *observer)
{
    const resources *place = made->shared->usable;
    for (const rule *given = made->last_rule; given; given = given->previous) {
        bool reachable = true;
        for (size_t i = 1; given->verb == SHARD && i < given->memory_count; i++)
            reachable &= can_reach(place, given->memories[0], given->memories[i]);
        if (!reachable)
            log_warning(observer,
                        "%s: this shard spans cliques, and a GPU reads only its own clique's share",
                        given->place);
    }
}

perch_status policy_run(planner *shared, const policy_request *request, plan *out, perch_error *err)
{
    sandbox box = {.shared = shared, .request = request};
    plan made = plan_empty(shared, request->text.name);
    lua_State *L = sandbox_create(&box);
    if (!L)
        return fail_memory(err, "a Lua interpreter");
    lua_pushcfunction(L, locate_error);
    lua_pushcfunction(L, run_protected);
    lua_pushlightuserdata(L, &made);
    const int result = lua_pcall(L, 1, 0, 1);
    const bool failed = result != LUA_OK || box.fatal.status != PERCH_OK;
    const perch_status status = failed ? explain_failure(L, result, err) : PERCH_OK;
    lua_close(L);
    TRY(status);
    TRY(plan_check(&made, err));
    warn_of_wide_shards(&made, request->observer);
    *out = made;
    return PERCH_OK;
}
