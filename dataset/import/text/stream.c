#include "dataset/import/text/stream.h"

#include "base/checked.h"
#include "base/file.h"
#include "dataset/import/source/unpacking.h"

#include <string.h>
#include <unistd.h>

enum { LEAST_READ = 1 << 16 };

static perch_status read_bytes(text_stream *stream, void *out, size_t wanted, size_t *got,
                               perch_error *err)
{
    const int count = gzread(stream->file, out, (unsigned)wanted);
    int code;
    gzerror(stream->file, &code);
    if (code == Z_ERRNO)
        return fail_errno(err, "cannot read %s", stream->path);
    if (code == Z_MEM_ERROR)
        return fail_memory(err, stream->path);
    if (count < 0 || code != Z_OK)
        return fail(err, PERCH_EFORMAT, "%s: the gzip data is %s", stream->path,
                    code == Z_BUF_ERROR ? "truncated" : "damaged");
    *got = (size_t)count;
    stream->exhausted = count == 0;
    return check_unpacking(stream->path, (uint64_t)gzoffset(stream->file),
                           (uint64_t)gztell(stream->file), err);
}

static perch_status read_decoded(text_stream *stream, char *out, size_t room, size_t *got,
                                 perch_error *err)
{
    TRY(buffer_reserve(&stream->raw, room / 2, "text", err));
    char *raw = stream->raw.data;
    TRY(read_bytes(stream, raw + stream->raw_length, room / 2 - stream->raw_length, got, err));
    stream->raw_length += *got;
    return text_decode(stream->path, stream->encoding, stream->exhausted, raw, &stream->raw_length,
                       out, got, err);
}

static perch_status read_more(text_stream *stream, size_t wanted, perch_error *err)
{
    TRY(buffer_reserve(&stream->text, stream->length + wanted + 1 + TEXT_PADDING, "text", err));
    char *text = stream->text.data;
    size_t got = 0;
    TRY((stream->encoding ? read_decoded(stream, text + stream->length, wanted, &got, err)
                          : read_bytes(stream, text + stream->length, wanted, &got, err)));
    if (memchr(text + stream->length, '\0', got))
        return fail(err, PERCH_EFORMAT,
                    "%s: it has zero bytes, so it is not text, nor UTF-16 with a byte-order mark; "
                    "save it as UTF-8, plain or gzipped",
                    stream->path);
    stream->length += got;
    if (stream->exhausted && stream->length > 0 && text[stream->length - 1] != '\n')
        text[stream->length++] = '\n';
    memset(text + stream->length, 0, TEXT_PADDING);
    return PERCH_OK;
}

perch_status stream_fill(text_stream *stream, size_t bytes, perch_error *err)
{
    while (stream->length < bytes && !stream->exhausted)
        TRY(read_more(stream, MAX(bytes - stream->length, LEAST_READ), err));
    return PERCH_OK;
}

static perch_status skip_byte_order_mark(text_stream *stream, perch_error *err)
{
    char start[4] = {0};
    size_t got;
    TRY(read_bytes(stream, start, sizeof start - 1, &got, err));
    const size_t mark = text_mark(start, &stream->encoding);
    if (gzrewind(stream->file) != 0)
        return fail_errno(err, "cannot read %s", stream->path);
    TRY(read_bytes(stream, start, mark, &got, err));
    stream->exhausted = false;
    return PERCH_OK;
}

perch_status stream_open(text_stream *stream, const char *path, perch_error *err)
{
    *stream = (text_stream){.path = path};
    int fd;
    TRY(file_open(path, &fd, &stream->file_bytes, err));
    stream->file = gzdopen(fd, "r");
    if (!stream->file) {
        close(fd);
        return fail_memory(err, path);
    }
    gzbuffer(stream->file, LEAST_READ);
    TRY(skip_byte_order_mark(stream, err));
    return stream_fill(stream, 1, err);
}

perch_status stream_take(text_stream *stream, size_t bytes, buffer *block, perch_error *err)
{
    const size_t rest = stream->length - bytes;
    TRY(buffer_reserve(block, rest + TEXT_PADDING, "text", err));
    memcpy(block->data, (const char *)stream->text.data + bytes, rest + TEXT_PADDING);
    const buffer taken = stream->text;
    stream->text = *block;
    stream->length = rest;
    *block = taken;
    return PERCH_OK;
}

void stream_close(text_stream *stream)
{
    if (stream->file)
        gzclose(stream->file);
    buffer_free(&stream->text);
    buffer_free(&stream->raw);
    *stream = (text_stream){0};
}
