#include "runtime/store/disk.h"

#include "base/checked.h"
#include "base/file.h"
#include "base/observer.h"
#include "kernels/kernels.h"

#include <fcntl.h>
#include <liburing.h>
#include <stdlib.h>
#include <unistd.h>

/* liburing maps a ring with its own system calls, so ThreadSanitizer must be told that an address
 * which is used again holds a new ring. */
#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
static char address_space;
#define NOTE_MAPPED() __tsan_acquire(&address_space)
#define NOTE_UNMAPPING() __tsan_release(&address_space)
#else
#define NOTE_MAPPED() (void)0
#define NOTE_UNMAPPING() (void)0
#endif

static int ring_open(struct io_uring *ring, unsigned depth)
{
    const int result = io_uring_queue_init(depth, ring, 0);
    NOTE_MAPPED();
    return result;
}

static void ring_close(struct io_uring *ring)
{
    NOTE_UNMAPPING();
    io_uring_queue_exit(ring);
}

enum {
    QUEUE_DEPTH = 64,
    SMALLEST_BLOCK = 512,
    LARGEST_BLOCK = 4096,
    MERGED_SPAN = 4096, /* neighbouring slots within this many bytes share one read */
};

/* One read, which serves slots [first, end). */
typedef struct request {
    int64_t first;
    int64_t end;
    uint64_t offset;
    size_t length;
    size_t needed; /* as much of `length` as is not there for alignment alone */
} request;

struct disk_reader {
    struct io_uring ring;
    bool has_ring;
    buffer blocks;
    size_t block_bytes;
    size_t depth;
    request requests[QUEUE_DEPTH];
    size_t idle[QUEUE_DEPTH];
    size_t idle_count;

    disk_job job;
    int64_t next_slot;
    perch_error failure;
};

static size_t probe_alignment(int fd)
{
    _Alignas(LARGEST_BLOCK) char block[LARGEST_BLOCK];
    for (size_t size = SMALLEST_BLOCK; size <= LARGEST_BLOCK; size *= 2)
        if (pread(fd, block, size, 0) >= 0)
            return size;
    return 0;
}

void disk_file_open(disk_file *out, const stored_array *array, bool direct,
                    const perch_observer *observer)
{
    *out = (disk_file){.array = array, .fd = array->fd, .alignment = 1};
    if (!direct)
        return;
    struct io_uring ring;
    out->use_ring = ring_open(&ring, 1) == 0;
    if (!out->use_ring) {
        log_warning(observer, "io_uring is refused here, so %s is read with plain reads",
                    array->path);
        return;
    }
    ring_close(&ring);

    /* By descriptor, so that it is the same file even if its path now names another. */
    char same_file[32];
    snprintf(same_file, sizeof same_file, "/proc/self/fd/%d", array->fd);
    const int fd = open(same_file, O_RDONLY | O_DIRECT | O_CLOEXEC);
    const size_t alignment = fd >= 0 ? probe_alignment(fd) : 0;
    if (alignment) {
        out->fd = fd;
        out->alignment = alignment;
        return;
    }
    if (fd >= 0)
        close(fd);
    log_warning(observer, "direct I/O is refused for %s, so it is read through the page cache",
                array->path);
}

void disk_file_close(disk_file *file)
{
    if (file->alignment > 1)
        close(file->fd);
}

static size_t block_bytes_for(size_t widest_row)
{
    return round_up(MAX(widest_row, MERGED_SPAN), LARGEST_BLOCK) + LARGEST_BLOCK;
}

static size_t depth_for(size_t widest_row)
{
    return MAX(1, MIN(QUEUE_DEPTH, MIB / block_bytes_for(widest_row)));
}

uint64_t disk_reader_bytes(size_t widest_row)
{
    return buffer_footprint(depth_for(widest_row) * block_bytes_for(widest_row));
}

perch_status disk_reader_create(size_t widest_row, ledger *budget, disk_reader **out,
                                perch_error *err)
{
    disk_reader *reader = calloc(1, sizeof *reader);
    if (!reader)
        return fail_memory(err, "reading files");
    reader->blocks.budget = budget;
    reader->block_bytes = block_bytes_for(widest_row);
    reader->depth = depth_for(widest_row);
    for (; reader->idle_count < reader->depth; reader->idle_count++)
        reader->idle[reader->idle_count] = reader->idle_count;
    const perch_status status =
        buffer_reserve(&reader->blocks, disk_reader_bytes(widest_row), "reading files", err);
    if (status == PERCH_OK)
        *out = reader;
    else
        free(reader);
    return status;
}

void disk_reader_destroy(disk_reader *reader)
{
    if (!reader)
        return;
    if (reader->has_ring)
        ring_close(&reader->ring);
    buffer_free(&reader->blocks);
    free(reader);
}

static uint64_t file_offset(const disk_job *job, int64_t slot)
{
    return job->file->array->data_offset +
           (uint64_t)slot_index(slot) * array_row_bytes(job->file->array);
}

/* Returns false when the job has no more reads. */
static bool next_request(disk_reader *reader, request *out)
{
    const disk_job *job = &reader->job;
    int64_t at = reader->next_slot;
    while (at < job->count && slot_tier(job->slots[at]) != job->tier)
        at++;
    reader->next_slot = at;
    if (at == job->count || reader->failure.status != PERCH_OK)
        return false;

    const size_t row_bytes = array_row_bytes(job->file->array);
    uint64_t low = file_offset(job, job->slots[at]);
    uint64_t high = low;
    out->first = at;
    for (at++; at < job->count && slot_tier(job->slots[at]) == job->tier; at++) {
        const uint64_t offset = file_offset(job, job->slots[at]);
        if (MAX(high, offset) - MIN(low, offset) + row_bytes > MERGED_SPAN)
            break;
        low = MIN(low, offset);
        high = MAX(high, offset);
    }
    out->end = reader->next_slot = at;
    out->offset = low - low % job->file->alignment;
    out->needed = high + row_bytes - out->offset;
    out->length = round_up(out->needed, job->file->alignment);
    return true;
}

static char *block_of(const disk_reader *reader, size_t index)
{
    return (char *)reader->blocks.data + index * reader->block_bytes;
}

static void deliver(const disk_job *job, const request *done, const char *block)
{
    const size_t row_bytes = array_row_bytes(job->file->array);
    for (int64_t i = done->first; i < done->end; i++) {
        char *out = (char *)job->out + (size_t)i * job->out_stride;
        memcpy(out, block + (file_offset(job, job->slots[i]) - done->offset), row_bytes);
        memset(out + row_bytes, 0, job->out_stride - row_bytes);
    }
}

/* Also finishes whatever the ring left undone, so that a short or failed read either succeeds after
 * all or gets an exact message. */
static void read_plainly(disk_reader *reader, const request *wanted, char *block)
{
    const stored_array *array = reader->job.file->array;
    if (reader->failure.status == PERCH_OK &&
        file_read_at(array->fd, block, wanted->needed, wanted->offset, array->path,
                     &reader->failure) == PERCH_OK)
        deliver(&reader->job, wanted, block);
}

static void fill_queue(disk_reader *reader)
{
    while (reader->idle_count) {
        const size_t index = reader->idle[reader->idle_count - 1];
        request *wanted = &reader->requests[index];
        if (!next_request(reader, wanted))
            return;
        struct io_uring_sqe *entry = io_uring_get_sqe(&reader->ring);
        io_uring_prep_read(entry, reader->job.file->fd, block_of(reader, index),
                           (unsigned)wanted->length, wanted->offset);
        entry->user_data = index;
        reader->idle_count--;
    }
}

static void reap(disk_reader *reader)
{
    struct io_uring_cqe *completion;
    while (io_uring_peek_cqe(&reader->ring, &completion) == 0) {
        const size_t index = completion->user_data;
        const request *done = &reader->requests[index];
        if (completion->res >= 0 && (size_t)completion->res >= done->needed)
            deliver(&reader->job, done, block_of(reader, index));
        else
            read_plainly(reader, done, block_of(reader, index));
        io_uring_cqe_seen(&reader->ring, completion);
        reader->idle[reader->idle_count++] = index;
    }
}

void disk_start(disk_reader *reader, const disk_job *job)
{
    reader->job = *job;
    reader->next_slot = 0;
    reader->failure.status = PERCH_OK;
    if (!job->file->use_ring)
        return;
    if (!reader->has_ring) {
        const int result = ring_open(&reader->ring, QUEUE_DEPTH);
        reader->has_ring = result == 0;
        if (!reader->has_ring) {
            error_set_errno(&reader->failure, -result, "cannot make an io_uring for %s",
                            job->file->array->path);
            return;
        }
    }
    fill_queue(reader);
    io_uring_submit(&reader->ring); /* what it cannot submit now, disk_finish does */
}

/* Drops a ring that no longer works, and the reads in it; the next job makes another. */
static perch_status abandon_ring(disk_reader *reader, int code, perch_error *err)
{
    ring_close(&reader->ring);
    reader->has_ring = false;
    for (reader->idle_count = 0; reader->idle_count < reader->depth; reader->idle_count++)
        reader->idle[reader->idle_count] = reader->idle_count;
    errno = code;
    return fail_errno(err, "cannot read %s", reader->job.file->array->path);
}

perch_status disk_finish(disk_reader *reader, perch_error *err)
{
    for (request wanted; !reader->job.file->use_ring && next_request(reader, &wanted);)
        read_plainly(reader, &wanted, block_of(reader, 0));
    while (reader->idle_count < reader->depth) {
        const int result = io_uring_submit_and_wait(&reader->ring, 1);
        if (result < 0 && result != -EINTR && result != -EAGAIN && result != -EBUSY)
            return abandon_ring(reader, -result, err);
        reap(reader);
        fill_queue(reader);
    }
    return reader->failure.status == PERCH_OK ? PERCH_OK : error_forward(err, &reader->failure);
}
