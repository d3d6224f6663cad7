#include "common/base/ownership.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/io.h"

enum { MOST_LEVELS = 32 };

static mode_t needed_mode(const struct stat *status)
{
    return S_ISDIR(status->st_mode) ? S_IRWXU : S_IRUSR | S_IWUSR;
}

static bool is_usable(const struct stat *status)
{
    return status->st_uid == 0 && (status->st_mode & needed_mode(status)) == needed_mode(status);
}

/* By descriptor, since the former owner could put a link in the file's place meanwhile. */
static long take(int dir, const char *name)
{
    AUTO_CLOSE int fd = openat(dir, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return errno == ENOENT ? 0 : -1;
    if (is_usable(&status))
        return 0;
    if (fchownat(fd, "", 0, (gid_t)-1, AT_EMPTY_PATH) < 0)
        return -1;
    if (S_ISLNK(status.st_mode))
        return 1;
    AUTO_FREE char *path = must_format("/proc/self/fd/%d", fd);
    mode_t kept = status.st_mode & (S_ISDIR(status.st_mode) ? ALLPERMS : ACCESSPERMS);
    return chmod(path, kept | needed_mode(&status)) < 0 ? -1 : 1;
}

static long take_tree(int dir, const char *name, int depth, int level)
{
    struct stat status;
    if (fstatat(dir, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT ? 0 : -1;
    long count = 0, more = 0;
    depth = is_usable(&status) ? depth : MOST_LEVELS;
    if (S_ISDIR(status.st_mode) && depth > 0 && level < MOST_LEVELS) {
        AUTO_DIR DIR *listing = io_open_listing(dir, name);
        if (!listing)
            return errno == ENOENT ? 0 : -1;
        for (struct dirent *item; (item = io_next(listing)); count += more)
            if ((more = take_tree(dirfd(listing), item->d_name, depth - 1, level + 1)) < 0)
                return -1;
        if (errno)
            return -1;
    }
    more = is_usable(&status) ? 0 : take(dir, name);
    return more < 0 ? -1 : count + more;
}

long ownership_take_tree(int dir, const char *name, int depth)
{
    return take_tree(dir, name, depth, 0);
}

long ownership_take_folder(int dir)
{
    return take(dir, ".");
}
