/* The `plan` argument. */
#include "lua/sandbox.h"

#include "placement/capacity.h"
#include "placement/cost.h"

#define PLAN_TYPE "plan"

plan *push_plan(lua_State *L, const plan *value)
{
    plan *copy = lua_newuserdatauv(L, sizeof *copy, 0);
    *copy = *value;
    luaL_setmetatable(L, PLAN_TYPE);
    return copy;
}

static plan *check_plan(lua_State *L, int index)
{
    if (index == 1 && !luaL_testudata(L, 1, PLAN_TYPE))
        luaL_error(L, "call a plan's methods with a colon, as in plan:shard(...)");
    return luaL_checkudata(L, index, PLAN_TYPE);
}

/* Reads one memory or a list of them into a block that it leaves on the stack. */
static const size_t *check_memories(lua_State *L, int index, size_t *count)
{
    size_t only;
    const bool single = to_memory(L, index, &only);
    if (!single && !lua_istable(L, index))
        luaL_typeerror(L, index, "a memory or a list of memories");
    if (!single && lua_getfield(L, index, "gpus") != LUA_TNIL)
        luaL_error(L, "expected memories; did you mean its .gpus?");
    *count = single ? 1 : lua_rawlen(L, index);
    size_t *memories = lua_newuserdatauv(L, (*count + 1) * sizeof *memories, 0);
    memories[0] = only;
    for (size_t i = 0; !single && i < *count; i++, lua_pop(L, 1)) {
        lua_rawgeti(L, index, (lua_Integer)i + 1);
        if (!to_memory(L, -1, &memories[i]))
            luaL_error(L, "item %d of the list is not one of the machine's memories", (int)i + 1);
    }
    perch_error err;
    raise_if_failed(L, check_memory_list(sandbox_of(L)->shared->usable, memories, *count, &err),
                    &err);
    return memories;
}

static rule check_rule(lua_State *L, verb how)
{
    rule wanted = {.verb = how, .rows = check_rows(L, 2)};
    wanted.memories = check_memories(L, 3, &wanted.memory_count);
    wanted.place = push_place(L);
    return wanted;
}

static int add_rule(lua_State *L, verb how)
{
    plan *draft = check_plan(L, 1);
    if (lua_gettop(L) > 3)
        return luaL_error(L, "a rule takes rows and memories, and nothing more");
    lua_settop(L, 3);
    const rule wanted = check_rule(L, how);
    perch_error err;
    if (rows_items(wanted.rows) > 0)
        raise_if_failed(L, plan_add_rule(draft, &wanted, &err), &err);
    return 0;
}

static int replicate(lua_State *L)
{
    return add_rule(L, REPLICATE);
}

static int shard(lua_State *L)
{
    return add_rule(L, SHARD);
}

/* A share is one of all the tables' bytes. */
static uint64_t check_cache(lua_State *L)
{
    const workload *work = sandbox_of(L)->shared->work;
    uint64_t table_bytes = 0;
    for (size_t i = 0; i < work->source_count; i++)
        table_bytes += work->sources[i].table ? source_bytes(&work->sources[i]) : 0;
    return check_size(L, lua_gettop(L), table_bytes);
}

static int fitting(lua_State *L)
{
    static const char *const fields[] = {"as", "cache", NULL};
    static const char *const verbs[] = {[REPLICATE] = "replicate", [SHARD] = "shard", NULL};
    const plan *draft = check_plan(L, 1);
    lua_settop(L, 4);
    rule wanted = check_rule(L, SHARD);
    uint64_t cache = UINT64_MAX;
    if (!lua_isnil(L, 4)) {
        check_fields(L, 4, fields, "fitting option");
        if (lua_getfield(L, 4, "as") != LUA_TNIL)
            wanted.verb = (verb)check_choice(L, verbs, "verb");
        if (lua_getfield(L, 4, "cache") != LUA_TNIL)
            cache = check_cache(L);
    }
    row_set *prefix = push_rows(L);
    perch_error err;
    const double began = query_begin(L);
    query_end(L, began, plan_fitting(draft, &wanted, cache, prefix, &err), &err);
    return push_rest(L, wanted.rows, prefix);
}

static void read_sample_on(lua_State *L, pipeline *stages)
{
    static const char *const places[] = {
        [SAMPLE_ON_CPU] = "cpu", [SAMPLE_ON_EACH_GPU] = "gpu", NULL};
    if (!to_memory(L, -1, &stages->sampler))
        stages->sample_on = (sampling_place)check_choice(L, places, "place to sample");
    else if (stages->sampler < sandbox_of(L)->shared->usable->gpu_count)
        stages->sample_on = SAMPLE_ON_ONE_GPU;
    else
        luaL_error(L, "sample_on must be \"cpu\", \"gpu\" or one of machine.gpus");
}

static int set_pipeline(lua_State *L)
{
    static const char *const fields[] = {"sample_on", "prefetch", "files", NULL};
    static const char *const accesses[] = {
        [FILES_AUTO] = "auto", [FILES_MAP] = "map", [FILES_READ] = "read", NULL};
    plan *draft = check_plan(L, 1);
    pipeline stages = draft->pipeline;
    check_fields(L, 2, fields, "pipeline setting");
    if (lua_getfield(L, 2, "sample_on") != LUA_TNIL)
        read_sample_on(L, &stages);
    if (lua_getfield(L, 2, "files") != LUA_TNIL)
        stages.files = (file_access)check_choice(L, accesses, "way to read files");
    if (lua_getfield(L, 2, "prefetch") != LUA_TNIL) {
        const lua_Integer depth = lua_tointeger(L, -1);
        if (depth < 1 || depth > MAX_PREFETCH)
            return luaL_error(L, "prefetch must be a whole number from 1 to %d", MAX_PREFETCH);
        stages.prefetch = (size_t)depth;
    }
    stages.place = push_place(L);
    perch_error err;
    raise_if_failed(L, plan_set_pipeline(draft, stages, &err), &err);
    return 0;
}

static int get_prefetch(lua_State *L)
{
    lua_pushinteger(L, (lua_Integer)check_plan(L, 1)->pipeline.prefetch);
    return 1;
}

static void set_shares(lua_State *L, const char *key, const double amounts[ORIGIN_CLASSES])
{
    const double total = origin_total(amounts);
    lua_newtable(L);
    for (int i = 0; i < ORIGIN_CLASSES; i++)
        set_number(L, origin_class_names[i], total > 0 ? amounts[i] / total : 0);
    lua_setfield(L, -2, key);
}

static int get_cost(lua_State *L)
{
    const plan *draft = check_plan(L, 1);
    priced_plan priced;
    perch_error err;
    const double began = query_begin(L);
    const perch_status status = price_plan(draft, &draft->shared->work->expected, &priced, &err);
    coverage_free(&priced.covered); /* only the cost's own fields are read below */
    query_end(L, began, status, &err);
    lua_newtable(L);
    set_number(L, "seconds_per_batch", priced.price.seconds);
    set_number(L, "total_seconds", priced.price.total_seconds);
    set_text(L, "bottleneck", priced.price.bottleneck);
    set_text(L, "sample_on", priced.used.sample_on == SAMPLE_ON_CPU ? "cpu" : "gpu");
    set_shares(L, "share", priced.price.table_bytes);
    set_shares(L, "list_share", priced.price.list_reads);
    return 1;
}

static int fits(lua_State *L)
{
    const plan *draft = check_plan(L, 1);
    perch_error err;
    const double began = query_begin(L);
    const perch_status status = plan_check(draft, &err);
    query_end(L, began, status == PERCH_EBUDGET ? PERCH_OK : status, &err);
    lua_pushboolean(L, status == PERCH_OK);
    return 1;
}

static int get_free(lua_State *L)
{
    const plan *draft = check_plan(L, 1);
    size_t count;
    const size_t *memories = check_memories(L, 2, &count);
    uint64_t bytes = 0;
    perch_error err;
    const double began = query_begin(L);
    query_end(L, began, plan_free_bytes(draft, memories, count, &bytes, &err), &err);
    lua_pushinteger(L, (lua_Integer)bytes);
    return 1;
}

static int copy(lua_State *L)
{
    push_plan(L, check_plan(L, 1));
    return 1;
}

static int adopt(lua_State *L)
{
    plan *draft = check_plan(L, 1);
    *draft = *check_plan(L, 2);
    return 0;
}

/* Scripts have no other way to tell this failure from their own mistakes, but by its wording. */
static int attempt(lua_State *L)
{
    plan *draft = check_plan(L, 1);
    luaL_checktype(L, 2, LUA_TFUNCTION);
    const plan before = *draft;
    const bool finished = lua_pcall(L, lua_gettop(L) - 2, 0, 0) == LUA_OK;
    if (!finished && !is_over_budget(L, -1))
        return lua_error(L);
    if (!finished)
        *draft = before;
    lua_pushboolean(L, finished);
    return 1;
}

static int explain(lua_State *L)
{
    perch_error err;
    plan *draft = check_plan(L, 1);
    raise_if_failed(L, plan_add_reason(draft, luaL_checkstring(L, 2), &err), &err);
    return 0;
}

void register_plan_type(lua_State *L)
{
    static const luaL_Reg methods[] = {
        {"replicate", replicate},
        {"shard", shard},
        {"fitting", fitting},
        {"pipeline", set_pipeline},
        {"prefetch", get_prefetch},
        {"cost", get_cost},
        {"fits", fits},
        {"free", get_free},
        {"copy", copy},
        {"adopt", adopt},
        {"attempt", attempt},
        {"explain", explain},
        {NULL, NULL},
    };
    register_type(L, PLAN_TYPE, methods);
}
