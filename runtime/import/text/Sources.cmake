# The one reader of text tables.
target_sources(perch_runtime PRIVATE import/text/cells.c import/text/choices.c
               import/text/column_names.c import/text/convert.c import/text/fields.c
               import/text/heading.c import/text/profile.c import/text/sample.c
               import/text/stream.c import/text/table.c import/text/times.c import/text/values.c)
