/* A batch's rows are far larger than the caches, so ordinary stores would first read every line of
 * the output from memory. Streaming stores skip that, but need whole aligned lines, and rows have
 * any width. So a line that several rows share is first put together in a small buffer. */
#include "kernels/cpu/tuned.h"

#include <string.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

enum {
    STREAMED_FROM = 1 << 20,    /* a smaller output is better left in the cache for its consumer */
    WIDE_FROM = 2 * CACHE_LINE, /* such a row has a whole line of the output to itself */
    FLUSH_BYTES = 384, /* sooner, and loads wait on the stores just made; later, and memory idles */
};

static inline void stream_line(char *to, const char *from)
{
#if defined(__AVX512F__)
    _mm512_stream_si512((__m512i *)to, _mm512_loadu_si512(from));
#elif defined(__AVX2__)
    for (int i = 0; i < 2; i++)
        _mm256_stream_si256((__m256i *)to + i, _mm256_loadu_si256((const __m256i *)from + i));
#elif defined(__x86_64__)
    for (int i = 0; i < 4; i++)
        _mm_stream_si128((__m128i *)to + i, _mm_loadu_si128((const __m128i *)from + i));
#else
    memcpy(to, from, CACHE_LINE);
#endif
}

static inline void finish_streaming(void)
{
#ifdef __x86_64__
    _mm_sfence();
#endif
}

/* memcpy without the call. The last vector overlaps the one before it instead of being ragged. */
static inline void copy_row(char *to, const char *from, size_t bytes)
{
    if (bytes < CACHE_LINE) {
        memcpy(to, from, bytes);
        return;
    }
    for (size_t at = 0; at + CACHE_LINE < bytes; at += CACHE_LINE)
        memcpy(to + at, from + at, CACHE_LINE);
    memcpy(to + bytes - CACHE_LINE, from + bytes - CACHE_LINE, CACHE_LINE);
}

SPECIALISED void gather_cached(tiers from, size_t row_bytes, const int64_t *slots, int64_t count,
                               char *out)
{
    from.row_bytes = row_bytes;
    const int64_t ahead = rows_ahead(row_bytes);
    for (int64_t i = 0; i < count; i++, out += row_bytes) {
        if (i + ahead < count)
            prefetch_row(from, slots[i + ahead]);
        const char *row = slot_address(from, slots[i]);
        if (row)
            copy_row(out, row, row_bytes);
    }
}

typedef struct packer {
    _Alignas(CACHE_LINE) char lines[FLUSH_BYTES + WIDE_FROM + CACHE_LINE];
    size_t filled;
    size_t skipped; /* bytes of the first line that lie before the output */
    char *out;      /* where lines[skipped] goes */
} packer;

static inline void flush_lines(packer *pack)
{
    size_t at = 0;
    char *out = pack->out;
    if (pack->skipped) {
        memcpy(out, pack->lines + pack->skipped, CACHE_LINE - pack->skipped);
        out += CACHE_LINE - pack->skipped;
        at = CACHE_LINE;
        pack->skipped = 0;
    }
    for (; at + CACHE_LINE <= pack->filled; at += CACHE_LINE, out += CACHE_LINE)
        stream_line(out, pack->lines + at);
    memcpy(pack->lines, pack->lines + at, CACHE_LINE);
    pack->filled -= at;
    pack->out = out;
}

static void stream_narrow_rows(tiers from, const int64_t *slots, int64_t count, void *out)
{
    packer pack = {.skipped = (uintptr_t)out % CACHE_LINE, .out = out};
    pack.filled = pack.skipped;
    const int64_t ahead = rows_ahead(from.row_bytes);
    for (int64_t i = 0; i < count; i++) {
        if (i + ahead < count)
            prefetch_row(from, slots[i + ahead]);
        const char *row = slot_address(from, slots[i]);
        if (row)
            copy_row(pack.lines + pack.filled, row, from.row_bytes);
        pack.filled += from.row_bytes;
        if (pack.filled >= FLUSH_BYTES)
            flush_lines(&pack);
    }
    memcpy(pack.out, pack.lines + pack.skipped, pack.filled - pack.skipped);
    finish_streaming();
}

/* `seam` has the last line's worth of one row and the first of the next, so the line that they
 * share lies somewhere in it. */
static void stream_wide_rows(tiers from, const int64_t *slots, int64_t count, char *out)
{
    _Alignas(CACHE_LINE) char seam[2 * CACHE_LINE] = {0};
    const size_t bytes = from.row_bytes;
    const int64_t ahead = rows_ahead(bytes);
    for (int64_t i = 0; i < count; i++, out += bytes) {
        if (i + ahead < count)
            prefetch_row(from, slots[i + ahead]);
        const char *row = slot_address(from, slots[i]);
        const size_t before = (uintptr_t)out % CACHE_LINE;
        size_t at = -before % CACHE_LINE;
        if (row)
            memcpy(seam + CACHE_LINE, row, CACHE_LINE);
        if (i == 0)
            memcpy(out, seam + CACHE_LINE, at);
        else if (before)
            stream_line(out - before, seam + CACHE_LINE - before);
        if (!row)
            continue;
        for (; at + CACHE_LINE <= bytes; at += CACHE_LINE)
            stream_line(out + at, row + at);
        memcpy(seam, row + bytes - CACHE_LINE, CACHE_LINE);
    }
    const size_t left = (uintptr_t)out % CACHE_LINE;
    memcpy(out - left, seam + CACHE_LINE - left, left);
    finish_streaming();
}

void TUNED(gather)(tiers from, const int64_t *slots, int64_t count, void *out)
{
    if (from.row_bytes == sizeof(uint64_t))
        gather_cached(from, sizeof(uint64_t), slots, count, out);
    else if (from.row_bytes == sizeof(uint32_t))
        gather_cached(from, sizeof(uint32_t), slots, count, out);
    else if ((size_t)count * from.row_bytes < STREAMED_FROM)
        gather_cached(from, from.row_bytes, slots, count, out);
    else if (from.row_bytes < WIDE_FROM)
        stream_narrow_rows(from, slots, count, out);
    else
        stream_wide_rows(from, slots, count, out);
}
