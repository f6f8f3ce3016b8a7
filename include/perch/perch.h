/* All of the C API but perch/dlpack.h, perch/mpi.h and perch/signals.h, which need more than C's
 * own headers. */
#ifndef PERCH_H
#define PERCH_H

#include <perch/array.h>
#include <perch/batch.h>
#include <perch/dataset.h>
#include <perch/describe.h>
#include <perch/graph.h>
#include <perch/group.h>
#include <perch/job.h>
#include <perch/loader.h>
#include <perch/runtime.h>
#include <perch/status.h>
#include <perch/tools.h>

#endif
