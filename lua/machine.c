/* The `machine` argument. Its memories are ordinary tables, which the registry maps back to their
 * places in the resources, so a policy cannot forge one or change its capacity. */
#include "lua/sandbox.h"

#define MEMORY_INDICES "perch.memory_indices"

bool to_memory(lua_State *L, int index, size_t *out)
{
    index = lua_absindex(L, index);
    lua_getfield(L, LUA_REGISTRYINDEX, MEMORY_INDICES);
    lua_pushvalue(L, index);
    const bool found = lua_istable(L, index) && lua_rawget(L, -2) == LUA_TNUMBER;
    *out = (size_t)lua_tointeger(L, -1);
    lua_pop(L, 2);
    return found;
}

static size_t threads_on(const resources *place, size_t node)
{
    size_t count = 0;
    for (size_t i = 0; i < place->threads; i++)
        count += place->thread_nodes[i] == node;
    return count;
}

static size_t gpus_on(const resources *place, size_t node)
{
    size_t count = 0;
    for (size_t gpu = 0; gpu < place->gpu_count; gpu++)
        count += resources_gpu_node(place, gpu) == node;
    return count;
}

static void push_memory(lua_State *L, const resources *place, size_t index)
{
    const memory *subject = &place->memories[index];
    const bool gpu = subject->kind == MEMORY_GPU;
    const size_t node = gpu ? resources_gpu_node(place, index) : subject->index;
    lua_newtable(L);
    set_text(L, "name", subject->name);
    set_text(L, "kind", memory_kinds[subject->kind].name);
    set_integer(L, "capacity", subject->capacity);
    set_integer(L, "numa", node + 1);
    if (gpu) {
        set_integer(L, "clique", place->host->gpus[index].clique + 1);
        set_text(L, "model", place->host->gpus[index].model);
    } else {
        set_integer(L, "readers",
                    place->gpu_count ? gpus_on(place, node) : threads_on(place, node));
    }
    lua_getfield(L, LUA_REGISTRYINDEX, MEMORY_INDICES);
    lua_pushvalue(L, -2);
    lua_pushinteger(L, (lua_Integer)index);
    lua_rawset(L, -3);
    lua_pop(L, 1);
}

static void set_memories(lua_State *L, const char *key, const resources *place, size_t first,
                         size_t count)
{
    lua_newtable(L);
    for (size_t i = 0; i < count; i++) {
        push_memory(L, place, first + i);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_setfield(L, -2, key);
}

static void set_cliques(lua_State *L, const resources *place)
{
    lua_getfield(L, -1, "gpus");
    const int gpus = lua_gettop(L);
    lua_newtable(L);
    for (size_t i = 0; place->gpu_count && i < place->host->clique_count; i++) {
        const clique *group = &place->host->cliques[i];
        lua_newtable(L);
        lua_newtable(L);
        for (size_t k = 0; k < group->count; k++) {
            lua_rawgeti(L, gpus, (lua_Integer)group->gpus[k] + 1);
            lua_rawseti(L, -2, (lua_Integer)k + 1);
        }
        lua_setfield(L, -2, "gpus");
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_setfield(L, -3, "cliques");
    lua_pop(L, 1);
}

void push_machine(lua_State *L)
{
    const resources *place = sandbox_of(L)->shared->usable;
    lua_newtable(L);
    lua_setfield(L, LUA_REGISTRYINDEX, MEMORY_INDICES);
    lua_newtable(L);
    set_text(L, "name", place->host->name);
    set_integer(L, "threads", place->threads);
    set_integer(L, "ranks", place->ranks);
    set_memories(L, "gpus", place, 0, place->gpu_count);
    set_memories(L, "host", place, resources_host_memory(place, 0), place->host->node_count);
    set_memories(L, "pinned", place, resources_node_memory(place, MEMORY_PINNED, 0),
                 place->host->node_count);
    set_cliques(L, place);
}
