#include "worker/cell/namespaces/upper_layer.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/xattr.h>

#include "common/base/io.h"
#include "worker/cell/namespaces/lower_layer.h"

#define OVERLAY_OPAQUE "trusted.overlay.opaque"

static int open_entry(int upper, const char *path, int flags)
{
    AUTO_FREE char *within = must_format(LOWER_LAYER_FOLDER "/%s", path);
    return io_open_beneath(upper, within, O_RDONLY | flags);
}

int upper_layer_open_folder(int upper, const char *path)
{
    return open_entry(upper, path, O_DIRECTORY);
}

bool upper_layer_is_removal(const struct stat *status)
{
    return S_ISCHR(status->st_mode) && status->st_rdev == 0;
}

static bool lacks(int fd, const char *attribute)
{
    return fgetxattr(fd, attribute, NULL, 0) < 0 && errno == ENODATA;
}

/* A folder that was made anew is opaque, and one that was moved here has a redirect. */
bool upper_layer_is_see_through(int upper, const char *path)
{
    AUTO_CLOSE int fd = upper_layer_open_folder(upper, path);
    return fd < 0 ? errno == ENOENT : lacks(fd, OVERLAY_OPAQUE) && lacks(fd, OVERLAY_REDIRECT);
}

/* A file that was moved or linked has a redirect to the path that it was given at. */
static bool is_in_place(int fd, const char *path)
{
    char target[PATH_MAX] = "";
    AUTO_FREE char *own = must_format("/" LOWER_LAYER_FOLDER "/%s", path);
    return fgetxattr(fd, OVERLAY_REDIRECT, target, sizeof target - 1) < 0 ? errno == ENODATA
                                                                          : same(target, own);
}

bool upper_layer_spares_bytes(int upper, const char *path)
{
    AUTO_FREE char *folder = must_copy(path);
    for (char *end; (end = strrchr(folder, '/'));) {
        *end = '\0';
        if (!upper_layer_is_see_through(upper, folder))
            return false;
    }
    AUTO_CLOSE int fd = open_entry(upper, path, 0);
    if (fd < 0)
        return errno == ENOENT;
    return fgetxattr(fd, OVERLAY_METACOPY, NULL, 0) >= 0 && is_in_place(fd, path);
}
