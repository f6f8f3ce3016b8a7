# The checks of `perch doctor`.
target_sources(perch_runtime PRIVATE doctor/checkup.c doctor/doctor.c doctor/gpus.c doctor/host.c
               doctor/libraries.c doctor/rdma.c doctor/requests.c)
