#include "kernels/cuda/launch.h"

#include "base/checked.h"
#include "device/driver.h"

/* They keep 640 KiB in flight, several times what PCIe 5 needs. */
enum { THREADS_FOR_HOST_ROWS = 40 * GPU_BLOCK };

#ifdef PERCH_HAS_FATBIN
extern const unsigned char gpu_fatbin[];
#else
#define gpu_fatbin NULL
#endif

#define NAME(name) #name,
static const char *const names[] = {GPU_KERNELS(NAME)};
_Static_assert(COUNT_OF(names) <= MOST_KERNELS, "a GPU has room for each kernel");

const gpu_module graph_kernels = {gpu_fatbin, names, GPU_KERNEL_COUNT, GPU_BLOCK};

perch_status gpu_check_build(perch_error *err)
{
    if (!graph_kernels.image)
        return fail(err, PERCH_EUNSUPPORTED,
                    "this build of perch has no CUDA back end, which needs nvcc and PERCH_CUDA");
    return PERCH_OK;
}

static uint32_t alignment_of(uint64_t number)
{
    return UINT32_C(1) << __builtin_ctzll(number | GPU_WORD_BYTES);
}

perch_status queue_gather(gpu_queue queue, gather_rows_arguments rows, bool bound_by_host,
                          perch_error *err)
{
    const uint64_t row_bytes = (uint64_t)rows.row_bytes;
    if (rows.count == 0 || row_bytes == 0)
        return PERCH_OK;
    rows.unit_bytes = alignment_of(row_bytes | address_of(rows.out));
    rows.word_bytes = rows.unit_bytes == row_bytes ? rows.unit_bytes : GPU_WORD_BYTES;
    const uint64_t words =
        divide_up(row_bytes + rows.word_bytes - rows.unit_bytes, rows.word_bytes);
    rows.start_bytes = words > GPU_WARP ? GPU_LINE_BYTES : rows.word_bytes;
    for (rows.lane_shift = 0; UINT64_C(1) << rows.lane_shift < MIN(words, GPU_WARP);)
        rows.lane_shift++;
    const uint64_t threads = divide_up((uint64_t)rows.count, GPU_ROWS_AT_ONCE) << rows.lane_shift;
    return LAUNCH(queue, gather_rows, bound_by_host ? MIN(threads, THREADS_FOR_HOST_ROWS) : threads,
                  &rows, err);
}

static bool is_in_packs(const fold_job *job)
{
    const fold_attention *how = &job->attention;
    uint64_t columns = (uint64_t)job->width;
    uint64_t addresses = address_of(job->rows) | address_of(job->out) | address_of(job->winners);
    if (job->kind >= FOLD_ATTENTION) {
        columns |= (uint64_t)(how->head_width | how->first_column);
        addresses |= address_of(how->target_rows) | address_of(how->results);
    }
    return alignment_of(columns * sizeof(float) | addresses) == GPU_WORD_BYTES;
}

perch_status queue_fold(gpu_queue queue, const fold_job *job, perch_error *err)
{
    static const size_t kernel_for[] = {[FOLD_SUM] = KERNEL_fold_sum,
                                        [FOLD_MAX] = KERNEL_fold_max,
                                        [FOLD_TO_WINNERS] = KERNEL_fold_to_winners,
                                        [FOLD_ATTENTION] = KERNEL_fold_attend,
                                        [FOLD_TO_DESTINATION_SCORES] =
                                            KERNEL_fold_to_destination_scores,
                                        [FOLD_TO_SOURCES] = KERNEL_fold_to_sources};
    if (job->width == 0 || job->lists.first == job->lists.end)
        return PERCH_OK;
    const bool by_head = job->kind >= FOLD_ATTENTION;
    fold_arguments given = {*job, .is_wide = is_in_packs(job)};
    const int64_t pack = given.is_wide ? GPU_PACK : 1;
    const int64_t packs = MIN(job->width, by_head ? job->attention.head_width : job->width) / pack;
    while (1 << given.lane_shift < MIN(MAX(packs, GPU_ROWS_AT_ONCE), GPU_WARP))
        given.lane_shift++;
    given.span_width = (int32_t)(by_head ? job->attention.head_width : pack << given.lane_shift);
    if (by_head) {
        given.first_span = (int32_t)(job->attention.first_column / given.span_width);
        given.columns_missing = (int32_t)(job->attention.first_column % given.span_width);
    }
    given.spans = (uint32_t)divide_up((uint64_t)(given.columns_missing + job->width),
                                      (uint64_t)given.span_width);
    const uint64_t teams = (uint64_t)(job->lists.end - job->lists.first) * given.spans;
    return queue_kernel(queue, kernel_for[job->kind], teams << given.lane_shift, &given, err);
}
