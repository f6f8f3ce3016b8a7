/* A group whose collectives are MPI's. These functions are in a library of their own, libperch_mpi
 * (perch::mpi in CMake), so that perch itself needs no MPI.
 *
 * MPI is called only on the thread that calls perch_open or a collective. Values are combined in
 * order of rank, so a sum's bits do not depend on the MPI or its tuning. Once a collective has
 * given up waiting, the group's later ones fail at once, and MPI_Finalize may never return: exit
 * without it, or call MPI_Abort. */
#ifndef PERCH_MPI_H
#define PERCH_MPI_H

#include <perch/group.h>

#include <mpi.h>

/* Fills in `*out` for the ranks of `communicator`, all of which must call this. The group works on
 * a duplicate, whose errors are returned whatever the original's handler. */
PERCH_API perch_status perch_mpi_group_create(MPI_Comm communicator, perch_group *out,
                                              perch_error *err);

/* Call it once the group's runtimes are closed, and before MPI is finalized. It zeroes `*group`.
 * NULL and a zeroed group are allowed. */
PERCH_API void perch_mpi_group_free(perch_group *group);

/* For a program that makes no MPI call of its own. The first is perch_mpi_group_create for
 * MPI_COMM_WORLD, and starts MPI unless it is running; the second is MPI_Finalize. If all ranks are
 * on one node, it keeps Open MPI off the network, and briefly changes the environment to do so.
 * Ports that are opened while it starts MPI answer only the ranks' hosts. */
PERCH_API perch_status perch_mpi_group_of_world(perch_group *out, perch_error *err);
PERCH_API perch_status perch_mpi_finalize(perch_error *err);

#endif
