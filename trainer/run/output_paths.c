/* Checking the paths that a run will write. */
#include "trainer/run/outputs.h"

#include "base/file.h"
#include "base/names.h"

#include <unistd.h>

/* Also gives the path in a form that can be compared. */
static perch_status check_output(trainer *self, const char *path, const char **resolved,
                                 perch_error *err)
{
    arena *pool = &self->settings.pool;
    const char *folder = path_folder(pool, path);
    if (!folder)
        return fail_memory(err, "a path");
    TRY(folder_make(folder, err));
    if (path_is_folder(path))
        return fail(err, PERCH_EIO, "cannot write %s: it is a folder", path);
    if (access(folder, W_OK) != 0)
        return fail_errno(err, "cannot write %s", path);
    TRY(path_resolve(pool, folder, &folder, err));
    *resolved = path_join(pool, folder, strrchr(path, '/') ? strrchr(path, '/') + 1 : path);
    if (!*resolved)
        return fail_memory(err, "a path");
    const char *dataset = self->graph.folder;
    if (dataset && path_exists(path) && starts_with(*resolved, dataset) &&
        (*resolved)[strlen(dataset)] == '/' &&
        (strchr(*resolved + strlen(dataset) + 1, '/') || ends_with(path, ".yaml")))
        return fail(err, PERCH_EINVAL, "%s is one of the dataset's own files; choose another path",
                    path);
    return PERCH_OK;
}

perch_status check_outputs(trainer *self, perch_error *err)
{
    const train_settings *settings = &self->settings;
    const char *checkpoint = NULL;
    const char *predictions = NULL;
    if (settings->checkpoint)
        TRY(check_output(self, settings->checkpoint, &checkpoint, err));
    if (settings->predictions)
        TRY(check_output(self, settings->predictions, &predictions, err));
    if (checkpoint && predictions && same_text(checkpoint, predictions))
        return fail(err, PERCH_EINVAL, "train.checkpoint and train.predictions are both %s",
                    checkpoint);
    return PERCH_OK;
}
