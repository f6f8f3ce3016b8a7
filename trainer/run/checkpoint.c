#include "trainer/run/checkpoint.h"

#include "base/file.h"
#include "base/output.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

enum { CHECKPOINT_VERSION = 2 };
static const char MAGIC[8] = {'P', 'E', 'R', 'C', 'H', 'C', 'K', 'P'};

typedef struct preamble {
    char magic[sizeof MAGIC];
    uint64_t version;
    uint64_t header_bytes;
    uint64_t array_bytes;
    uint64_t checksum;
} preamble;

typedef struct contents {
    char *header;
    size_t header_bytes;
    const model *net;
} contents;

static size_t kept_bytes(const model *net)
{
    return (size_t)(model_values(net, GRADIENT) - model_values(net, WEIGHTS)) * sizeof(float);
}

static uint64_t checksum_of(const char *header, size_t header_bytes, const void *arrays,
                            size_t array_bytes)
{
    return XXH3_64bits_withSeed(arrays, array_bytes, XXH3_64bits(header, header_bytes));
}

static perch_status write_contents(FILE *stream, const void *context, perch_error *err)
{
    (void)err;
    const contents *all = context;
    const void *arrays = all->net->arrays.data;
    preamble start = {.version = CHECKPOINT_VERSION,
                      .header_bytes = all->header_bytes,
                      .array_bytes = kept_bytes(all->net)};
    memcpy(start.magic, MAGIC, sizeof MAGIC);
    start.checksum = checksum_of(all->header, start.header_bytes, arrays, start.array_bytes);
    fwrite(&start, sizeof start, 1, stream);
    fwrite(all->header, 1, start.header_bytes, stream);
    fwrite(arrays, 1, start.array_bytes, stream);
    return PERCH_OK;
}

perch_status checkpoint_save(const trainer *self, const progress *reached, perch_error *err)
{
    if (self->ranks.rank > 0)
        return PERCH_OK;
    json_t *header =
        json_pack("{sO sO sI sI sI sf sI sI sf}", "identity", self->settings.identity, "epochs",
                  reached->epochs, "steps", (json_int_t)self->net.steps, "next_batch",
                  (json_int_t)reached->next_batch, "best_epoch", (json_int_t)reached->best_epoch,
                  "loss", reached->so_far.loss, "labelled", (json_int_t)reached->so_far.labelled,
                  "correct", (json_int_t)reached->so_far.correct, "seconds", reached->seconds);
    json_put(&header, "patient_since", json_integer(reached->patient_since));
    json_put(&header, "keeps_gaps", json_boolean(self->task->keeps_gaps));
    contents all = {.header = header ? json_dumps(header, JSON_REAL_PRECISION(17)) : NULL,
                    .net = &self->net};
    json_decref(header);
    if (!all.header)
        return fail_memory(err, "a checkpoint");
    all.header_bytes = strlen(all.header);
    const perch_status status = file_replace(self->settings.checkpoint, write_contents, &all, err);
    free(all.header);
    return status;
}

static perch_status check_identity(json_t *ours, const json_t *theirs, const char *path,
                                   perch_error *err)
{
    const char *key;
    json_t *value;
    json_object_foreach(ours, key, value)
    {
        const json_t *saved = json_object_get(theirs, key);
        if (saved ? json_equal(value, saved) : json_is_null(value)) /* a key that came later */
            continue;
        char was[128] = "";
        char is[128] = "";
        json_dumpb(saved, was, sizeof was - 1, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
        json_dumpb(value, is, sizeof is - 1, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
        return fail(err, PERCH_EINVAL, "%s cannot be resumed: its %s was %s, and is now %s", path,
                    key, was, is);
    }
    return PERCH_OK;
}

static perch_status read_checked(int fd, uint64_t bytes, const char *path, buffer *file,
                                 perch_error *err)
{
    preamble start;
    if (file_read_at(fd, &start, sizeof start, 0, path, NULL) != PERCH_OK ||
        memcmp(start.magic, MAGIC, sizeof MAGIC) != 0)
        return fail(err, PERCH_EFORMAT, "%s is not a checkpoint", path);
    if (start.version < 1 || start.version > CHECKPOINT_VERSION)
        return fail(err, PERCH_EUNSUPPORTED,
                    "%s is a checkpoint of version %llu, and this perch reads up to version %d",
                    path, (unsigned long long)start.version, CHECKPOINT_VERSION);
    const uint64_t body_bytes = bytes - sizeof start;
    if (start.header_bytes > body_bytes || start.array_bytes != body_bytes - start.header_bytes)
        return fail(err, PERCH_EFORMAT, "%s is truncated or damaged: its length is wrong", path);
    TRY(buffer_reserve(file, bytes, "a checkpoint", err));
    char *header = (char *)memcpy(file->data, &start, sizeof start) + sizeof start;
    TRY(file_read_at(fd, header, body_bytes, sizeof start, path, err));
    if (start.checksum !=
        checksum_of(header, start.header_bytes, header + start.header_bytes, start.array_bytes))
        return fail(err, PERCH_EFORMAT, "%s is damaged: its checksum is wrong", path);
    return PERCH_OK;
}

static perch_status read_file(const train_settings *settings, buffer *file, uint64_t *bytes,
                              perch_error *err)
{
    const char *path = settings->checkpoint;
    if (!settings->resume)
        TRY(output_check_mark(path, "a checkpoint", "PERCHCKP", err));
    if (!settings->resume)
        return fail(err, PERCH_EINVAL,
                    "%s already exists; set train.resume=true to go on from it, or remove it",
                    path);
    int fd;
    TRY(file_open(path, &fd, bytes, err));
    const perch_status status = read_checked(fd, *bytes, path, file, err);
    close(fd);
    return status;
}

/* Its model has an output for every number up to the largest label. The first version of the draws
 * gave the same batches of nodes and of `train`, and for other splits only other negatives. */
static perch_status upgrade_header(json_t **header, perch_error *err)
{
    json_t *identity = json_incref(json_object_get(*header, "identity"));
    json_put(&identity, "version of the draws", json_integer(2));
    json_put(header, "identity", identity);
    json_put(header, "keeps_gaps", json_true());
    json_put(header, "patient_since", json_integer(json_integer_at(*header, "best_epoch")));
    return *header ? PERCH_OK : fail_memory(err, "a checkpoint");
}

perch_status checkpoint_read(checkpoint *out, trainer *self, perch_error *err)
{
    const char *path = self->settings.checkpoint;
    uint64_t bytes = 0;
    if (self->ranks.rank == 0 && path_exists(path))
        TRY(read_file(&self->settings, &out->file, &bytes, err));
    TRY(group_broadcast(&self->ranks, &out->file, &bytes, err));
    if (bytes == 0)
        return PERCH_OK;
    const preamble *start = out->file.data;
    TRY(json_parse((const char *)(start + 1), start->header_bytes, path, &out->header, err));
    out->is_first_version = start->version == 1;
    if (out->is_first_version)
        TRY(upgrade_header(&out->header, err));
    self->task->keeps_gaps = json_is_true(json_object_get(out->header, "keeps_gaps"));
    return check_identity(self->settings.identity, json_object_get(out->header, "identity"), path,
                          err);
}

perch_status checkpoint_restore(const checkpoint *saved, trainer *self, progress *reached,
                                perch_error *err)
{
    const preamble *start = saved->file.data;
    const json_t *header = saved->header;
    json_t *epochs = json_object_get(header, "epochs");
    const size_t bytes = saved->is_first_version ? GRADIENT * self->net.size * sizeof(float)
                                                 : kept_bytes(&self->net);
    if (start->array_bytes != bytes || !json_is_array(epochs))
        return fail(err, PERCH_EFORMAT, "%s holds a model of another shape",
                    self->settings.checkpoint);
    memcpy(self->net.arrays.data, (const char *)(start + 1) + start->header_bytes, bytes);
    self->net.steps = json_integer_at(header, "steps");
    json_decref(reached->epochs);
    *reached = (progress){
        .epochs = json_incref(epochs),
        .next_batch = json_integer_at(header, "next_batch"),
        .so_far = {json_number_at(header, "loss"), json_integer_at(header, "labelled"),
                   json_integer_at(header, "correct")},
        .seconds = json_number_at(header, "seconds"),
        .best_epoch = json_integer_at(header, "best_epoch"),
        .patient_since = json_integer_at(header, "patient_since"),
    };
    return PERCH_OK;
}

void checkpoint_free(checkpoint *saved)
{
    buffer_free(&saved->file);
    json_decref(saved->header);
    *saved = (checkpoint){0};
}
