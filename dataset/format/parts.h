/* The rules of a dataset in several parts, for the writer, the checks and the readers alike. */
#ifndef PERCH_DATASET_FORMAT_PARTS_H
#define PERCH_DATASET_FORMAT_PARTS_H

#include "dataset/format/dataset.h"

/* Whether this host has the part's folder. */
bool part_is_present(const perch_dataset *dataset, size_t part);

/* The entries of a part's lists, and the nodes of its halos, over all types. */
int64_t part_edges(const perch_dataset *dataset, size_t part);
int64_t part_halo(const perch_dataset *dataset, size_t part);

/* Every owner must be a part, and every slice have the rows that the owners and the offsets give
 * it. This reads those through, and needs no part's folder. */
perch_status check_ownership(const perch_dataset *dataset, perch_error *err);

/* Checks the ids that the slices of a part hold, after check_ownership. */
perch_status check_part(const perch_dataset *dataset, size_t part, const perch_observer *observer,
                        perch_error *err);

/* Whether an entry of a type with added reverses is the user's edge, given the byte of `ascending`
 * that holds its id's bit. */
static inline bool is_users_edge(uint8_t ascending, int64_t id, int64_t source, int64_t destination)
{
    return (ascending >> id % 8 & 1) == (source <= destination);
}

/* Makes the bitset `halo` the other parts' nodes of a type that the lists of `part` name, and
 * counts the entries that name them. `owners` are those of that type. Opens the part's slices. */
perch_status part_find_halo(const perch_dataset *dataset, size_t part, size_t type,
                            const uint8_t *owners, uint64_t *halo, int64_t *cut_entries,
                            perch_error *err);

#endif
