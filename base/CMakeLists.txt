perch_layer(base
  SOURCES arena.c date.c decimal.c document.c document_parse.c dtype.c error.c file.c fork.c json.c
          names.c npy.c number.c observer.c options.c output.c pages.c shell.c workers.c
  USES perch_headers PkgConfig::PERCH_JANSSON PkgConfig::PERCH_NUMA PkgConfig::PERCH_YAML
       Threads::Threads m)
