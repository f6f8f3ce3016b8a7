/* The standard library of a policy: nothing that reaches outside, and nothing that can run on where
 * the time limit, which is checked between Lua's instructions, would not see it. */
#include "lua/sandbox.h"

#include "base/checked.h"
#include "base/observer.h"

#include <lualib.h>
#include <string.h>

#define MOST_STEPS 2e8

static int log_line(lua_State *L)
{
    const int count = lua_gettop(L);
    luaL_Buffer line;
    luaL_buffinit(L, &line);
    for (int i = 1; i <= count; i++) {
        luaL_addstring(&line, i > 1 ? "\t" : "");
        luaL_tolstring(L, i, NULL);
        luaL_addvalue(&line);
    }
    luaL_pushresult(&line);
    /* Counted, so that a loop cannot flood the log for the whole of its time. */
    query_begin(L);
    const char *text = lua_tostring(L, -1);
    log_info(sandbox_of(L)->request->observer, "%s: %s", push_place(L), text);
    return 0;
}

static int call_original(lua_State *L, double steps)
{
    if (steps > MOST_STEPS)
        return luaL_error(L, "this call could run past the policy's time limit");
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_insert(L, 1);
    lua_call(L, lua_gettop(L) - 1, LUA_MULTRET);
    return lua_gettop(L);
}

/* The position of the last character of the pattern item that starts at `at`. */
static size_t end_of_item(const char *pattern, size_t length, size_t at)
{
    if (pattern[at] == '%')
        return at + (pattern[at + 1] == 'b' ? 3 : 1);
    if (pattern[at] != '[')
        return at;
    at += pattern[at + 1] == '^' ? 2 : 1;
    do /* a set's first member may be ']' */
        at += pattern[at] == '%' ? 2 : 1;
    while (at < length && pattern[at] != ']');
    return at;
}

/* Backtracking tries at most every way of cutting the subject at each repetition. */
static double steps_to_match(lua_State *L, bool is_plain)
{
    size_t length;
    size_t pattern_length;
    luaL_checklstring(L, 1, &length);
    const char *pattern = luaL_checklstring(L, 2, &pattern_length);
    double steps = (double)(length + 1) * (double)pattern_length;
    for (size_t i = 0, cuts = 1; !is_plain && i < pattern_length;
         i = end_of_item(pattern, pattern_length, i) + 1)
        if (pattern[i] && strchr("*+-?", pattern[i])) {
            cuts++;
            steps *= (double)(length + cuts) / (double)cuts;
        }
    return steps;
}

static int guarded_match(lua_State *L)
{
    return call_original(L, steps_to_match(L, false));
}

static int guarded_find(lua_State *L)
{
    return call_original(L, steps_to_match(L, lua_toboolean(L, 4)));
}

static int guarded_rep(lua_State *L)
{
    /* Repeating anything but nothing meets the memory limit instead. */
    const bool of_nothing = !*luaL_checkstring(L, 1);
    return call_original(L, of_nothing ? luaL_checknumber(L, 2) : 0);
}

static int guarded_move(lua_State *L)
{
    return call_original(L, luaL_checknumber(L, 3) - luaL_checknumber(L, 2));
}

/* Finalisers run with hooks off, and a made-up length sends table.insert on a long walk. */
static int guarded_setmetatable(lua_State *L)
{
    static const char *const refused[] = {"__gc", "__len"};
    for (size_t i = 0; lua_istable(L, 2) && i < COUNT_OF(refused); i++) {
        lua_pushstring(L, refused[i]);
        if (lua_rawget(L, 2) != LUA_TNIL)
            return luaL_error(L, "a policy may not use %s", refused[i]);
        lua_pop(L, 1);
    }
    return call_original(L, 0);
}

void sandbox_open_libraries(lua_State *L)
{
    static const luaL_Reg libraries[] = {{LUA_GNAME, luaopen_base},
                                         {LUA_TABLIBNAME, luaopen_table},
                                         {LUA_STRLIBNAME, luaopen_string},
                                         {LUA_MATHLIBNAME, luaopen_math},
                                         {LUA_UTF8LIBNAME, luaopen_utf8}};
    /* A NULL guard removes the function. xpcall goes because its handler can run with hooks off. */
    static const struct {
        const char *library;
        const char *name;
        lua_CFunction guard;
    } changes[] = {
        {"_G", "dofile", NULL},
        {"_G", "loadfile", NULL},
        {"_G", "load", NULL},
        {"_G", "xpcall", NULL},
        {"_G", "warn", log_line},
        {"_G", "print", log_line},
        {"_G", "setmetatable", guarded_setmetatable},
        {"string", "dump", NULL},
        {"string", "find", guarded_find},
        {"string", "match", guarded_match},
        {"string", "gmatch", guarded_match},
        {"string", "gsub", guarded_match},
        {"string", "rep", guarded_rep},
        {"table", "move", guarded_move},
    };
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        luaL_requiref(L, libraries[i].name, libraries[i].func, true);
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        lua_getglobal(L, changes[i].library);
        if (changes[i].guard) {
            lua_getfield(L, -1, changes[i].name);
            lua_pushcclosure(L, changes[i].guard, 1);
        } else {
            lua_pushnil(L);
        }
        lua_setfield(L, -2, changes[i].name);
        lua_pop(L, 1);
    }
    lua_getglobal(L, LUA_MATHLIBNAME);
    lua_getfield(L, -1, "randomseed");
    lua_pushinteger(L, (lua_Integer)sandbox_of(L)->request->seed);
    lua_call(L, 1, 0);
    lua_settop(L, 0);
}
