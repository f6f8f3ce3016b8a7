/* The arrays that follow from the nodes' owners: the edges' owners, and the parts' halos. */
#ifndef PERCH_DATASET_PARTITION_OWNERS_AND_HALOS_H
#define PERCH_DATASET_PARTITION_OWNERS_AND_HALOS_H

#include "dataset/partition/scatter.h"

/* Lists are not in the order of ids, so owners are collected for as many ids as `memory` holds, in
 * one pass over the lists each. `owners` are those of the destinations. */
perch_status write_edge_owners(array_place place, const perch_dataset *whole,
                               const edge_type *edges, const uint8_t *owners, uint64_t memory,
                               stored_array *out, perch_error *err);

/* Comes after all the lists. Adds the entries that name a halo node to `cut_entries`.
 */
perch_status write_halo(array_place place, size_t type, const uint8_t *owners, int64_t *cut_entries,
                        perch_error *err);

#endif
