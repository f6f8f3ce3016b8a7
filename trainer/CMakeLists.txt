perch_layer(trainer USES perch perch_base PkgConfig::PERCH_BLAS PkgConfig::PERCH_XXHASH)
