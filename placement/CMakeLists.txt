perch_layer(placement USES perch_base PkgConfig::PERCH_EXPAT PkgConfig::PERCH_HWLOC ${CMAKE_DL_LIBS})
