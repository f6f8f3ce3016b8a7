/* A plain graph as NumPy's arrays: a folder of .npy files, or an .npz. */
#include "base/file.h"
#include "dataset/import/arrays/arrays.h"
#include "dataset/import/readers/reader.h"

/* Takes any folder that the readers before it have left. */
static perch_status find_folder(const import_source *source, const char *path, const char **found,
                                perch_error *err)
{
    (void)source, (void)err;
    if (path_is_folder(path))
        *found = path;
    return PERCH_OK;
}

static perch_status read_arrays(import_source *source, const char *path, perch_error *err)
{
    array_set arrays = {0};
    TRY((path_is_folder(path) ? read_npy_folder : read_npz)(&source->output, path, &arrays, err));
    return add_plain_graph(source, &arrays, err);
}

const format_reader npy_folder_reader = {"a folder of .npy files", TAKES_NODES, find_folder,
                                         read_arrays};
const format_reader npz_reader = {"an .npz", TAKES_NODES, NULL, read_arrays, {".npz", ".zip"}};
