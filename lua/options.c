/* The `options` argument. It notes which options are read, so that none is silently ignored. */
#include "lua/sandbox.h"

#include "base/names.h"
#include "base/observer.h"

#define NAMES_READ "perch.options_read"

/* Those that the built-in policies share. A job may carry them from one policy to another. */
static const char *const usual_options[] = {"hotness", "cache", NULL};

static void push_scalar(lua_State *L, const doc_node *value)
{
    int64_t integer;
    double real;
    bool truth;
    if (!value->quoted && parse_integer(value->text, &integer))
        lua_pushinteger(L, integer);
    else if (!value->quoted && parse_real(value->text, &real))
        lua_pushnumber(L, real);
    else if (!value->quoted && parse_boolean(value->text, &truth))
        lua_pushboolean(L, truth);
    else
        lua_pushstring(L, value->text);
}

static void push_value(lua_State *L, const doc_node *value)
{
    luaL_checkstack(L, 2, "an option is nested too deeply");
    if (value->kind == DOC_NULL) {
        lua_pushnil(L);
    } else if (value->kind == DOC_SCALAR) {
        push_scalar(L, value);
    } else {
        lua_newtable(L);
        for (size_t i = 0; i < value->count; i++) {
            push_value(L, &value->items[i]);
            if (value->kind == DOC_MAP)
                lua_setfield(L, -2, value->items[i].key);
            else
                lua_rawseti(L, -2, (lua_Integer)i + 1);
        }
    }
}

static void note_read(lua_State *L, const char *name)
{
    lua_getfield(L, LUA_REGISTRYINDEX, NAMES_READ);
    set_integer(L, name, 1);
    lua_pop(L, 1);
}

static int read_option(lua_State *L)
{
    note_read(L, luaL_checkstring(L, 2));
    lua_rawget(L, lua_upvalueindex(1));
    return 1;
}

static int next_option(lua_State *L)
{
    lua_settop(L, 2);
    if (!lua_next(L, lua_upvalueindex(1)))
        return 0;
    note_read(L, lua_tostring(L, -2));
    return 2;
}

static int list_options(lua_State *L)
{
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_pushcclosure(L, next_option, 1);
    return 1;
}

void push_options(lua_State *L)
{
    lua_newtable(L);
    lua_setfield(L, LUA_REGISTRYINDEX, NAMES_READ);
    lua_newtable(L);
    lua_newtable(L);
    push_value(L, &sandbox_of(L)->request->options);
    lua_pushvalue(L, -1);
    lua_pushcclosure(L, read_option, 1);
    lua_setfield(L, -3, "__index");
    lua_pushcclosure(L, list_options, 1);
    lua_setfield(L, -2, "__pairs");
    lua_setmetatable(L, -2);
}

static bool mentions(const char *code, const char *name)
{
    for (const char *at = strstr(code, name); at && *name; at = strstr(at + 1, name)) {
        const char after = at[strlen(name)];
        const bool goes_on = after == '_' || ((after | 0x20) >= 'a' && (after | 0x20) <= 'z');
        if (at > code && strchr(".\"'", at[-1]) && !goes_on)
            return true;
    }
    return false;
}

static void refuse_option(lua_State *L, const doc_node *option)
{
    name_hint hint = hint_for(option->key);
    for (const char *const *usual = usual_options; *usual; usual++)
        note_read(L, *usual);
    lua_getfield(L, LUA_REGISTRYINDEX, NAMES_READ);
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1))
        hint_offer(&hint, lua_tostring(L, -2));
    sandbox *box = sandbox_of(L);
    error_set(&box->fatal, PERCH_EINVAL, "%s: the policy '%s' has no option '%s'; %s",
              option->place, box->request->text.name, option->key, hint_text(&hint));
    lua_error(L);
}

/* A mistake in one of these should not wait for a machine on which it matters. */
static void check_usual_option(lua_State *L, const doc_node *option)
{
    sandbox *box = sandbox_of(L);
    const workload *work = box->shared->work;
    perch_status status = PERCH_OK;
    if (option->text && same_text(option->key, "cache"))
        status = parse_amount(option->text, &(amount){0}, &box->fatal);
    if (option->text && same_text(option->key, "hotness") && work->source_count > 0)
        status = work->hotness(work->hotness_context, option->text, 0, NULL, &box->fatal);
    error_prefix(&box->fatal, status, "%s", option->place);
    if (status != PERCH_OK)
        lua_error(L);
}

/* An option that the script mentions may matter on another machine, so that is only a warning. */
void check_options_were_read(lua_State *L)
{
    const policy_request *request = sandbox_of(L)->request;
    for (size_t i = 0; i < request->options.count; i++) {
        const doc_node *option = &request->options.items[i];
        lua_getfield(L, LUA_REGISTRYINDEX, NAMES_READ);
        const bool was_read = lua_getfield(L, -1, option->key) != LUA_TNIL;
        lua_pop(L, 2);
        int usual;
        if (was_read)
            continue;
        if (!mentions(request->text.code, option->key) &&
            choose_name(option->key, usual_options, "option", &usual, NULL) != PERCH_OK)
            refuse_option(L, option);
        check_usual_option(L, option);
        log_warning(request->observer, "%s: the policy '%s' had no use for the option '%s' here",
                    option->place, request->text.name, option->key);
    }
}
