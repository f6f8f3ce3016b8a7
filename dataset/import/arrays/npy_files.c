/* Reading NumPy's files: a folder of .npy, or an .npz. */
#include "dataset/import/arrays/arrays.h"

#include "base/file.h"
#include "base/names.h"
#include "base/number.h"
#include "base/observer.h"
#include "dataset/import/source/unpacking.h"

#include <sys/stat.h>
#include <zip.h>

#define NPY_SUFFIX ".npy"

static perch_status add_npy(dataset_builder *work, const char *file_name, const matrix *values,
                            array_set *found, perch_error *err)
{
    arena *pool = &work->dataset->pool;
    const char *base = basename(file_name);
    const char *name = arena_printf(pool, "%.*s", (int)(strlen(base) - strlen(NPY_SUFFIX)), base);
    return name ? arrays_add(pool, found, (found_array){name, *values}, err)
                : fail_memory(err, "a name");
}

perch_status read_npy(dataset_builder *work, const char *path, matrix *out, perch_error *err)
{
    uint64_t bytes;
    *out = (matrix){.path = path};
    TRY(file_open(path, &out->fd, &bytes, err));
    TRY(builder_keep_fd(work, out->fd, err));
    return npy_read_header(out->fd, bytes, path, &out->layout, err);
}

perch_status read_npy_folder(dataset_builder *work, const char *path, array_set *found,
                             perch_error *err)
{
    char **names;
    size_t count;
    TRY(folder_list(&work->dataset->pool, path, &names, &count, err));
    for (size_t i = 0; i < count; i++) {
        const char *file = path_join(&work->dataset->pool, path, names[i]);
        if (!file)
            return fail_memory(err, "a path");
        if (!ends_with(file, NPY_SUFFIX)) {
            if (!path_is_folder(file))
                log_warning(work->observer, "%s is left out: it is not a .npy file", file);
            continue;
        }
        matrix values;
        TRY(read_npy(work, file, &values, err));
        TRY(add_npy(work, names[i], &values, found, err));
    }
    if (found->count == 0)
        return fail(err, PERCH_EFORMAT,
                    "%s holds no .npy files, such as edge_index.npy and x.npy, no OGB raw/ folder, "
                    "no GraphBolt metadata.yaml and no DGL partitions; name text files with "
                    "--edges, --features and --labels",
                    path);
    return PERCH_OK;
}

static perch_status unpack(const dataset_builder *work, zip_file_t *member, const char *path,
                           uint64_t bytes, int fd, perch_error *err)
{
    char chunk[1 << 16];
    /* Reading on to the end is what makes libzip check the CRC. */
    for (uint64_t done = 0;;) {
        const zip_int64_t got = zip_fread(member, chunk, sizeof chunk);
        if (got < 0)
            return fail(err, PERCH_EFORMAT, "%s: damaged: %s", path, zip_file_strerror(member));
        if (got == 0 && done == bytes)
            return PERCH_OK;
        if (got == 0 || done + (uint64_t)got > bytes)
            return fail(err, PERCH_EFORMAT, "%s: damaged: it does not unpack to its stated %s",
                        path, bytes_text(bytes).text);
        TRY(file_write_at(fd, chunk, (size_t)got, done, "a scratch file", err));
        done += (uint64_t)got;
        TRY(report_progress(work->observer, "unpacking", (int64_t)done, (int64_t)bytes, err));
    }
}

static perch_status read_member(dataset_builder *work, zip_t *archive, const char *archive_path,
                                zip_uint64_t index, array_set *found, perch_error *err)
{
    zip_stat_t entry;
    if (zip_stat_index(archive, index, 0, &entry) != 0)
        return fail(err, PERCH_EFORMAT, "%s: damaged: %s", archive_path, zip_strerror(archive));
    const char *path = arena_printf(&work->dataset->pool, "%s:%s", archive_path, entry.name);
    if (!path)
        return fail_memory(err, "a path");
    if (!ends_with(entry.name, NPY_SUFFIX)) {
        log_warning(work->observer, "%s is left out: it is not a .npy file", path);
        return PERCH_OK;
    }
    int fd;
    TRY(builder_scratch(work, &fd, err));
    zip_file_t *member = zip_fopen_index(archive, index, 0);
    if (!member)
        return fail(err, PERCH_EFORMAT, "%s: %s", path, zip_strerror(archive));
    const perch_status status = unpack(work, member, path, entry.size, fd, err);
    zip_fclose(member);
    TRY(status);
    matrix values = {.path = path, .fd = fd};
    TRY(npy_read_header(fd, entry.size, path, &values.layout, err));
    return add_npy(work, entry.name, &values, found, err);
}

static perch_status refuse_archive(const char *path, int code, perch_error *err)
{
    zip_error_t cause;
    zip_error_init_with_code(&cause, code);
    if (code == ZIP_ER_NOZIP)
        error_set(err, PERCH_EFORMAT, "%s: truncated, or not a ZIP archive", path);
    else
        error_set(err, PERCH_EFORMAT, "%s: %s", path, zip_error_strerror(&cause));
    zip_error_fini(&cause);
    return PERCH_EFORMAT;
}

/* Over the whole archive, because members may overlap. `unpack` holds each to what it states. */
static perch_status check_stated_sizes(const dataset_builder *work, zip_t *archive,
                                       const char *path, perch_error *err)
{
    struct stat file;
    if (stat(path, &file) != 0)
        return fail_errno(err, "%s", path);
    uint64_t total = 0;
    zip_stat_t entry;
    for (zip_int64_t i = 0; i < zip_get_num_entries(archive, 0); i++)
        if (zip_stat_index(archive, (zip_uint64_t)i, 0, &entry) == 0 &&
            ends_with(entry.name, NPY_SUFFIX))
            total = size_add(total, entry.size);
    TRY(check_unpacking(path, (uint64_t)file.st_size, total, err));
    TRY_AT(builder_check_room(work, total, "unpacking it", err), err, "%s", path);
    return PERCH_OK;
}

perch_status read_npz(dataset_builder *work, const char *path, array_set *found, perch_error *err)
{
    int code;
    zip_t *archive = zip_open(path, ZIP_RDONLY, &code);
    if (!archive)
        return refuse_archive(path, code, err);
    const size_t before = found->count;
    perch_status status = check_stated_sizes(work, archive, path, err);
    for (zip_int64_t i = 0; status == PERCH_OK && i < zip_get_num_entries(archive, 0); i++)
        status = read_member(work, archive, path, (zip_uint64_t)i, found, err);
    zip_discard(archive);
    if (status == PERCH_OK && found->count == before)
        return fail(err, PERCH_EFORMAT, "%s holds no .npy arrays", path);
    return status;
}
