#include "dataset/partition/balance.h"

#include "base/names.h"
#include "base/observer.h"

#include <math.h>
#include <string.h>

#define NOTABLE_IMBALANCE 0.10

static const char *const load_names[LOADS] = {"nodes", "edges", "train"};
static const char *const load_words[LOADS] = {"nodes", "edges", "training nodes"};

perch_status read_balances(const char *list, bool balances[LOADS], perch_error *err)
{
    for (int load = 0; load < LOADS; load++)
        balances[load] = !list;
    while (list) {
        const size_t length = strcspn(list, ",");
        int load = 0;
        while (load < LOADS &&
               (strlen(load_names[load]) != length || !starts_with(list, load_names[load])))
            load++;
        if (load == LOADS)
            return fail(err, PERCH_EINVAL,
                        "cannot balance '%.*s': the loads are nodes, edges and train", (int)length,
                        list);
        balances[load] = true;
        list = list[length] ? list + length + 1 : NULL;
    }
    return PERCH_OK;
}

perch_status settle_balances(const walked_graph *graph, bool were_named, bool balances[LOADS],
                             perch_error *err)
{
    for (int load = 0; load < LOADS; load++) {
        if (were_named && balances[load] && graph->totals[load] == 0)
            return fail(err, PERCH_EINVAL, "cannot balance '%s': the dataset has no %s",
                        load_names[load], load_words[load]);
        balances[load] &= graph->totals[load] > 0;
    }
    return PERCH_OK;
}

static double weigh_imbalance(const json_t *parts, const partition_request *request, int load)
{
    double total = 0;
    for (size_t i = 0; i < request->parts; i++)
        total += json_number_at(json_array_get(parts, i), load_names[load]);
    const double even = total / (double)request->parts;
    double furthest = 0;
    for (size_t i = 0; i < request->parts; i++)
        furthest =
            fmax(furthest, fabs(json_number_at(json_array_get(parts, i), load_names[load]) - even));
    if (request->balances[load] &&
        furthest > fmax(NOTABLE_IMBALANCE * even, 1)) /* not just rounding */
        log_warning(request->observer,
                    "a part's %s are %.0f%% from an even share; fewer parts are easier to balance",
                    load_words[load], 100 * furthest / even);
    return total > 0 ? furthest / even : 0;
}

json_t *describe_imbalance(const json_t *parts, const partition_request *request)
{
    json_t *imbalance = json_object();
    for (int load = 0; load < LOADS; load++)
        json_put(&imbalance, load_names[load], json_real(weigh_imbalance(parts, request, load)));
    return imbalance;
}
