/* One run of a policy, as the bindings see it.
 *
 * Lua's errors unwind with longjmp, so no binding may hold memory of its own across a call that can
 * raise one. They keep their data in Lua's heap, or in the planner's. */
#ifndef PERCH_LUA_SANDBOX_H
#define PERCH_LUA_SANDBOX_H

#include "lua/policy.h"

#include <lauxlib.h>
#include <lua.h>

#define POLICY_MEMORY_LIMIT (64 << 20)
#define POLICY_SECONDS_LIMIT 5.0 /* of CPU time in Lua itself */

/* Of calls that search or estimate, whose time is not counted. */
enum { POLICY_QUERY_LIMIT = 20000, POLICY_QUERIES_PER_GPU = 1000 };

typedef struct sandbox {
    planner *shared;
    const policy_request *request;
    size_t bytes_in_use;
    double deadline;
    int queries;
    int last_line; /* that the script was seen at, for errors that Lua gives no place */

    /* Set by what a policy may not catch and carry on from: a limit, a cancellation, a bad file. */
    perch_error fatal;
} sandbox;

static inline sandbox *sandbox_of(lua_State *L)
{
    return *(sandbox **)lua_getextraspace(L);
}

/* A state with the limits in force, and no library yet; NULL when memory has run out. */
lua_State *sandbox_create(sandbox *box);

/* Opens what a policy may use of the standard library. */
void sandbox_open_libraries(lua_State *L);

/* Pushes "FILE:LINE" of the innermost line of the script that is running. */
const char *push_place(lua_State *L);

/* Raises `err` at the script's line, unless `status` is PERCH_OK. */
void raise_if_failed(lua_State *L, perch_status status, const perch_error *err);

/* Whether the value at `index` is the error last raised for want of room in a budget. */
bool is_over_budget(lua_State *L, int index);

/* Bracket work in C that may rightly take long on a large graph. */
double query_begin(lua_State *L);
void query_end(lua_State *L, double began, perch_status status, const perch_error *err);

/* Raises an error if the table at `index` has a key that is not in the NULL-terminated list. */
void check_fields(lua_State *L, int index, const char *const *known, const char *what);

/* The index in a NULL-terminated list of the word on top of the stack. */
int check_choice(lua_State *L, const char *const *choices, const char *what);

/* A number that is not negative, rounded down. */
uint64_t check_whole(lua_State *L, int index);

/* A number of bytes, or a size as text, in which a share is one of `total`. */
uint64_t check_size(lua_State *L, int index, uint64_t total);

/* Makes the metatable `type`, whose unknown methods raise an error that suggests a known one. */
void register_type(lua_State *L, const char *type, const luaL_Reg *methods);

/* The four arguments of a policy. */
plan *push_plan(lua_State *L, const plan *value);
void push_machine(lua_State *L);
void push_data(lua_State *L);
void push_options(lua_State *L);

void register_plan_type(lua_State *L);
void register_rows_type(lua_State *L);

/* Complains of options that the policy never looked at. */
void check_options_were_read(lua_State *L);

row_set *push_rows(lua_State *L);
const row_set *check_rows(lua_State *L, int index);

/* Pushes a prefix's rest, after the prefix, which is on top. Returns 2. */
int push_rest(lua_State *L, const row_set *whole, const row_set *prefix);

/* The index in the resources of the memory at `index`; false if it is something else. */
bool to_memory(lua_State *L, int index, size_t *out);

static inline void set_integer(lua_State *L, const char *key, uint64_t value)
{
    lua_pushinteger(L, value > INT64_MAX ? INT64_MAX : (lua_Integer)value);
    lua_setfield(L, -2, key);
}

static inline void set_number(lua_State *L, const char *key, double value)
{
    lua_pushnumber(L, value);
    lua_setfield(L, -2, key);
}

static inline void set_text(lua_State *L, const char *key, const char *text)
{
    lua_pushstring(L, text);
    lua_setfield(L, -2, key);
}

#endif
