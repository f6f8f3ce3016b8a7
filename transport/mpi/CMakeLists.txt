# The MPI adapter, a library of its own so that perch itself needs no MPI.
find_package(MPI QUIET COMPONENTS C)
if(NOT MPI_C_FOUND)
  message(NOTICE "No MPI was found, so libperch_mpi is left out, and `perch` cannot join ranks")
  return()
endif()

perch_layer(adapter USES perch_base MPI::MPI_C)
perch_link_whole(perch_mpi SHARED perch_adapter)
perch_publish(perch_mpi mpi)
perch_publish_static(perch_mpi mpi_static perch_adapter)
foreach(target perch_mpi perch_mpi_static)
  target_link_libraries(${target} INTERFACE MPI::MPI_C)
  # Otherwise C++ callers would need MPI's obsolete C++ bindings.
  target_compile_definitions(${target} INTERFACE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
endforeach()
