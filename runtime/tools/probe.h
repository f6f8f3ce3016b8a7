/* The measurements of `perch probe`. Each puts its results into the machine, marked as measured.
 * They time perch's own kernels and readers, since those are what the cost model has to predict. */
#ifndef PERCH_RUNTIME_TOOLS_PROBE_H
#define PERCH_RUNTIME_TOOLS_PROBE_H

#include "placement/machine/machine.h"

perch_status probe_memory(machine *host, const perch_observer *observer, perch_error *err);
perch_status probe_cpus(machine *host, const perch_observer *observer, perch_error *err);
perch_status probe_storage(machine *host, const char *folder, const perch_observer *observer,
                           perch_error *err);

static inline figure measured(double value)
{
    return (figure){value, ORIGIN_MEASURED};
}

#endif
