perch_layer(runtime
  SOURCES cache.c group.c group_verify.c
          holding.c library.c maker.c pieces.c pool.c request.c runtime.c service.c
          cluster/cluster.c cluster/compare.c cluster/courier.c cluster/post.c cluster/window.c
          gpu/lane.c gpu/layout.c gpu/reader.c gpu/sampler.c
          job/fanout.c job/job.c job/keys.c
          loader/loader.c loader/schedule.c
          parts/allotment.c parts/book.c parts/division.c parts/spread.c
          planning/devices.c planning/edge_reads.c planning/estimator.c planning/halves.c
          planning/planning.c planning/probe.c planning/probe_cpu.c planning/probe_storage.c
          planning/profile_read.c planning/profile_write.c planning/scope.c planning/seating.c
          planning/tools.c planning/trial.c
          sample/away_draws.c sample/batch.c sample/bounds.c sample/draw.c sample/links.c
          sample/negatives.c sample/order.c sample/publish.c sample/reverses.c sample/sampler.c
          sample/scratch.c sample/search.c sample/share.c
          store/away.c store/cold.c store/exports.c store/files.c
          store/fill.c store/gpu_shelves.c store/homes.c
          store/reader.c store/sharing.c store/shelf.c store/store.c store/striped.c store/traffic.c
  USES perch_kernels perch_transport perch_lua PkgConfig::PERCH_URING PkgConfig::PERCH_XXHASH
       PkgConfig::PERCH_ZIP PkgConfig::PERCH_ZLIB)
foreach(folder catalog dataset doctor fullgraph import import/schema import/text partition)
  include(${folder}/Sources.cmake)
endforeach()
target_compile_definitions(perch_runtime PRIVATE PERCH_VERSION="${PROJECT_VERSION}")
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  target_compile_options(perch_runtime PRIVATE -mpopcnt)
endif()

perch_link_whole(perch SHARED perch_runtime)
perch_publish(perch perch)
perch_publish_static(perch perch_static perch_runtime)
