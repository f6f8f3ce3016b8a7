#include "runtime/parts/ranks.h"

#include "base/checked.h"

part_run parts_of_rank(size_t parts, int64_t rank, int64_t ranks)
{
    const size_t first = (size_t)rank * parts / (size_t)ranks;
    return (part_run){first, MAX(1, (size_t)(rank + 1) * parts / (size_t)ranks - first)};
}

/* A part's holders are neighbours, and those who ask are spread over them. */
static int32_t choose_server(const rank_map *all, size_t parts, size_t part_index)
{
    int32_t first = 0;
    int32_t count = 0;
    int32_t mate = -1;
    for (int32_t rank = 0; rank < all->ranks; rank++) {
        if (!run_has(parts_of_rank(parts, rank, all->ranks), part_index))
            continue;
        first = count++ ? first : rank;
        if (shares_host_with(all, rank) && (mate < 0 || rank <= all->rank))
            mate = rank;
    }
    return mate >= 0 ? mate : first + all->rank % MAX(count, 1);
}

void part_ranks_init(part_ranks *out, size_t parts, cluster *peers)
{
    *out = (part_ranks){peers, parts, parts_of_rank(parts, peers->all.rank, peers->all.ranks)};
    for (size_t i = 0; i < parts; i++)
        out->servers[i] = choose_server(&peers->all, parts, i);
}

local_rank turn_to_copy(const part_ranks *parts, size_t part_index)
{
    const rank_map *all = &parts->peers->all;
    if (!part_is_on_host(parts, part_index))
        return parts->peers->local;
    local_rank turn = {-1, 0};
    for (int32_t rank = 0; rank < all->ranks; rank++)
        if (shares_host_with(all, rank) &&
            run_has(parts_of_rank(parts->count, rank, all->ranks), part_index)) {
            turn.index = rank == all->rank ? turn.count : turn.index;
            turn.count++;
        }
    return turn;
}
