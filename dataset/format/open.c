/* Opening a dataset's folder. */
#include "base/file.h"
#include "base/npy.h"
#include "dataset/format/integrity.h"
#include "dataset/format/manifest.h"

#include <unistd.h>

static perch_status check_layout(const stored_array *array, const npy_header *header,
                                 perch_error *err)
{
    if (header->ndim > 0 && header->width > 0 && !header->big_endian && !header->column_major &&
        header->data_offset % sizeof(int64_t) == 0)
        return PERCH_OK;
    return fail(err, PERCH_EFORMAT,
                "%s: its layout is not a dataset's, which is rows of little-endian numbers, one "
                "after another; save numpy.ascontiguousarray of it",
                array->path);
}

static perch_status check_header(const stored_array *array, const npy_header *header,
                                 perch_error *err)
{
    const perch_array *view = &array->view;
    if (header->dtype == view->dtype && header->ndim == view->ndim &&
        header->rows == view->shape[0] && header->width == array_width(view))
        return PERCH_OK;
    return refuse_file(array, "its dtype or shape is not what " MANIFEST_NAME " says", err);
}

static perch_status read_header(const stored_array *array, int fd, file_stamp *stamp,
                                npy_header *header, perch_error *err)
{
    TRY(stamp_take(fd, array->path, stamp, err));
    TRY(npy_read_header(fd, stamp->bytes, array->path, header, err));
    return check_layout(array, header, err);
}

perch_status array_adopt_header(stored_array *array, perch_error *err)
{
    int fd;
    npy_header header;
    TRY(file_open(array->path, &fd, NULL, err));
    const perch_status status = read_header(array, fd, &(file_stamp){0}, &header, err);
    close(fd);
    TRY(status);
    array->view = (perch_array){.dtype = header.dtype,
                                .ndim = header.ndim,
                                .shape = {header.rows, header.ndim == 2 ? header.width : 0}};
    return PERCH_OK;
}

perch_status array_open(stored_array *array, perch_error *err)
{
    int fd;
    file_stamp stamp;
    npy_header header;
    TRY(file_open(array->path, &fd, NULL, err));
    perch_status status = read_header(array, fd, &stamp, &header, err);
    if (status == PERCH_OK)
        status = check_header(array, &header, err);
    if (status != PERCH_OK) {
        close(fd);
        return status;
    }
    TRY(array_map(array, fd, stamp.bytes, header.data_offset, err));
    status = watch_start(array, &stamp, err);
    if (status != PERCH_OK)
        array_unmap(array);
    return status;
}

static perch_status open_whole_array(stored_array *array, void *context, perch_error *err)
{
    (void)context;
    return array->pieces ? PERCH_OK : array_open(array, err);
}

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
    return dataset_each_array(dataset, open_whole_array, NULL, err);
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
