# A job resolved against its dataset.
target_sources(perch_runtime PRIVATE catalog/catalog.c catalog/derive/hold_out.c
               catalog/derive/links.c catalog/derive/lists.c catalog/derive/mirror_times.c
               catalog/derive/pairs.c catalog/derive/rewrite.c catalog/derive/splits.c
               catalog/derive/stream.c catalog/held_splits.c catalog/mirrors.c catalog/relations.c
               catalog/roots.c catalog/tables.c catalog/times.c)
