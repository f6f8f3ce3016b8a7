# Text and array files, as options or a schema describe them.
target_sources(perch_runtime PRIVATE import/schema/census.c import/schema/columns.c
               import/schema/declared.c import/schema/directions.c import/schema/end_columns.c
               import/schema/end_types.c import/schema/ends.c import/schema/ends_check.c
               import/schema/finish.c import/schema/first_row.c import/schema/json_file.c
               import/schema/label_columns.c import/schema/label_texts.c import/schema/load.c
               import/schema/of_folder.c import/schema/of_options.c import/schema/of_tu.c
               import/schema/of_yaml.c import/schema/rows.c import/schema/schema.c
               import/schema/table_file.c import/schema/time_units.c)
