#include "dataset/format/integrity.h"

#include "base/file.h"
#include "dataset/format/writer.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

static perch_status refuse_checksum(const stored_array *array, uint64_t found, perch_error *err)
{
    char fault[96];
    snprintf(fault, sizeof fault,
             "damaged: its checksum is %016" PRIx64 ", but the manifest says %016" PRIx64, found,
             array->checksum);
    return refuse_file(array, fault, err);
}

static perch_status check_unchanged(const stored_array *array, file_state *now, perch_error *err)
{
    const file_watch *watch = array->watch;
    TRY(file_state_read(array->fd, array->path, now, err));
    if (now->bytes < watch->opened.bytes)
        return refuse_file(array, "it was truncated while it was open", err);
    if (now->bytes > watch->opened.bytes || now->modified != watch->opened.modified)
        return refuse_file(array, "it was changed while it was open", err);
    if (guard_has_tripped(watch->guard))
        return fail(err, PERCH_EIO, "%s: some of it could not be read", array->path);
    return PERCH_OK;
}

void array_settle(const stored_array *array)
{
    if (array->watch)
        await_settling(array->watch->settles_at);
}

/* Hashes the file as it is under `state`. `copy` may be NULL. */
static perch_status read_through(const stored_array *array, const file_state *state,
                                 const void *copy, const perch_observer *observer, uint64_t *found,
                                 perch_error *err)
{
    const bool is_as_opened = state->changed == array->watch->opened.changed;
    await_settling(is_as_opened ? array->watch->settles_at : file_state_settles_at(state));
    /* A write through someone's mapping changes the state only if its page is clean. */
    if (file_merits_receipt(array->fd, state))
        fdatasync(array->fd);
    else /* at every open, so without a flush of the disk */
        sync_file_range(array->fd, 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE);
    const hashed_file file = {array->fd, state->bytes, array->path, is_as_opened ? copy : NULL,
                              array->data_offset};
    const perch_status status = hash_file(&file, observer, found, err);
    TRY(check_unchanged(array, &(file_state){0}, err));
    return status;
}

static perch_status compare_checksum(const stored_array *array, const file_state *state,
                                     const void *copy, const perch_observer *observer,
                                     perch_error *err)
{
    uint64_t found;
    TRY(read_through(array, state, copy, observer, &found, err));
    return found == array->checksum ? PERCH_OK : refuse_checksum(array, found, err);
}

/* Not inlined, so that the usual call has no receipt on its stack. */
__attribute__((noinline)) static perch_status
compare_once(const stored_array *array, const file_state *state, const void *copy,
             const perch_observer *observer, perch_error *err)
{
    receipt proof;
    perch_status status = receipt_begin(&proof, state, array->checksum, observer, err);
    if (status == PERCH_OK && !proof.exists)
        status = compare_checksum(array, state, copy, observer, err);
    receipt_end(&proof, status == PERCH_OK);
    return status;
}

perch_status array_check_copy(const stored_array *array, const void *copy,
                              const perch_observer *observer, perch_error *err)
{
    if (!array->watch)
        return PERCH_OK;
    file_state now;
    TRY(check_unchanged(array, &now, err));
    if (now.changed == array->watch->checked)
        return PERCH_OK;
    TRY((file_merits_receipt(array->fd, &now) ? compare_once : compare_checksum)(array, &now, copy,
                                                                                 observer, err));
    array->watch->checked = now.changed;
    return PERCH_OK;
}

perch_status array_check(const stored_array *array, const perch_observer *observer,
                         perch_error *err)
{
    return array_check_copy(array, NULL, observer, err);
}

perch_status array_confirm(const stored_array *array, perch_error *err)
{
    return array->watch && array->watch->checked != FILE_UNCHECKED ? array_check(array, NULL, err)
                                                                   : PERCH_OK;
}

static perch_status note_finding(const stored_array *array, const file_state *state, uint64_t found,
                                 perch_error *err)
{
    const bool is_sound = found == array->checksum;
    if (file_merits_receipt(array->fd, state))
        receipt_record(state, array->checksum, is_sound);
    array->watch->checked = is_sound ? state->changed : FILE_UNSOUND;
    return is_sound ? PERCH_OK : refuse_checksum(array, found, err);
}

perch_status array_verify(const stored_array *array, const perch_observer *observer,
                          perch_error *err)
{
    file_state now;
    uint64_t found;
    TRY(check_unchanged(array, &now, err));
    TRY(read_through(array, &now, NULL, observer, &found, err));
    return note_finding(array, &now, found, err);
}

perch_status array_accept(stored_array *array, const perch_observer *observer, perch_error *err)
{
    file_state now;
    TRY(check_unchanged(array, &now, err));
    TRY(read_through(array, &now, NULL, observer, &array->checksum, err));
    return note_finding(array, &now, array->checksum, err);
}

/* Nobody else writes these files, so their states need only settle before they are published. */
static void mark_file_checked(const stored_array *array)
{
    int fd;
    file_state state;
    if (file_open(array->path, &fd, NULL, NULL) != PERCH_OK)
        return;
    if (file_state_read(fd, array->path, &state, NULL) == PERCH_OK &&
        file_merits_receipt(fd, &state)) {
        await_settling(file_state_settles_at(&state));
        receipt_record(&state, array->checksum, true);
    }
    close(fd);
}

void dataset_mark_checked(const perch_dataset *written)
{
    for (array_cursor at = {written}; next_array(&at);)
        for (size_t i = 0; i < (at.array->slices ? written->part_count : 1); i++)
            mark_file_checked(at.array->slices ? &at.array->slices[i] : at.array);
}
