#include "common/base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Each level of a tree that is being removed holds a descriptor and a buffer. */
enum { MOST_DEPTH = 900 };

int io_write_all(int fd, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(fd, (const char *)data + done, size - done);
        if (written < 0 && errno != EINTR)
            return -1;
        done += (size_t)max_of(written, 0);
    }
    return 0;
}

int io_read_all(int fd, struct buffer *out, size_t limit)
{
    for (size_t total = 0; total <= limit;) {
        size_t step = (size_t)min_of(max_of((int64_t)total, 4 * KB), MB);
        ssize_t got = read(fd, buffer_reserve(out, step), step);
        if (got < 0 && errno == EINTR)
            continue;
        if (got <= 0)
            return (int)got;
        buffer_grew(out, (size_t)got);
        total += (size_t)got;
    }
    errno = EFBIG;
    return -1;
}

int io_read_file(int dir, const char *path, struct buffer *out, size_t limit)
{
    AUTO_CLOSE int fd = openat(dir, path, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? -1 : io_read_all(fd, out, limit);
}

char *io_read_range(struct arena *arena, int dir, const char *path, int64_t offset, int64_t length)
{
    AUTO_CLOSE int fd = openat(dir, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    char *data = arena_alloc(arena, (size_t)length + 1);
    for (int64_t done = 0; done < length;) {
        errno = ENODATA;
        ssize_t got = pread(fd, data + done, (size_t)(length - done), offset + done);
        if (got <= 0)
            return NULL;
        done += got;
    }
    return data;
}

int io_write_file(int dir, const char *path, const void *data, size_t size, mode_t mode)
{
    AUTO_CLOSE int fd = openat(dir, path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode);
    if (fd < 0 || io_write_all(fd, data, size) < 0)
        return -1;
    return close(take_fd(&fd));
}

int io_put(int dir, const char *path, const char *format, ...)
{
    char text[512];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    AUTO_CLOSE int fd = openat(dir, path, O_WRONLY | O_CLOEXEC);
    return fd < 0 ? -1 : io_write_all(fd, text, strlen(text));
}

bool io_is_readable(int fd, int wait_ms)
{
    return poll(&(struct pollfd){fd, POLLIN}, 1, wait_ms) > 0;
}

int io_exists(int dir, const char *path)
{
    struct stat status;
    if (fstatat(dir, path, &status, AT_SYMLINK_NOFOLLOW) == 0)
        return 1;
    return errno == ENOENT ? 0 : -1;
}

int io_is_older(int dir, const char *path, int64_t age_s)
{
    struct stat status;
    if (fstatat(dir, path, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT ? 0 : -1;
    return wall_ms() / 1000 - status.st_mtime > age_s;
}

int io_open_dir(int dir, const char *path)
{
    return openat(dir, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

int io_open_beneath(int dir, const char *path, int flags)
{
    struct open_how how = {
        .flags = (unsigned)(flags | O_CLOEXEC | O_NOFOLLOW | (flags & O_PATH ? 0 : O_NONBLOCK)),
        .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV,
    };
    return (int)syscall(SYS_openat2, dir, path, &how, sizeof how);
}

int io_make_dir(int dir, const char *path, mode_t mode)
{
    return mkdirat(dir, path, mode) < 0 && errno != EEXIST ? -1 : 0;
}

int io_make_parents(int dir, const char *path, mode_t mode)
{
    AUTO_FREE char *parent = must_copy(path);
    for (char *slash = parent; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (io_make_dir(dir, parent, mode) < 0)
            return -1;
        *slash = '/';
    }
    return 0;
}

static int remove_tree(int dir, const char *path, int depth)
{
    if (unlinkat(dir, path, 0) == 0 || errno == ENOENT)
        return 0;
    if (errno != EISDIR)
        return -1;
    if (depth > MOST_DEPTH) {
        errno = ELOOP;
        return -1;
    }
    AUTO_DIR DIR *listing = io_open_listing(dir, path);
    if (!listing)
        return errno == ENOENT ? 0 : -1;
    for (struct dirent *item; (item = io_next(listing));)
        if (remove_tree(dirfd(listing), item->d_name, depth + 1) < 0)
            return -1;
    if (errno)
        return -1;
    return unlinkat(dir, path, AT_REMOVEDIR) == 0 || errno == ENOENT ? 0 : -1;
}

int io_remove_tree(int dir, const char *path)
{
    return remove_tree(dir, path, 0);
}

DIR *io_open_listing(int dir, const char *path)
{
    AUTO_CLOSE int fd = openat(dir, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (listing)
        take_fd(&fd);
    return listing;
}

struct dirent *io_next(DIR *listing)
{
    struct dirent *item;
    do {
        errno = 0;
        item = readdir(listing);
    } while (item && (same(item->d_name, ".") || same(item->d_name, "..")));
    return item;
}

void io_close_listing(DIR **listing)
{
    int saved = errno;
    if (*listing)
        closedir(*listing);
    *listing = NULL;
    errno = saved;
}

static int by_text(const void *a, const void *b)
{
    return strcmp((*(struct value *const *)a)->bytes, (*(struct value *const *)b)->bytes);
}

struct value *io_names(struct arena *arena, int dir, const char *path)
{
    struct value *names = value_new(arena, VALUE_LIST);
    AUTO_DIR DIR *listing = io_open_listing(dir, path);
    if (!listing)
        return errno == ENOENT ? names : NULL;
    for (struct dirent *item; (item = io_next(listing));)
        value_push_str(names, item->d_name);
    if (errno)
        return NULL;
    if (names->size)
        qsort(names->items, names->size, sizeof *names->items, by_text);
    return names;
}
