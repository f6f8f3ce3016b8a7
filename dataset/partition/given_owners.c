/* Writing parts that the caller has chosen. */
#include "base/options.h"
#include "dataset/format/check.h"
#include "dataset/partition/write.h"

#include <perch/tools.h>

#include <inttypes.h>

static perch_status check_owners(const node_type *nodes, const perch_array *owners, int64_t parts,
                                 perch_error *err)
{
    TRY(check_caller_array(owners, "owners", err));
    if (owners->dtype != PERCH_U8 || owners->ndim != 1 || owners->shape[0] != nodes->count)
        return fail(err, PERCH_EINVAL,
                    "the owners of '%s' must be a u8 for each of its %" PRId64 " nodes",
                    nodes->name, nodes->count);
    const uint8_t *part = owners->data;
    for (int64_t node = 0; node < nodes->count; node++)
        if (part[node] >= parts)
            return fail(err, PERCH_ERANGE,
                        "node %" PRId64 " of '%s' is given to part %d, but there are %" PRId64,
                        node, nodes->name, part[node], parts);
    return PERCH_OK;
}

static perch_status check_options(const perch_parts_options *options, perch_error *err)
{
    REQUIRE(options->dataset, err);
    REQUIRE(options->output, err);
    REQUIRE(options->owners, err);
    const perch_dataset *whole = options->dataset;
    if (options->parts < 0)
        return fail(err, PERCH_EINVAL, "the number of parts cannot be negative");
    TRY(partition_check(whole, (size_t)options->parts, err));
    if (options->owner_count != whole->node_type_count || options->owner_count == 0)
        return fail(err, PERCH_EINVAL,
                    "there are owners for %zu node types, but the dataset has %zu",
                    options->owner_count, whole->node_type_count);
    for (size_t i = 0; i < whole->node_type_count; i++)
        TRY(check_owners(&whole->nodes[i], &options->owners[i], options->parts, err));
    return PERCH_OK;
}

perch_status perch_write_parts(const perch_parts_options *options, const perch_observer *observer,
                               char **json, perch_error *err)
{
    REQUIRE(options, err);
    REQUIRE(json, err);
    perch_parts_options own;
    perch_observer watcher;
    TRY(OPTIONS_COPY(&own, options, err));
    TRY(OPTIONS_COPY(&watcher, observer, err));
    TRY(check_options(&own, err));
    /* The parts get checksums of their own, which would vouch for any damage that was copied. */
    if (own.dataset->path)
        TRY(check_whole_files(own.dataset, &watcher, err));
    arena pool CLEANUP(arena_free) = {0};
    const uint8_t **owners = arena_alloc(&pool, own.owner_count, sizeof *owners);
    if (!owners)
        return fail_memory(err, "the nodes' owners");
    for (size_t i = 0; i < own.owner_count; i++)
        owners[i] = own.owners[i].data;
    json_t *report;
    TRY(partition_write(own.dataset, owners, (size_t)own.parts, own.output, &watcher, &report,
                        err));
    return json_finish(report, json, err);
}
