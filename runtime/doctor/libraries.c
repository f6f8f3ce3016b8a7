/* Whether the library that a launcher's ranks need is there. */
#include "runtime/doctor/findings.h"

#include "base/file.h"

#include <dlfcn.h>

#define MPI_ADAPTER "libperch_mpi.so.0"

/* It is not loaded, since that would load MPI too. */
void check_mpi_adapter(diagnosis *doctor)
{
    static const char anchor = 0;
    arena pool = {0};
    Dl_info library;
    const char *folder = dladdr(&anchor, &library) ? path_folder(&pool, library.dli_fname) : NULL;
    const char *path = folder ? path_join(&pool, folder, MPI_ADAPTER) : NULL;
    if (path && path_exists(path))
        add_finding(doctor, "mpi", FINDING_OK, NULL, "the adapter is %s", path);
    else
        add_finding(doctor, "mpi", FINDING_NOTE,
                    "to start ranks with mpirun or srun, install perch-mpi, or build perch with "
                    "libopenmpi-dev",
                    "there is no %s", path ? path : MPI_ADAPTER);
    arena_free(&pool);
}
