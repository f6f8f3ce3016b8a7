/* Row sets in Lua, and the `data` argument. */
#include "lua/sandbox.h"

#include "base/names.h"

#define ROWS_TYPE "rows"

row_set *push_rows(lua_State *L)
{
    row_set *rows =
        lua_newuserdatauv(L, row_set_size(sandbox_of(L)->shared->work->source_count), 0);
    rows->count = 0;
    luaL_setmetatable(L, ROWS_TYPE);
    return rows;
}

const row_set *check_rows(lua_State *L, int index)
{
    return luaL_checkudata(L, index, ROWS_TYPE);
}

int push_rest(lua_State *L, const row_set *whole, const row_set *prefix)
{
    rows_after(whole, prefix, push_rows(L));
    return 2;
}

/* Which sources to keep. A NULL name matches any. */
typedef struct filter {
    bool lists;
    bool tables;
    const char *type;
    const char *table;
    bool omits_owned;
    bool omits_remote;
} filter;

static bool passes(const row_source *source, filter keep)
{
    return (source->table ? keep.tables : keep.lists) &&
           !(source->is_remote ? keep.omits_remote : keep.omits_owned) &&
           (!keep.type || same_text(keep.type, source->type)) &&
           (!keep.table || (source->table && same_text(keep.table, source->table)));
}

static int push_narrowed(lua_State *L, const row_set *rows, filter keep)
{
    row_set *narrow = push_rows(L);
    rows_copy(rows, narrow);
    for (size_t i = 0; i < narrow->count; i++)
        if (!passes(ranking_source(narrow->ranges[i].order), keep))
            narrow->ranges[i].end = narrow->ranges[i].begin;
    return 1;
}

static void check_table_name(lua_State *L, const char *name)
{
    const workload *work = sandbox_of(L)->shared->work;
    name_hint hint = hint_for(name);
    for (size_t i = 0; i < work->source_count; i++) {
        const char *table = work->sources[i].table;
        if (table && same_text(table, name))
            return;
        if (table)
            hint_offer(&hint, table);
    }
    luaL_error(L, "the job reads no table '%s'; %s", name, hint_text(&hint));
}

static int only_tables(lua_State *L)
{
    const char *name = luaL_optstring(L, 2, NULL);
    if (name)
        check_table_name(L, name);
    return push_narrowed(L, check_rows(L, 1), (filter){.tables = true, .table = name});
}

static int only_lists(lua_State *L)
{
    luaL_argcheck(L, lua_isnone(L, 2), 2, "none is taken; data.edges[type] has one type's lists");
    return push_narrowed(L, check_rows(L, 1), (filter){.lists = true});
}

static int owned(lua_State *L)
{
    return push_narrowed(L, check_rows(L, 1),
                         (filter){.lists = true, .tables = true, .omits_remote = true});
}

static int remote(lua_State *L)
{
    return push_narrowed(L, check_rows(L, 1),
                         (filter){.lists = true, .tables = true, .omits_owned = true});
}

/* Hotness is that of the whole host's batches, so naming some of them selects the same ranking. */
static void check_readers(lua_State *L, int index)
{
    size_t memory_index;
    if (lua_isnil(L, index) || to_memory(L, index, &memory_index))
        return;
    const lua_Unsigned count = lua_istable(L, index) ? lua_rawlen(L, index) : 0;
    bool fine = count > 0;
    for (lua_Unsigned i = 1; fine && i <= count; i++, lua_pop(L, 1)) {
        lua_rawgeti(L, index, (lua_Integer)i);
        fine = to_memory(L, -1, &memory_index);
    }
    if (!fine)
        luaL_error(L, "readers must be GPUs or host memories, such as clique.gpus");
}

static bool wants_ascending(lua_State *L, int index)
{
    static const char *const fields[] = {"order", "readers", NULL};
    static const char *const orders[] = {"descending", "ascending", NULL};
    if (lua_isnoneornil(L, index))
        return false;
    check_fields(L, index, fields, "ranking option");
    lua_getfield(L, index, "readers");
    check_readers(L, lua_gettop(L));
    return lua_getfield(L, index, "order") != LUA_TNIL && check_choice(L, orders, "order") == 1;
}

static int ranked(lua_State *L)
{
    const row_set *rows = check_rows(L, 1);
    const char *name = luaL_checkstring(L, 2);
    const bool ascending = wants_ascending(L, 3);
    row_set *out = push_rows(L);
    perch_error err;
    const double began = query_begin(L);
    query_end(L, began,
              rows_ranked(&sandbox_of(L)->shared->known, rows, name, ascending, out, &err), &err);
    return 1;
}

static int split(lua_State *L)
{
    static const char *const fields[] = {"bytes", "count", NULL};
    const row_set *rows = check_rows(L, 1);
    lua_settop(L, 2);
    bool by_count = lua_type(L, 2) != LUA_TSTRING;
    if (lua_istable(L, 2)) {
        check_fields(L, 2, fields, "way to split");
        by_count = lua_getfield(L, 2, "count") != LUA_TNIL;
        if (by_count == (lua_getfield(L, 2, "bytes") != LUA_TNIL))
            return luaL_error(L, "split needs either bytes or count");
        lua_copy(L, by_count ? -2 : -1, 2);
    }
    const uint64_t limit = by_count ? check_whole(L, 2) : check_size(L, 2, rows_bytes(rows));
    row_set *prefix = push_rows(L);
    if (by_count)
        rows_within_count(rows, (int64_t)limit, prefix);
    else
        rows_within_bytes(rows, limit, prefix);
    return push_rest(L, rows, prefix);
}

static int count(lua_State *L)
{
    lua_pushinteger(L, rows_count(check_rows(L, 1)));
    return 1;
}

static int bytes(lua_State *L)
{
    const row_set *rows = check_rows(L, 1);
    lua_pushinteger(L, (lua_Integer)(lua_isnoneornil(L, 2) ? rows_bytes(rows)
                                                           : check_size(L, 2, rows_bytes(rows))));
    return 1;
}

static int reads(lua_State *L)
{
    const row_set *rows = check_rows(L, 1);
    double total;
    perch_error err;
    const double began = query_begin(L);
    query_end(L, began, rows_reads(rows, &total, &err), &err);
    lua_pushnumber(L, total);
    return 1;
}

void register_rows_type(lua_State *L)
{
    static const luaL_Reg methods[] = {
        {"ranked", ranked}, {"split", split},   {"tables", only_tables}, {"lists", only_lists},
        {"owned", owned},   {"remote", remote}, {"count", count},        {"bytes", bytes},
        {"reads", reads},   {NULL, NULL},
    };
    register_type(L, ROWS_TYPE, methods);
}

typedef enum grouping { BY_TABLE, BY_NODE_TYPE, BY_EDGE_TYPE } grouping;

static void set_groups(lua_State *L, const char *key, const row_set *all, grouping by)
{
    lua_newtable(L);
    for (size_t i = 0; i < all->count; i++) {
        const row_source *source = ranking_source(all->ranges[i].order);
        const filter keep = {.lists = by == BY_EDGE_TYPE,
                             .tables = true,
                             .type = by == BY_TABLE ? NULL : source->type,
                             .table = by == BY_TABLE ? source->table : NULL};
        if (by == BY_TABLE ? !source->table : source->of_edges != (by == BY_EDGE_TYPE))
            continue;
        push_narrowed(L, all, keep);
        lua_setfield(L, -2, by == BY_TABLE ? source->table : source->type);
    }
    lua_setfield(L, -2, key);
}

void push_data(lua_State *L)
{
    planner *shared = sandbox_of(L)->shared;
    lua_newtable(L);
    row_set *all = push_rows(L);
    perch_error err;
    raise_if_failed(L, rows_all(&shared->known, all, &err), &err);
    lua_setfield(L, -2, "rows");
    push_narrowed(L, all, (filter){.lists = true});
    lua_setfield(L, -2, "graph");
    set_groups(L, "tables", all, BY_TABLE);
    set_groups(L, "nodes", all, BY_NODE_TYPE);
    set_groups(L, "edges", all, BY_EDGE_TYPE);
    lua_pushboolean(L, all->count > 0 && shared->work->sources[0].in_memory);
    lua_setfield(L, -2, "in_memory");
}
