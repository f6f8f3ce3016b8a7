/* Both collectives go in rounds of a bounded size, whatever their counts.
 *
 * The reduction is not MPI's own, whose order of adding is the implementation's choice and has
 * differed between ranks. Each rank combines one slice of everybody's values, and the slices are
 * then gathered, so a rank sends under twice its values however many ranks there are. */
#include "transport/mpi/collectives.h"

#include "base/checked.h"
#include "base/dtype.h"
#include "transport/mpi/rounds.h"

#include <inttypes.h>
#include <math.h>

#define ROUND_BYTES (8 * MIB)

/* Up to this, over all ranks, one exchange of it all beats two of slices. */
#define SMALL_BYTES (16 * KIB)

/* What a rank has been asked to do. */
typedef struct call_signature {
    uint64_t bytes;
    int32_t dtype; /* this and the next: -1 for a gather */
    int32_t how;
} call_signature;

static const char *verb_of(const call_signature *asked)
{
    return asked->dtype < 0 ? "gathers" : asked->how == PERCH_COMBINE_SUM ? "sums" : "compares";
}

static const char *noun_of(const call_signature *asked)
{
    return asked->dtype < 0 ? "data" : dtype_names[asked->dtype];
}

/* The wait for a slow rank is spent here, so the data then moves with every rank awake. */
static perch_status check_same_call(mpi_rounds *self, call_signature own,
                                    const perch_patience *patience, perch_error *err)
{
    TRY(round_reserve(self, sizeof own, err));
    memcpy(self->outgoing.data, &own, sizeof own);
    TRY(round_run(self, SAME_TO_ALL, sizeof own, patience, err));
    const call_signature *all = self->incoming.data;
    for (size_t rank = 1; rank < self->ranks; rank++)
        if (memcmp(&all[rank], all, sizeof own) != 0)
            return fail(err, PERCH_EINVAL,
                        "the ranks are in different collectives: rank 0 %s %" PRIu64
                        " bytes of %s, and rank %zu %s %" PRIu64 " bytes of %s",
                        verb_of(all), all->bytes, noun_of(all), rank, verb_of(&all[rank]),
                        all[rank].bytes, noun_of(&all[rank]));
    return PERCH_OK;
}

static size_t largest_block(const mpi_rounds *self)
{
    return round_up(divide_up(ROUND_BYTES, self->ranks), sizeof(int64_t));
}

static perch_status send_to_all(mpi_rounds *self, const void *block, size_t bytes,
                                const perch_patience *patience, perch_error *err)
{
    TRY(round_reserve(self, bytes, err));
    memcpy(self->outgoing.data, block, bytes);
    return round_run(self, SAME_TO_ALL, bytes, patience, err);
}

perch_status gather_over_mpi(void *context, const void *mine, size_t bytes, void *all,
                             const perch_patience *patience, perch_error *err)
{
    mpi_rounds *self = context;
    TRY(check_same_call(self, (call_signature){bytes, -1, -1}, patience, err));
    const size_t step = largest_block(self);
    for (size_t done = 0; done < bytes; done += step) {
        const size_t block = MIN(step, bytes - done);
        TRY(send_to_all(self, (const char *)mine + done, block, patience, err));
        for (size_t rank = 0; rank < self->ranks; rank++)
            memcpy((char *)all + rank * bytes + done,
                   (const char *)self->incoming.data + rank * block, block);
    }
    return PERCH_OK;
}

#define ADD(type)                                                                                  \
    for (size_t i = 0; i < bytes / sizeof(type); i++)                                              \
    AT(type, total) += AT(type, more)
#define KEEP_LARGER(type)                                                                          \
    for (size_t i = 0; i < bytes / sizeof(type); i++)                                              \
    AT(type, total) =                                                                              \
        isnan((double)AT(type, total)) ? AT(type, total) : MAX(AT(type, total), AT(type, more))
#define AT(type, values) ((type *)(values))[i]

static void add(void *restrict total, void *restrict more, size_t bytes, perch_dtype dtype)
{
    if (dtype == PERCH_F32)
        ADD(float);
    else if (dtype == PERCH_F64)
        ADD(double);
    else
        ADD(uint64_t); /* wraps, where a signed sum's overflow would be undefined */
}

static void keep_larger(void *restrict total, void *restrict more, size_t bytes, perch_dtype dtype)
{
    if (dtype == PERCH_F32)
        KEEP_LARGER(float);
    else if (dtype == PERCH_F64)
        KEEP_LARGER(double);
    else
        KEEP_LARGER(int64_t);
}

/* Combines the blocks that have come in, in order of rank. */
static void combine(const mpi_rounds *self, const call_signature *asked, size_t block, void *total)
{
    char *blocks = self->incoming.data;
    memcpy(total, blocks, block);
    for (size_t rank = 1; rank < self->ranks; rank++)
        (asked->how == PERCH_COMBINE_SUM ? add : keep_larger)(total, blocks + rank * block, block,
                                                              (perch_dtype)asked->dtype);
}

static perch_status reduce_in_slices(mpi_rounds *self, const call_signature *asked, char *values,
                                     size_t bytes, const perch_patience *patience, perch_error *err)
{
    const size_t slice = round_up(divide_up(bytes, self->ranks), sizeof(int64_t));
    TRY(round_reserve(self, slice, err));
    memcpy(self->outgoing.data, values, bytes);
    memset((char *)self->outgoing.data + bytes, 0, self->ranks * slice - bytes);
    TRY(round_run(self, ONE_TO_EACH, slice, patience, err));
    combine(self, asked, slice, self->outgoing.data);
    TRY(round_run(self, SAME_TO_ALL, slice, patience, err));
    memcpy(values, self->incoming.data, bytes);
    return PERCH_OK;
}

perch_status reduce_over_mpi(void *context, void *values, size_t count, perch_dtype dtype,
                             perch_combine how, const perch_patience *patience, perch_error *err)
{
    mpi_rounds *self = context;
    if ((dtype != PERCH_F32 && dtype != PERCH_F64 && dtype != PERCH_I64) ||
        (how != PERCH_COMBINE_SUM && how != PERCH_COMBINE_MAX))
        return fail(err, PERCH_EINVAL, "a reduction is a sum or a maximum, of f32, f64 or i64");
    const call_signature asked = {size_mul(count, dtype_size(dtype)), (int32_t)dtype, (int32_t)how};
    TRY(check_same_call(self, asked, patience, err));
    if (count > 0 && asked.bytes <= SMALL_BYTES / self->ranks) {
        TRY(send_to_all(self, values, asked.bytes, patience, err));
        combine(self, &asked, asked.bytes, values);
        return PERCH_OK;
    }
    const size_t round = self->ranks * largest_block(self);
    for (size_t done = 0; done < asked.bytes; done += round)
        TRY(reduce_in_slices(self, &asked, (char *)values + done, MIN(round, asked.bytes - done),
                             patience, err));
    return PERCH_OK;
}
