/* The limit on decompression, for gzip and ZIP alike. */
#ifndef PERCH_DATASET_IMPORT_SOURCE_UNPACKING_H
#define PERCH_DATASET_IMPORT_SOURCE_UNPACKING_H

#include "base/checked.h"
#include "base/number.h"

/* Deflate passes this ratio only on data that is nearly all one byte. A mask may be, but is small.
 */
enum { MOST_GROWTH = 800 };
#define ALWAYS_UNPACKED (256 * MIB)

static inline perch_status check_unpacking(const char *path, uint64_t packed, uint64_t unpacked,
                                           perch_error *err)
{
    if (unpacked <= MAX(ALWAYS_UNPACKED, size_mul(packed, MOST_GROWTH)))
        return PERCH_OK;
    return fail(err, PERCH_EFORMAT,
                "%s: %s of it unpack to %s, which is over the limit of %d times as much; if the "
                "file is sound, unpack it first",
                path, bytes_text(packed).text, bytes_text(unpacked).text, MOST_GROWTH);
}

#endif
