/* The checks behind `perch doctor`, and what they find. None fails: trouble is a finding. */
#ifndef PERCH_RUNTIME_DOCTOR_CHECKUP_H
#define PERCH_RUNTIME_DOCTOR_CHECKUP_H

#include "base/json.h"
#include "transport/verbs/ports.h"

typedef struct checkup {
    const char *root; /* under which /proc and /sys are read; "" but in tests */
    json_t *findings; /* either becomes NULL if memory runs out */
    json_t *ports;
    bool has_rdma;
} checkup;

typedef enum verdict {
    VERDICT_OK,
    VERDICT_NOTE,    /* something is absent, or matters only to some jobs */
    VERDICT_WARNING, /* what is here cannot be used, or will be slow */
} verdict;

/* `fix` says what to change, and is NULL where nothing need be. */
void add_finding(checkup *visit, const char *check, verdict status, const char *fix,
                 const char *format, ...) PRINTF_LIKE(5, 6);

typedef struct kernel_line {
    char text[512];
} kernel_line;

/* What follows `label` on the first line that starts with it, in a file under the root; "" if there
 * is no such line or file. */
kernel_line kernel_says(const checkup *visit, const char *label, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* How many paths under the root match a pattern. */
size_t count_paths(const checkup *visit, const char *pattern);

void check_gpus(checkup *visit);
void check_rdma(checkup *visit);
void check_tcp(checkup *visit);
void check_ucx(checkup *visit);
void check_mpi_adapter(checkup *visit);
void check_huge_pages(checkup *visit);
void check_cpus(checkup *visit);

/* The parts of check_rdma that follow the survey. */
void judge_ports(checkup *visit, const port_list *list);
void judge_locked_memory(checkup *visit, uint64_t limit);

#endif
