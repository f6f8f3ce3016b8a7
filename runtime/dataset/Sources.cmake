# The format on disk.
target_sources(perch_runtime PRIVATE dataset/check.c dataset/dataset.c dataset/describe.c
               dataset/accept.c dataset/guard.c dataset/integrity.c dataset/staging.c dataset/stamp.c
               dataset/draft.c dataset/lists.c dataset/lookup.c dataset/manifest_array.c
               dataset/manifest_read.c dataset/manifest_write.c dataset/matrix.c dataset/open.c
               dataset/originals.c dataset/parts.c dataset/relation.c dataset/verify.c
               dataset/verify_parts.c dataset/walk.c dataset/wrap.c dataset/writer.c)
