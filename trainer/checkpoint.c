#include "trainer/checkpoint.h"

#include "base/file.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

enum { CHECKPOINT_VERSION = 1 };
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
    return GRADIENT * net->size * sizeof(float);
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
    if (self->peers.rank > 0)
        return PERCH_OK;
    json_t *header =
        json_pack("{sO sO sI sI sI sf sI sI sf}", "identity", self->settings.identity, "epochs",
                  reached->epochs, "steps", (json_int_t)self->net.steps, "next_batch",
                  (json_int_t)reached->next_batch, "best_epoch", (json_int_t)reached->best_epoch,
                  "loss", reached->so_far.loss, "labelled", (json_int_t)reached->so_far.labelled,
                  "correct", (json_int_t)reached->so_far.correct, "seconds", reached->seconds);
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

static perch_status adopt(trainer *self, const json_t *header, const void *arrays,
                          size_t array_bytes, progress *reached, perch_error *err)
{
    const char *path = self->settings.checkpoint;
    /* The first version of the draws gave the same batches to train on. */
    json_t *identity = json_object_get(header, "identity");
    if (json_integer_at(identity, "version of the draws") == 1)
        json_object_set_new(identity, "version of the draws", json_integer(2));
    TRY(check_identity(self->settings.identity, json_object_get(header, "identity"), path, err));
    json_t *epochs = json_object_get(header, "epochs");
    if (array_bytes != kept_bytes(&self->net) || !json_is_array(epochs))
        return fail(err, PERCH_EFORMAT, "%s holds a model of another shape", path);
    memcpy(self->net.arrays.data, arrays, array_bytes);
    self->net.steps = json_integer_at(header, "steps");
    json_decref(reached->epochs);
    *reached = (progress){
        .epochs = json_incref(epochs),
        .next_batch = json_integer_at(header, "next_batch"),
        .so_far = {json_number_at(header, "loss"), json_integer_at(header, "labelled"),
                   json_integer_at(header, "correct")},
        .seconds = json_number_at(header, "seconds"),
        .best_epoch = json_integer_at(header, "best_epoch"),
    };
    return PERCH_OK;
}

static perch_status read_checked(int fd, uint64_t bytes, const char *path, buffer *file,
                                 perch_error *err)
{
    preamble start;
    if (file_read_at(fd, &start, sizeof start, 0, path, NULL) != PERCH_OK ||
        memcmp(start.magic, MAGIC, sizeof MAGIC) != 0)
        return fail(err, PERCH_EFORMAT, "%s is not a checkpoint", path);
    if (start.version != CHECKPOINT_VERSION)
        return fail(err, PERCH_EUNSUPPORTED,
                    "%s is a checkpoint of version %llu, and this perch reads version %d", path,
                    (unsigned long long)start.version, CHECKPOINT_VERSION);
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
        return fail(err, PERCH_EINVAL,
                    "%s already exists; set train.resume=true to go on from it, or remove it",
                    path);
    int fd;
    TRY(file_open(path, &fd, bytes, err));
    const perch_status status = read_checked(fd, *bytes, path, file, err);
    close(fd);
    return status;
}

static perch_status load_through(buffer *file, trainer *self, progress *reached, bool *found,
                                 perch_error *err)
{
    const char *path = self->settings.checkpoint;
    uint64_t bytes = 0;
    if (self->peers.rank == 0 && path_exists(path))
        TRY(read_file(&self->settings, file, &bytes, err));
    TRY(peers_broadcast(&self->peers, file, &bytes, err));
    *found = bytes > 0;
    if (!*found)
        return PERCH_OK;
    const preamble *start = file->data;
    const char *text = (const char *)(start + 1);
    json_t *header;
    TRY(json_parse(text, start->header_bytes, path, &header, err));
    const perch_status status =
        adopt(self, header, text + start->header_bytes, start->array_bytes, reached, err);
    json_decref(header);
    return status;
}

perch_status checkpoint_load(trainer *self, progress *reached, bool *found, perch_error *err)
{
    buffer file = {0};
    const perch_status status = load_through(&file, self, reached, found, err);
    buffer_free(&file);
    return status;
}
