#include "dataset/format/writer.h"

#include "base/checked.h"
#include "base/file.h"
#include "base/observer.h"
#include "base/pages.h"

#include <fcntl.h>
#include <xxhash.h>

#define WRITE_BACK_BYTES (8 * MIB)
#define HASHED_AT_A_TIME (512 * KIB)

perch_status writer_append(array_writer *writer, const void *rows, int64_t count, perch_error *err)
{
    const uint64_t start = NPY_HEADER_BYTES + array_bytes(&writer->shape);
    writer->shape.shape[0] += count;
    const uint64_t end = NPY_HEADER_BYTES + array_bytes(&writer->shape);
    /* A scratch array goes by the name of the user's file that it was read from. */
    const char *name = writer->file ? writer->path : "a scratch file";
    TRY(file_write_at(writer->fd, rows, end - start, start, name, err));
    const uint64_t from = start - start % WRITE_BACK_BYTES;
    const uint64_t to = end - end % WRITE_BACK_BYTES;
    /* The disk may as well start while the rest is being made. The fsync reports any failure. */
    if (writer->file && from < to)
        sync_file_range(writer->fd, (off_t)from, (off_t)(to - from), SYNC_FILE_RANGE_WRITE);
    return PERCH_OK;
}

/* Going through a few at a time lets the compiler vectorise what overlaps. */
static void narrow_in_place(int64_t *ids, int64_t count)
{
    enum { GROUP = 32 };
    uint32_t narrow[GROUP];
    for (int64_t first = 0; first < count; first += GROUP) {
        const int64_t size = MIN(GROUP, count - first);
        for (int64_t i = 0; i < size; i++)
            narrow[i] = (uint32_t)ids[first + i];
        memcpy((char *)ids + first * sizeof *narrow, narrow, (size_t)size * sizeof *narrow);
    }
}

perch_status writer_append_ids(array_writer *writer, int64_t *ids, int64_t count, perch_error *err)
{
    if (dtype_size(writer->shape.dtype) == sizeof(uint32_t))
        narrow_in_place(ids, count * array_width(&writer->shape));
    return writer_append(writer, ids, count, err);
}

perch_status writer_finish(const array_writer *writer, perch_error *err)
{
    char header[NPY_HEADER_BYTES];
    npy_format_header(&writer->shape, header);
    return file_write_at(writer->fd, header, sizeof header, 0, writer->path, err);
}

matrix writer_matrix(const array_writer *writer)
{
    matrix written = matrix_of_array(&writer->shape, writer->path);
    written.fd = writer->fd;
    written.layout.data_offset = NPY_HEADER_BYTES;
    return written;
}

static void free_hash(XXH3_state_t **hash)
{
    XXH3_freeState(*hash);
}

perch_status hash_file(const hashed_file *file, const perch_observer *observer, uint64_t *out,
                       perch_error *err)
{
    XXH3_state_t *hash CLEANUP(free_hash) = XXH3_createState();
    buffer chunk CLEANUP(buffer_free) = {0};
    if (!hash)
        return fail_memory(err, "a checksum");
    const uint64_t unread = file->copy ? file->copy_offset : file->bytes;
    TRY(buffer_reserve(&chunk, MIN(unread, HASHED_AT_A_TIME), "a read buffer", err));
    XXH3_64bits_reset(hash);
    for (uint64_t at = 0, size; at < file->bytes; at += size) {
        size = MIN(HASHED_AT_A_TIME, (at < unread ? unread : file->bytes) - at);
        if (at < unread)
            TRY(file_read_at(file->fd, chunk.data, size, at, file->path, err));
        XXH3_64bits_update(hash, at < unread ? chunk.data : file->copy + (at - unread), size);
        TRY(report_progress(observer, "checksums", (int64_t)(at + size), (int64_t)file->bytes,
                            err));
    }
    *out = XXH3_64bits_digest(hash);
    return PERCH_OK;
}
