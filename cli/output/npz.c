#include "cli/output/npz.h"

#include "base/arena.h"
#include "base/npy.h"
#include "base/output.h"

#include <zip.h>

/* libzip reads the sources only when the archive is closed, so what they point to lives in `pool`.
 */
static bool add_member(zip_t *archive, arena *pool, const perch_batch_entry *entry, bool typed)
{
    const char *name =
        arena_printf(pool, "%s%s%s.npy", typed ? entry->type : "", typed ? "/" : "", entry->name);
    char *header = arena_alloc(pool, NPY_HEADER_BYTES, 1);
    if (!name || !header)
        return false;
    npy_format_header(&entry->array, header);
    const zip_buffer_fragment_t fragments[] = {
        {(zip_uint8_t *)header, NPY_HEADER_BYTES},
        {(zip_uint8_t *)entry->array.data, array_bytes(&entry->array)}};
    zip_source_t *source =
        zip_source_buffer_fragment(archive, fragments, fragments[1].length ? 2 : 1, 0);
    const zip_int64_t index = source ? zip_file_add(archive, name, source, ZIP_FL_ENC_UTF_8) : -1;
    if (index < 0) {
        zip_source_free(source);
        return false;
    }
    /* A fixed date, so that equal batches make equal files. */
    enum { FIRST_OF_1980 = 1 << 5 | 1 };
    return zip_set_file_compression(archive, (zip_uint64_t)index, ZIP_CM_STORE, 0) == 0 &&
           zip_file_set_dostime(archive, (zip_uint64_t)index, 0, FIRST_OF_1980, 0) == 0;
}

static perch_status is_batch(FILE *stream, const void *path, bool *fits, perch_error *err)
{
    (void)stream, (void)err;
    zip_t *archive = zip_open(path, ZIP_RDONLY, NULL);
    *fits = archive && zip_name_locate(archive, "num_sampled_nodes.npy", ZIP_FL_NODIR) >= 0;
    if (archive)
        zip_discard(archive);
    return PERCH_OK;
}

perch_status write_batch_npz(const char *path, const perch_batch *batch, bool typed,
                             perch_error *err)
{
    TRY(output_check(path, "a batch", is_batch, path, err));
    zip_t *archive = zip_open(path, ZIP_CREATE | ZIP_TRUNCATE, NULL);
    if (!archive)
        return fail_errno(err, "cannot write %s", path);
    arena pool = {0};
    bool written = true;
    const perch_batch_entry *entry;
    for (size_t i = 0; written && (entry = perch_batch_entry_at(batch, i)); i++)
        written = add_member(archive, &pool, entry, typed);
    written = written && zip_close(archive) == 0;
    if (!written) {
        error_set(err, PERCH_EIO, "cannot write %s: %s", path, zip_strerror(archive));
        zip_discard(archive);
    }
    arena_free(&pool);
    return written ? PERCH_OK : PERCH_EIO;
}
