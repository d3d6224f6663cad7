/* Whole-file and whole-folder I/O. Like system calls, these return -1 and set errno. */
#pragma once

#include <dirent.h>
#include <sys/types.h>

#include "common/base/value.h"

#define AUTO_DIR __attribute__((cleanup(io_close_listing)))

int io_write_all(int fd, const void *data, size_t size);
/* Appends up to the end of the file. EFBIG if that is more than `limit` bytes. */
int io_read_all(int fd, struct buffer *out, size_t limit);
int io_read_file(int dir, const char *path, struct buffer *out, size_t limit);
/* Exactly that range, with a NUL after it; or NULL, with ENODATA if the file ends too soon. */
char *io_read_range(struct arena *arena, int dir, const char *path, int64_t offset, int64_t length);
/* Creates or replaces a file, without syncing it. */
int io_write_file(int dir, const char *path, const void *data, size_t size, mode_t mode);
/* Writes to a file that exists, such as one of the kernel's. */
int io_put(int dir, const char *path, const char *format, ...) PRINTF_LIKE(3);

/* Whether a read would not block, now or within `wait_ms`. For a pidfd: whether it has exited. */
bool io_is_readable(int fd, int wait_ms);

/* Returns 1 or 0, and -1 if that cannot be told. Follows no link. */
int io_exists(int dir, const char *path);
/* Whether a file or folder has not changed for that long: 1, 0 also if it is absent, or -1. */
int io_is_older(int dir, const char *path, int64_t age_s);
int io_open_dir(int dir, const char *path);
/* Opens a path that a job made: it stays beneath `dir`, follows no link and never blocks. */
int io_open_beneath(int dir, const char *path, int flags);
/* One that exists is no error. */
int io_make_dir(int dir, const char *path, mode_t mode);
/* Makes the folders that lead to `path`, but not `path` itself. */
int io_make_parents(int dir, const char *path, mode_t mode);
/* Follows no link. A path that is already gone is no error. ELOOP if it is absurdly deep. */
int io_remove_tree(int dir, const char *path);

/* Lists without "." and "..". Links are not followed. */
DIR *io_open_listing(int dir, const char *path);
/* After NULL, errno is 0 at the end and tells the cause otherwise. */
struct dirent *io_next(DIR *listing);
void io_close_listing(DIR **listing);
/* A list of all the names in a folder, sorted. It is empty if the folder does not exist. */
struct value *io_names(struct arena *arena, int dir, const char *path);
