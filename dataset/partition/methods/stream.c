/* Fennel (Tsourakakis and others, 2014), restreamed (Nishimura and Ugander, 2013), with three
 * loads.
 *
 * Each node in turn goes to the part with the most of its neighbours, less the price of the room
 * that it takes there. Room costs the square root of how full the part is, as in Fennel. Beyond a
 * tolerance on either side of even the price turns, and more steeply after each pass that ends
 * uneven. Unlike a hard limit, that moves first the nodes that lose least by it, and has an answer
 * for a node that fits nowhere. */
#include "dataset/partition/methods/methods.h"

#include "base/checked.h"
#include "base/mix.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MOST_PASSES = 20 };

#define FENNEL_GAMMA 1.5
#define FIRST_STEEPNESS 2.0
#define LAST_STEEPNESS 512.0
#define TOLERANCE 0.03
#define WORST_BALANCE 0.05 /* further from even than this calls for another pass */
#define LEAST_GAIN 0.002   /* and so does uncutting this share of the edges */
#define SEED_BONUS 0.25    /* in neighbours, for one part chosen at random in the first pass */

typedef struct streamer {
    const partition_request *request;
    uint8_t *owners;
    bool all_placed;
    double per_even[LOADS]; /* 1 / a part's even load, or 0 if it is not balanced */
    double price_unit;      /* in neighbours */
    double steepness;
    int64_t loads[LOADS][MOST_PARTS];
    double fill[LOADS][MOST_PARTS]; /* 1 is even */
    double root_fill[LOADS][MOST_PARTS];
    int64_t near[MOST_PARTS]; /* the neighbours of the node in hand, by part */

    /* Of the pass in hand. */
    int64_t moves;
    int64_t gain;
    int64_t cut; /* only when weighing */
} streamer;

static void start(streamer *self, const partition_request *request, uint8_t *owners)
{
    const walked_graph *graph = request->graph;
    *self = (streamer){.request = request, .steepness = FIRST_STEEPNESS};
    self->owners = owners;
    size_t kinds = 0;
    for (int load = 0; load < LOADS; load++)
        if (request->balances[load]) {
            self->per_even[load] = (double)request->parts / (double)graph->totals[load];
            kinds++;
        }
    const double edges = (double)MAX(graph->neighbours / 2, graph->totals[LOAD_NODES]);
    self->price_unit = FENNEL_GAMMA * edges / (double)(request->parts * kinds);
}

static void add_load(streamer *self, size_t part, const int64_t loads[LOADS], int sign)
{
    for (int load = 0; load < LOADS; load++) {
        self->loads[load][part] += sign * loads[load];
        self->fill[load][part] = (double)self->loads[load][part] * self->per_even[load];
        self->root_fill[load][part] = sqrt(self->fill[load][part]);
    }
}

static void count_neighbours(void *context, int64_t node, int64_t first, const int64_t *ids,
                             int64_t count)
{
    streamer *self = context;
    const uint8_t *owners = self->owners + first;
    const int64_t itself = node - first;
    const int64_t unplaced = self->all_placed ? INT64_MAX : itself;
    for (int64_t i = 0; i < count; i++)
        self->near[owners[ids[i]]] += (ids[i] < unplaced) & (ids[i] != itself);
}

static void charge_for_room(const streamer *self, int load, double taken, double *scores)
{
    /* Until every node is placed, no part is too empty. */
    const double least = self->all_placed ? 1 - TOLERANCE : 0;
    for (size_t part = 0; part < self->request->parts; part++) {
        const double midway = self->fill[load][part] + taken / 2;
        const double beyond = midway - MIN(MAX(midway, least), 1 + TOLERANCE);
        const double price = self->root_fill[load][part] + self->steepness * beyond;
        scores[part] -= self->price_unit * taken * price;
    }
}

/* `favourite` wins a tie. */
static size_t best_part(const streamer *self, const int64_t loads[LOADS], size_t favourite)
{
    double scores[MOST_PARTS];
    for (size_t part = 0; part < self->request->parts; part++)
        scores[part] =
            (double)self->near[part] + (part == favourite && !self->all_placed ? SEED_BONUS : 0);
    for (int load = 0; load < LOADS; load++)
        if (loads[load] && self->request->balances[load])
            charge_for_room(self, load, (double)loads[load] * self->per_even[load], scores);
    size_t best = favourite;
    for (size_t part = 0; part < self->request->parts; part++)
        if (scores[part] > scores[best])
            best = part;
    return best;
}

static void place_node(void *context, int64_t node, const int64_t loads[LOADS])
{
    streamer *self = context;
    const partition_request *request = self->request;
    const size_t before = self->all_placed
                              ? self->owners[node]
                              : mix_below(mix(request->seed, (uint64_t)node), request->parts);
    if (self->all_placed)
        add_load(self, before, loads, -1);
    const size_t after = best_part(self, loads, before);
    add_load(self, after, loads, 1);
    self->owners[node] = (uint8_t)after;
    self->moves += after != before;
    self->gain += self->near[after] - self->near[before];
    memset(self->near, 0, request->parts * sizeof *self->near);
}

static bool is_balanced(const streamer *self)
{
    for (int load = 0; load < LOADS; load++)
        for (size_t part = 0; self->request->balances[load] && part < self->request->parts; part++)
            if (fabs(self->fill[load][part] - 1) > MAX(WORST_BALANCE, self->per_even[load]))
                return false;
    return true;
}

static perch_status run_pass(streamer *self, int pass, perch_error *err)
{
    const walked_graph *graph = self->request->graph;
    const graph_visitor visitor = {self, count_neighbours, place_node};
    char task[32];
    snprintf(task, sizeof task, "placing nodes, pass %d", pass);
    self->moves = self->gain = 0;
    TRY(graph->walk(graph->context, &visitor, task, err));
    self->all_placed = true;
    return PERCH_OK;
}

static perch_status restream(streamer *self, perch_error *err)
{
    const double least_gain = LEAST_GAIN * (double)self->request->graph->neighbours / 2;
    for (int pass = 2; pass <= MOST_PASSES; pass++) {
        TRY(run_pass(self, pass, err));
        if (!is_balanced(self) && self->steepness < LAST_STEEPNESS)
            self->steepness *= 2;
        else if (self->moves == 0 || fabs((double)self->gain) <= least_gain)
            break;
    }
    return PERCH_OK;
}

perch_status partition_by_streaming(const partition_request *request, uint8_t *owners,
                                    perch_error *err)
{
    streamer self;
    start(&self, request, owners);
    TRY(run_pass(&self, 1, err));
    return restream(&self, err);
}

static void weigh_node(void *context, int64_t node, const int64_t loads[LOADS])
{
    streamer *self = context;
    add_load(self, self->owners[node], loads, 1);
    for (size_t part = 0; part < self->request->parts; part++) {
        self->cut += part == self->owners[node] ? 0 : self->near[part];
        self->near[part] = 0;
    }
}

static perch_status weigh(streamer *self, const partition_request *request, uint8_t *owners,
                          perch_error *err)
{
    start(self, request, owners);
    self->all_placed = true;
    const graph_visitor visitor = {self, count_neighbours, weigh_node};
    return request->graph->walk(request->graph->context, &visitor, "weighing parts", err);
}

perch_status partition_rebalance(const partition_request *request, uint8_t *owners,
                                 partition_quality *quality, perch_error *err)
{
    streamer self;
    TRY(weigh(&self, request, owners, err));
    if (!is_balanced(&self)) {
        TRY(restream(&self, err));
        TRY(weigh(&self, request, owners, err));
    }
    *quality = (partition_quality){is_balanced(&self), self.cut};
    return PERCH_OK;
}
