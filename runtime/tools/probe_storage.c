/* Times reads of a scratch file: small ones for their number, and large ones for their bytes.
 */
#include "runtime/tools/probe.h"

#include "base/checked.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/mix.h"
#include "base/observer.h"
#include "base/workers.h"
#include "runtime/store/disk.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#define FILE_BYTES GIB
#define SECONDS_PER_TEST 1.0
enum { SMALL_ROW = 400, LARGE_ROW = 256 << 10, BYTES_AT_A_TIME = 4 << 20, MOST_READERS = 8 };

/* As in a batch, the queue fills and drains every so often. */
enum { ROWS_AT_A_TIME = 512 };

typedef struct read_test {
    const disk_file *file;
    double deadline;
    _Atomic int64_t rows;
} read_test;

/* Random bytes, which no layer beneath can compress or leave out. */
static perch_status fill_file(int fd, const char *path, const perch_observer *observer,
                              perch_error *err)
{
    buffer chunk CLEANUP(buffer_free) = {0};
    TRY(buffer_reserve(&chunk, BYTES_AT_A_TIME, "probing storage", err));
    for (uint64_t at = 0; at < FILE_BYTES; at += BYTES_AT_A_TIME) {
        for (uint64_t i = 0; i < BYTES_AT_A_TIME / sizeof(uint64_t); i++)
            ((uint64_t *)chunk.data)[i] = mix(at, i);
        TRY(file_write_at(fd, chunk.data, BYTES_AT_A_TIME, at, path, err));
        TRY(report_progress(observer, "probing storage", (int64_t)(at + BYTES_AT_A_TIME),
                            FILE_BYTES, err));
    }
    if (fsync(fd) != 0)
        return fail_errno(err, "cannot write %s", path);
    posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    return PERCH_OK;
}

static perch_status read_until_deadline(read_test *test, size_t task, disk_reader **reader,
                                        buffer *room, perch_error *err)
{
    const size_t row_bytes = array_row_bytes(test->file->array);
    const int64_t count = (int64_t)MIN(BYTES_AT_A_TIME / row_bytes, ROWS_AT_A_TIME);
    TRY(disk_reader_create(row_bytes, NULL, reader, err));
    TRY(buffer_reserve(room, BYTES_AT_A_TIME + (size_t)count * sizeof(int64_t), "probing storage",
                       err));
    int64_t *slots = room->data;
    for (uint64_t round = 0; round == 0 || clock_seconds() < test->deadline; round++) {
        for (int64_t i = 0; i < count; i++)
            slots[i] = (int64_t)mix_below(mix(mix(task, round), (uint64_t)i),
                                          (uint64_t)test->file->array->view.shape[0]);
        disk_start(*reader, &(disk_job){test->file, slots, count, 0, slots + count, row_bytes});
        TRY(disk_finish(*reader, err));
        atomic_fetch_add(&test->rows, count);
    }
    return PERCH_OK;
}

static perch_status read_task(void *context, size_t task, size_t worker, perch_error *err)
{
    (void)worker;
    disk_reader *reader = NULL;
    buffer room = {0};
    const perch_status status = read_until_deadline(context, task, &reader, &room, err);
    disk_reader_destroy(reader);
    buffer_free(&room);
    return status;
}

static perch_status rows_per_second(int fd, const char *path, int64_t row_bytes, workers *pool,
                                    const perch_observer *observer, double *rate, perch_error *err)
{
    const stored_array rows = {
        .view = {NULL, PERCH_U8, 2, {(int64_t)FILE_BYTES / row_bytes, row_bytes}},
        .path = path,
        .fd = fd};
    disk_file file;
    disk_file_open(&file, &rows, true, observer);
    const double began = clock_seconds();
    read_test test = {.file = &file, .deadline = began + SECONDS_PER_TEST};
    const perch_status status = workers_run(pool, workers_count(pool), read_task, &test, err);
    *rate = (double)atomic_load(&test.rows) / (clock_seconds() - began);
    disk_file_close(&file);
    return status;
}

static perch_status time_file(machine *host, int fd, const char *path, workers **pool,
                              const perch_observer *observer, perch_error *err)
{
    double small;
    double large;
    TRY(fill_file(fd, path, observer, err));
    TRY(workers_create((size_t)MIN(host->cpu_count, MOST_READERS), NULL, pool, err));
    TRY(rows_per_second(fd, path, SMALL_ROW, *pool, observer, &small, err));
    TRY(rows_per_second(fd, path, LARGE_ROW, *pool, NULL, &large, err));
    host->rates.storage_reads = measured(small);
    host->links[host->components[host->storage].uplink].bandwidth = measured(large * LARGE_ROW);
    return PERCH_OK;
}

perch_status probe_storage(machine *host, const char *folder, const perch_observer *observer,
                           perch_error *err)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/.perch-probe-XXXXXX", folder);
    const int fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0)
        return fail_errno(err, "cannot create a scratch file in %s", folder);
    unlink(path);
    workers *pool = NULL;
    const perch_status status = time_file(host, fd, path, &pool, observer, err);
    workers_destroy(pool);
    close(fd);
    return status;
}
