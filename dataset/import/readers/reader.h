/* A reader describes one format of source to `assemble`. A new format is a file here that defines
 * a format_reader, which is then named below and in formats.c. */
#ifndef PERCH_DATASET_IMPORT_READERS_READER_H
#define PERCH_DATASET_IMPORT_READERS_READER_H

#include "dataset/import/source/source.h"

/* The options that only some formats take. */
enum {
    TAKES_FILES_AND_COLUMNS = 1 << 0, /* --features, --time, --header and the like */
    TAKES_FIRST_ID = 1 << 1,
    TAKES_NO_LABEL = 1 << 2,
    TAKES_DATES = 1 << 3,
    TAKES_DIRECTED = 1 << 4,
    TAKES_ZERO_LABEL = 1 << 5,
    TAKES_NODES = 1 << 6,
    TAKES_NAMED_SPLIT = 1 << 7,
};

typedef struct format_reader {
    const char *name; /* follows "which is" in a message */
    unsigned takes;
    /* If the file or folder at `path` is in this format, sets `*found` to what `read` is to be
     * given. */
    perch_status (*find)(const import_source *source, const char *path, const char **found,
                         perch_error *err);
    perch_status (*read)(import_source *source, const char *found, perch_error *err);
    const char *extensions[2]; /* of its files, if it needs no `find` */
} format_reader;

extern const format_reader graphbolt_reader, ogb_reader, dgl_reader, typed_files_reader,
    tudataset_reader, npy_folder_reader, npz_reader, yaml_schema_reader, edge_list_reader;

/* Reads a source with its format's reader. `path` is NULL if the options name the files. */
perch_status read_any_format(import_source *source, const void *path, perch_error *err);

#endif
