/* The loads that parts share evenly: which were asked for, and how even they came out. */
#ifndef PERCH_DATASET_PARTITION_BALANCE_H
#define PERCH_DATASET_PARTITION_BALANCE_H

#include "base/json.h"
#include "dataset/partition/methods/methods.h"

/* From names joined by commas. NULL is all of them. */
perch_status read_balances(const char *list, bool balances[LOADS], perch_error *err);

/* Drops the loads that the graph has none of, or refuses them if they `were_named`. */
perch_status settle_balances(const walked_graph *graph, bool were_named, bool balances[LOADS],
                             perch_error *err);

/* By load: how far the furthest of the reported `parts` is from even, as a share of even. Warns
 * where a load that was to be balanced is not. */
json_t *describe_imbalance(const json_t *parts, const partition_request *request);

#endif
