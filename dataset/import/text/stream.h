/* A text file's bytes as UTF-8, whether it is gzipped, UTF-16 or has a byte-order mark. */
#ifndef PERCH_DATASET_IMPORT_TEXT_STREAM_H
#define PERCH_DATASET_IMPORT_TEXT_STREAM_H

#include "base/pages.h"

#include <zlib.h>

/* Zeros follow the text, so that a reader may look a word past its end. */
enum { TEXT_PADDING = 32 };

typedef struct text_stream {
    const char *path;
    uint64_t file_bytes;
    buffer text; /* read, and not yet taken */
    size_t length;
    bool exhausted; /* the file has no more, and `text` is empty or ends with a line end */

    gzFile file;
    const char *encoding; /* NULL: UTF-8 */
    buffer raw;           /* what is not yet converted */
    size_t raw_length;
} text_stream;

/* Call stream_close whatever the result. */
perch_status stream_open(text_stream *stream, const char *path, perch_error *err);

/* Reads until `text` holds at least `bytes`, or the file ends. */
perch_status stream_fill(text_stream *stream, size_t bytes, perch_error *err);

/* Moves the first `bytes` of the text to `block`, by trading buffers with it. */
perch_status stream_take(text_stream *stream, size_t bytes, buffer *block, perch_error *err);

void stream_close(text_stream *stream);

#endif
