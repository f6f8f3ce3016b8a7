/* The checks behind `perch doctor`, and what they find. None fails: trouble is a finding. */
#ifndef PERCH_RUNTIME_DOCTOR_FINDINGS_H
#define PERCH_RUNTIME_DOCTOR_FINDINGS_H

#include "base/json.h"
#include "transport/verbs/ports.h"

typedef struct diagnosis {
    const char *root; /* under which /proc and /sys are read; "" but in tests */
    json_t *findings; /* either becomes NULL if memory runs out */
    json_t *ports;
    bool has_rdma;
} diagnosis;

typedef enum severity {
    FINDING_OK,
    FINDING_NOTE,    /* something is absent, or matters only to some jobs */
    FINDING_WARNING, /* what is here cannot be used, or will be slow */
} severity;

/* `fix` says what to change, and is NULL where nothing need be. */
void add_finding(diagnosis *doctor, const char *check, severity status, const char *fix,
                 const char *format, ...) PRINTF_LIKE(5, 6);

typedef struct kernel_line {
    char text[512];
} kernel_line;

/* What follows `label` on the first line that starts with it, in a file under the root; "" if there
 * is no such line or file. */
kernel_line read_kernel_line(const diagnosis *doctor, const char *label, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* How many paths under the root match a pattern. */
size_t count_paths(const diagnosis *doctor, const char *pattern);

void check_gpus(diagnosis *doctor);
void check_rdma(diagnosis *doctor);
void check_tcp(diagnosis *doctor);
void check_ucx(diagnosis *doctor);
void check_mpi_adapter(diagnosis *doctor);
void check_huge_pages(diagnosis *doctor);
void check_cpus(diagnosis *doctor);

/* The steps of check_rdma that follow the survey. */
void check_ports(diagnosis *doctor, const port_list *list);
void check_locked_memory(diagnosis *doctor, uint64_t limit);

#endif
