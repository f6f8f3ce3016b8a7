/* Opening a dataset's folder. */
#include "base/file.h"
#include "dataset/format/manifest.h"

perch_status dataset_open_folder(perch_dataset *dataset, const char *path, perch_error *err)
{
    if (!path_exists(path))
        return fail_errno(err, "%s", path);
    if (!path_is_folder(path))
        return fail(err, PERCH_EFORMAT,
                    "%s is a file, and a dataset is a folder that `perch import` makes (a profile "
                    "serves `perch plan` only)",
                    path);
    dataset->path = arena_text(&dataset->pool, path);
    const char *manifest = path_join(&dataset->pool, path, MANIFEST_NAME);
    if (!dataset->path || !manifest)
        return fail_memory(err, "a dataset");
    if (!path_exists(manifest) && errno != EACCES)
        return fail(err, PERCH_EFORMAT,
                    "%s: not a dataset: it has no " MANIFEST_NAME "; `perch import` makes one",
                    path);
    TRY(manifest_read(manifest, dataset, err));
    atomic_store(&dataset->sealed, true);
    for (array_cursor at = {dataset}; next_array(&at);)
        if (!at.array->slices)
            TRY(array_open(at.array, err));
    return PERCH_OK;
}

perch_status perch_dataset_open(const char *path, perch_dataset **out, perch_error *err)
{
    REQUIRE(path, err);
    REQUIRE(out, err);
    perch_dataset *dataset;
    TRY(perch_dataset_create(&dataset, err));
    const perch_status status = dataset_open_folder(dataset, path, err);
    if (status == PERCH_OK)
        *out = dataset;
    else
        perch_dataset_close(dataset);
    return status;
}
