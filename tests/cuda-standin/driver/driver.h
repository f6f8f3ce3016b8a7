/* The driver's state, and what a call passes through. One lock guards everything, and queued work
 * runs under it on whichever thread waits for it: the stand-in has no threads of its own. */
#ifndef PERCH_STANDIN_DRIVER_H
#define PERCH_STANDIN_DRIVER_H

#include "tests/cuda-standin/machine.h"
#include "tests/cuda-standin/standin.h"

#include <cuda.h>

#define TRY_CUDA(call)                                                                             \
    do {                                                                                           \
        const CUresult tried = (call);                                                             \
        if (tried != CUDA_SUCCESS)                                                                 \
            return tried;                                                                          \
    } while (0)

/* A device and its primary context, the only kind there is. */
typedef struct context {
    uint64_t id;
    int ordinal, physical;
    int retains;
    CUresult fault;   /* sticky */
    uint32_t reaches; /* a bit for each ordinal whose memory its kernels may use */
    uint64_t used_bytes;
    struct stream *legacy;
} context;

typedef struct driver_state {
    bool started;
    modelled_machine machine;
    context contexts[MOST_GPUS];
    int device_count;
    standin_inventory inventory;
    standin_inventory leaked; /* the part of the inventory that contexts took with them */
} driver_state;

extern driver_state driver;

typedef enum need {
    NEEDS_NOTHING,
    NEEDS_DRIVER,
    NEEDS_CONTEXT,
    NEEDS_HEALTHY_CONTEXT,
    /* It frees something even after a fault, which it returns, so that leaks still show. */
    NEEDS_CONTEXT_TO_FREE,
} need;

/* If this returns true, call_end() must follow; otherwise call_refusal() is the call's result. */
bool call_begin(const char *symbol, need needs);
CUresult call_end(CUresult result);
CUresult call_refusal(void);

/* Tells of a caller's mistake, and gives `code`. What can go wrong by no mistake is not told. */
#define refuse(code, ...) (complain_of_call(__VA_ARGS__), (code))
void complain_of_call(const char *format, ...) FORMATS(1, 2);
CUresult need_pointer(const void *pointer);
CUresult need_flags(unsigned flags, unsigned known);

void driver_lock(void);
void driver_unlock(void);
CUresult driver_start(unsigned flags);
/* Whether this process was forked from one that had called cuInit. Needs no lock. */
bool driver_is_inherited(void);
void driver_forget(void);

/* Makes the process's exit status non-zero, for a mistake that its code could overlook. */
void spoil_exit(void);
/* Counts what a context's last release found alive, given the inventory from before it was freed.
 */
void record_leaks(const context *owner, standin_inventory before);

/* Returns the code that standin_fail() has planned for this call, if any. */
CUresult planned_failure(const char *symbol);
void count_success(const char *symbol);
void cancel_failures(void);

CUresult error_name(CUresult code, const char **out);
CUresult error_text(CUresult code, const char **out);

#endif
