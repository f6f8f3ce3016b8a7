perch_layer(base USES perch_headers PkgConfig::PERCH_JANSSON PkgConfig::PERCH_NUMA
            PkgConfig::PERCH_XXHASH PkgConfig::PERCH_YAML Threads::Threads m)
