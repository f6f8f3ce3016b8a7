#include "dataset/format/array.h"

#include "base/checked.h"
#include "base/file.h"
#include "base/names.h"
#include "base/npy.h"
#include "base/pages.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

perch_status array_map(stored_array *array, int fd, uint64_t file_bytes, uint64_t data_offset,
                       perch_error *err)
{
    void *mapping = mmap(NULL, file_bytes, PROT_READ, MAP_SHARED, fd, 0);
    if (mapping == MAP_FAILED) {
        error_set_errno(err, errno, "cannot map %s", array->path);
        close(fd);
        return PERCH_EIO;
    }
    array->mapping = mapping;
    array->mapped_bytes = file_bytes;
    array->fd = fd;
    array->data_offset = data_offset;
    array->view.data = (const char *)mapping + data_offset;
    return PERCH_OK;
}

static perch_status move_to_pages(stored_array *array, int fd, uint64_t data_offset, buffer *pages,
                                  perch_error *err)
{
    const uint64_t bytes = array_bytes(&array->view);
    const uint64_t range = 16 * MIB;
    TRY(buffer_reserve(pages, buffer_footprint(MAX(bytes, 1)), array->path, err));
    for (uint64_t at = 0; at < bytes; at += range) {
        const size_t count = MIN(range, bytes - at);
        TRY(file_read_at(fd, (char *)pages->data + at, count, data_offset + at, array->path, err));
        /* So that there is never a second copy of it all. */
        fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)(data_offset + at),
                  (off_t)count);
    }
    return PERCH_OK;
}

perch_status array_absorb(stored_array *array, int fd, uint64_t data_offset, perch_error *err)
{
    buffer pages = {0};
    const perch_status status = move_to_pages(array, fd, data_offset, &pages, err);
    close(fd);
    if (status != PERCH_OK) {
        buffer_free(&pages);
        return status;
    }
    array->view.data = array->mapping = pages.data;
    array->mapped_bytes = pages.capacity;
    array->fd = -1;
    return PERCH_OK;
}

void array_unmap(stored_array *array)
{
    if (!array->mapping)
        return;
    if (array->watch)
        guard_release(array->watch->guard);
    free(array->watch);
    array->watch = NULL;
    munmap(array->mapping, array->mapped_bytes);
    if (array->fd >= 0)
        close(array->fd);
    array->mapping = NULL;
}

void array_release_pages(stored_array *array)
{
    if (array->file && array->mapping)
        madvise(array->mapping, array->mapped_bytes, MADV_DONTNEED);
}

perch_status array_read(const stored_array *array, uint64_t offset, size_t bytes, void *out,
                        perch_error *err)
{
    if (array->file)
        return file_read_at(array->fd, out, bytes, array->data_offset + offset, array->path, err);
    if (bytes)
        memcpy(out, (const char *)array->view.data + offset, bytes);
    return PERCH_OK;
}

/* `state` is from before the header was read. */
static perch_status watch_start(stored_array *array, const file_state *state, perch_error *err)
{
    file_watch *watch = array->watch = malloc(sizeof *watch);
    if (!watch)
        return fail_memory(err, array->path);
    *watch = (file_watch){*state, file_state_settles_at(state),
                          guard_mapping(array->mapping, array->mapped_bytes), FILE_UNCHECKED};
    return watch->guard ? PERCH_OK
                        : fail(err, PERCH_EIO, "%s: too many files are open", array->path);
}

perch_status refuse_file(const stored_array *array, const char *fault, perch_error *err)
{
    const size_t folder_length = size_sub(strlen(array->path), strlen(array->file) + 1);
    return fail(err, PERCH_EFORMAT, "%s: %s.%s " ACCEPT_ADVICE("%.*s"), array->path, fault,
                starts_with(array->file, "part-") ? " It may be from another partition." : "",
                folder_length ? (int)folder_length : 1, folder_length ? array->path : ".");
}

perch_status refuse_id(const stored_array *ids, int64_t entry, int64_t id, int64_t limit,
                       perch_error *err)
{
    return fail(err, PERCH_ERANGE,
                "%s: entry %" PRId64 " is %" PRId64 ", but ids must be below %" PRId64
                " and not negative",
                ids->path, entry, id, limit);
}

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

static perch_status read_header(const stored_array *array, int fd, file_state *state,
                                npy_header *header, perch_error *err)
{
    TRY(file_state_read(fd, array->path, state, err));
    TRY(npy_read_header(fd, state->bytes, array->path, header, err));
    return check_layout(array, header, err);
}

perch_status array_adopt_header(stored_array *array, perch_error *err)
{
    int fd;
    npy_header header;
    TRY(file_open(array->path, &fd, NULL, err));
    const perch_status status = read_header(array, fd, &(file_state){0}, &header, err);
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
    file_state state;
    npy_header header;
    TRY(file_open(array->path, &fd, NULL, err));
    perch_status status = read_header(array, fd, &state, &header, err);
    if (status == PERCH_OK)
        status = check_header(array, &header, err);
    if (status != PERCH_OK) {
        close(fd);
        return status;
    }
    TRY(array_map(array, fd, state.bytes, header.data_offset, err));
    status = watch_start(array, &state, err);
    if (status != PERCH_OK)
        array_unmap(array);
    return status;
}

perch_status check_caller_array(const perch_array *array, const char *name, perch_error *err)
{
    if (!array)
        return fail(err, PERCH_EINVAL, "%s is NULL", name);
    if (array->device.kind != PERCH_CPU)
        return fail(err, PERCH_EUNSUPPORTED, "%s is not in host memory", name);
    const size_t size = dtype_size(array->dtype);
    if (size == 0)
        return fail(err, PERCH_EINVAL, "%s has an unknown dtype, %d", name, (int)array->dtype);
    if (array->ndim < 1 || array->ndim > 2 || array->shape[0] < 0 || array_width(array) < 0 ||
        size_mul((uint64_t)array->shape[0], (uint64_t)array_width(array)) > INT64_MAX / 16)
        return fail(err, PERCH_EINVAL, "%s must have one or two dimensions of a possible size",
                    name);
    if (!array->data && array_bytes(array) > 0)
        return fail(err, PERCH_EINVAL, "%s has no data", name);
    if ((uintptr_t)array->data % size != 0)
        return fail(err, PERCH_EINVAL, "%s is not aligned for its dtype", name);
    return PERCH_OK;
}
