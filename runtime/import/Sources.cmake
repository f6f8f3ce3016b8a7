# Making a dataset from users' files.
target_sources(perch_runtime PRIVATE import/assemble.c import/copy.c import/dgl/book.c
               import/dgl/container.c import/dgl/edges.c import/dgl/ends.c import/dgl/features.c
               import/dgl/folder.c import/generate.c import/graphbolt.c import/ids_enter.c
               import/ids_number.c import/import.c import/in_parts.c import/link_labels.c
               import/link_match.c import/links.c import/numpy.c import/ogb.c import/ogb_direction.c
               import/ogb_typed.c import/source.c import/splits_make.c
               import/splits_time.c import/splits_write.c import/survey.c)
