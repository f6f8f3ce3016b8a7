/* What the bindings share: reading arguments so that no mistake in one goes unnoticed. */
#include "lua/sandbox.h"

#include "base/names.h"

void check_fields(lua_State *L, int index, const char *const *known, const char *what)
{
    luaL_checktype(L, index, LUA_TTABLE);
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 2)) {
        perch_error err;
        int found;
        raise_if_failed(L, choose_name(luaL_tolstring(L, -2, NULL), known, what, &found, &err),
                        &err);
    }
}

int check_choice(lua_State *L, const char *const *choices, const char *what)
{
    int index = 0;
    perch_error err;
    raise_if_failed(L, choose_name(luaL_tolstring(L, -1, NULL), choices, what, &index, &err), &err);
    return index;
}

uint64_t check_whole(lua_State *L, int index)
{
    const double value = lua_tonumber(L, index);
    if (lua_type(L, index) != LUA_TNUMBER || !(value >= 0))
        luaL_error(L, "expected a count, or a size such as \"2GiB\" or \"25%%\", but got %s",
                   luaL_tolstring(L, index, NULL));
    if (value > 0 && value < 1)
        luaL_error(L, "%f is less than one; write a share as \"%f%%\"", value, 100 * value);
    return value < 0x1p63 ? (uint64_t)value : INT64_MAX;
}

uint64_t check_size(lua_State *L, int index, uint64_t total)
{
    if (lua_type(L, index) != LUA_TSTRING)
        return check_whole(L, index);
    amount size;
    perch_error err;
    raise_if_failed(L, parse_amount(lua_tostring(L, index), &size, &err), &err);
    return amount_of(size, total);
}

static int find_method(lua_State *L)
{
    const luaL_Reg *methods = lua_touserdata(L, lua_upvalueindex(1));
    const char *name = luaL_checkstring(L, 2);
    for (const luaL_Reg *method = methods; method->name; method++)
        if (same_text(method->name, name)) {
            lua_pushcfunction(L, method->func);
            return 1;
        }
    name_hint hint = hint_for(name);
    for (const luaL_Reg *method = methods; method->name; method++)
        hint_offer(&hint, method->name);
    return luaL_error(L, "%s has no method '%s'; %s", lua_tostring(L, lua_upvalueindex(2)), name,
                      hint_text(&hint));
}

void register_type(lua_State *L, const char *type, const luaL_Reg *methods)
{
    luaL_newmetatable(L, type);
    lua_pushlightuserdata(L, (void *)methods);
    lua_pushstring(L, type);
    lua_pushcclosure(L, find_method, 2);
    lua_setfield(L, -2, "__index");
    set_text(L, "__metatable", type);
    lua_pop(L, 1);
}
