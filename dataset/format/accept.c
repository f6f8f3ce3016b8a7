/* `perch verify --accept`: a manifest for the files as they are, if they make a sound dataset. */
#include "base/file.h"
#include "base/options.h"
#include "dataset/format/check.h"
#include "dataset/format/integrity.h"
#include "dataset/format/manifest.h"
#include "dataset/format/parts.h"

#include <perch/tools.h>

#include <stdlib.h>

typedef struct acceptance {
    perch_dataset *dataset;
    perch_observer observer;
    json_t *changed; /* the files whose checksums are new */
} acceptance;

static perch_status accept_file(acceptance *work, stored_array *file, perch_error *err)
{
    const uint64_t recorded = file->checksum;
    TRY(array_accept(file, &work->observer, err));
    if (file->checksum != recorded)
        json_push(&work->changed, json_text(file->file));
    return PERCH_OK;
}

static perch_status accept_slice(acceptance *work, stored_array *slice, perch_error *err)
{
    TRY(array_adopt_header(slice, err));
    TRY(array_open(slice, err));
    const perch_status status = accept_file(work, slice, err);
    array_unmap(slice);
    return status;
}

/* An absent part keeps its record. */
static perch_status accept_slices(acceptance *work, stored_array *array, perch_error *err)
{
    const stored_array *first = &array->slices[0];
    int64_t rows = 0;
    for (size_t part = 0; part < work->dataset->part_count; part++) {
        stored_array *slice = &array->slices[part];
        if (part_is_present(work->dataset, part))
            TRY(accept_slice(work, slice, err));
        if (slice->view.dtype != first->view.dtype || slice->view.ndim != first->view.ndim ||
            array_width(&slice->view) != array_width(&first->view))
            return fail(err, PERCH_EFORMAT,
                        "%s: its dtype or width is not that of %s; change every part's alike, and "
                        "accept them where all the parts are",
                        slice->path, first->path);
        rows += slice->view.shape[0];
    }
    array->view = first->view;
    array->view.shape[0] = rows;
    return PERCH_OK;
}

/* Reading the new manifest back holds the slices' new shapes to the rules of the format. */
static perch_status check_description(const perch_dataset *dataset, const char *path,
                                      perch_error *err)
{
    const char *text;
    perch_dataset *copy CLEANUP(dataset_drop) = NULL;
    TRY(perch_dataset_create(&copy, err));
    copy->path = dataset->path;
    TRY(text_write(&copy->pool, manifest_write, dataset, "a manifest", &text, err));
    return manifest_parse(text, path, copy, err);
}

static perch_status accept_folder(acceptance *work, const char *folder, perch_error *err)
{
    perch_dataset *dataset = work->dataset;
    dataset->takes_files_as_found = true;
    TRY(dataset_open_folder(dataset, folder, err));
    const char *path = path_join(&dataset->pool, folder, MANIFEST_NAME);
    if (!path)
        return fail_memory(err, "a path");
    for (array_cursor at = {dataset}; next_array(&at);)
        TRY((at.array->slices ? accept_slices : accept_file)(work, at.array, err));
    for (size_t i = 0; i < dataset->edge_type_count; i++)
        TRY(check_offsets(&dataset->edges[i], &dataset->edges[i].max_degree, err));
    TRY(check_description(dataset, path, err));
    TRY(verify_common_ids(dataset, err));
    for (size_t part = 0; dataset->part_count > 1 && part < dataset->part_count; part++)
        if (part_is_present(dataset, part))
            TRY(check_part(dataset, part, &work->observer, err));
    TRY(confirm_whole_files(dataset, err));
    return file_replace(path, manifest_write, dataset, err);
}

static void acceptance_end(acceptance *work)
{
    json_decref(work->changed);
    perch_dataset_close(work->dataset);
}

perch_status perch_accept(const char *dataset, const perch_observer *observer, char **json,
                          perch_error *err)
{
    REQUIRE(dataset, err);
    REQUIRE(json, err);
    acceptance work CLEANUP(acceptance_end) = {.changed = json_array()};
    TRY(OPTIONS_COPY(&work.observer, observer, err));
    TRY(perch_dataset_create(&work.dataset, err));
    TRY(accept_folder(&work, dataset, err));
    char *text;
    json_t *facts;
    TRY(perch_dataset_describe(work.dataset, &text, err));
    TRY(json_adopt(text, &facts, err));
    json_put(&facts, "accepted", json_incref(work.changed));
    return json_finish(facts, json, err);
}
