# Text and array files, as options or a schema describe them.
target_sources(perch_runtime PRIVATE import/schema/columns.c import/schema/finish.c
               import/schema/json_file.c import/schema/load.c import/schema/market.c
               import/schema/of_folder.c import/schema/of_options.c import/schema/of_yaml.c
               import/schema/schema.c import/schema/table_file.c)
