/* Files and paths, with errors that name them. */
#ifndef PERCH_BASE_FILE_H
#define PERCH_BASE_FILE_H

#include "base/arena.h"

#include <limits.h>
#include <stdio.h>

bool path_exists(const char *path);
bool path_is_folder(const char *path);
/* Whether it is absolute, or has "..". */
bool path_leaves_folder(const char *path);

/* These return NULL when memory has run out. An absolute `name` is not joined to anything. */
char *path_join(arena *pool, const char *folder, const char *name);
char *path_folder(arena *pool, const char *path);

/* The absolute path, without links, of something that exists. */
perch_status path_resolve(arena *pool, const char *path, const char **out, perch_error *err);

/* `prefix` and then random digits: a path that no other process has, on this host or another. */
perch_status path_unique(const char *prefix, char out[PATH_MAX], perch_error *err);

/* Opens a regular file for reading. `bytes` may be NULL. */
perch_status file_open(const char *path, int *fd, uint64_t *bytes, perch_error *err);

/* Both move every byte or fail; `name` is for the message. */
perch_status file_read_at(int fd, void *out, size_t bytes, uint64_t offset, const char *name,
                          perch_error *err);
perch_status file_write_at(int fd, const void *data, size_t bytes, uint64_t offset,
                           const char *name, perch_error *err);

/* The length of the byte-order mark at the start of a terminated text, or 0. Gives the encoding
 * that it declares, or NULL for UTF-8. */
size_t text_mark(const char *start, const char **encoding);

/* Converts to UTF-8 in `out`, which has room for twice `*raw_length`. Unless this is the last of a
 * file, some of a character may be left at the start of `raw`. */
perch_status text_decode(const char *path, const char *encoding, bool is_last, char *raw,
                         size_t *raw_length, char *out, size_t *length, perch_error *err);

/* Reads a text file or pipe of at most `limit` bytes as UTF-8 with a terminator. Drops a byte-order
 * mark, converts UTF-16, and refuses what is not text. */
perch_status file_read_text(arena *pool, const char *path, size_t limit, char **text,
                            perch_error *err);

/* For the kernel's files: the number after `label` at the start of a line, or else 0. */
uint64_t file_number_after(const char *path, const char *label, int base);

/* The sorted names in a folder, hidden ones left out. */
perch_status folder_list(arena *pool, const char *path, char ***names, size_t *count,
                         perch_error *err);

/* Makes a folder and its parents; one that exists is fine. */
perch_status folder_make(const char *path, perch_error *err);

/* Replaces `path` with what `write` puts in the stream, so that a reader or a crash sees the old
 * file or the new one, never half of one. The stream's own errors are checked here. */
typedef perch_status (*file_writer)(FILE *stream, const void *context, perch_error *err);
perch_status file_replace(const char *path, file_writer write, const void *context,
                          perch_error *err);

/* Keeps what `write` puts in the stream as text. `what` is for the message. */
perch_status text_write(arena *pool, file_writer write, const void *context, const char *what,
                        const char **text, perch_error *err);

#endif
