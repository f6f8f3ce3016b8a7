/* A source of several parts is first assembled whole, in a folder within the output's own that is
 * never published. Whatever clears the outer folder therefore clears it too. */
#include "base/file.h"
#include "dataset/format/manifest.h"
#include "dataset/import/assemble/assemble.h"
#include "dataset/partition/write.h"

/* The reader's scratch files go before the parts are written, so there are never three copies. */
static void release_arrays(import_source *source)
{
    for (size_t i = 0; i < source->type_count; i++) {
        const found_type *type = source->types[i];
        if (type->from)
            builder_release(&source->output, type->pairs.fd);
        for (size_t k = 0; k < type->arrays.count; k++)
            builder_release(&source->output, type->arrays.items[k].values.fd);
    }
}

static perch_status assemble_whole(import_source *source, import_source *inner, perch_error *err)
{
    const char *manifest;
    TRY(assemble(inner, err));
    release_arrays(source);
    TRY(source_join(source, inner->output.place.folder, MANIFEST_NAME, &manifest, err));
    TRY(file_replace(manifest, manifest_write, inner->output.dataset, err));
    return perch_dataset_open(inner->output.place.folder, &source->whole, err);
}

static perch_status divide(import_source *source, perch_error *err)
{
    const perch_dataset *whole = source->whole;
    const uint8_t **owners =
        arena_alloc(source_pool(source), whole->node_type_count, sizeof *owners);
    if (!owners)
        return fail_memory(err, "the nodes' parts");
    for (size_t i = 0; i < whole->node_type_count; i++) {
        found_type *nodes;
        TRY(source_nodes(source, whole->nodes[i].name, &nodes, err));
        owners[i] = nodes->owners;
    }
    TRY(partition_check(whole, source->part_count, err));
    json_auto_t *report = NULL;
    return partition_fill(&source->output, whole, owners, source->part_count, UINT64_MAX, &report,
                          err);
}

perch_status assemble_in_parts(import_source *source, perch_error *err)
{
    const char *place;
    TRY(source_join(source, source->output.place.folder, ".whole", &place, err));
    import_source inner = *source;
    perch_status status = builder_begin(&inner.output, place, source->output.observer, err);
    if (status == PERCH_OK)
        status = assemble_whole(source, &inner, err);
    if (status == PERCH_OK)
        status = divide(source, err);
    builder_end(&inner.output);
    return status;
}
