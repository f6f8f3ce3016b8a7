/* Batches as files for NumPy. */
#ifndef PERCH_CLI_OUTPUT_NPZ_H
#define PERCH_CLI_OUTPUT_NPZ_H

#include "base/error.h"

#include <perch/batch.h>

/* Writes a batch's arrays as an .npz: under "TYPE/name" if `typed`, else under their plain names.
 */
perch_status write_batch_npz(const char *path, const perch_batch *batch, bool typed,
                             perch_error *err);

#endif
