#include "worker/privileges/store_mount.h"

#include <fcntl.h>
#include <sys/mount.h>

int store_mount_without_links(const char *path, struct fault *fault)
{
    struct mount_attr change = {.attr_set = MOUNT_ATTR_NOSYMFOLLOW};
    if (mount(path, path, NULL, MS_BIND | MS_REC, NULL) < 0 ||
        mount_setattr(AT_FDCWD, path, AT_RECURSIVE, &change, sizeof change) < 0)
        return FAULT_ERRNO(fault, "storage", "cannot mount the store %s with nosymfollow", path);
    return 0;
}
