perch_layer(trainer
  SOURCES activation.c assess.c assess_links.c backward.c block.c checkpoint.c classes.c evaluate.c
          fit.c forecast.c forward.c held_out.c history.c inputs.c layer.c links.c migration.c
          model.c norm.c operand.c peers.c predictions.c preflight.c ranking.c scene.c
          scene_inputs.c schema.c settings.c step.c sweep.c tables.c tiles.c train.c trainer.c
          whole.c whole_job.c
  USES perch perch_base PkgConfig::PERCH_BLAS PkgConfig::PERCH_XXHASH)
