#include "ops/command/up/redis_folders.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/base/ownership.h"

#define SOCKETS REDIS_SOCKET_NAME ".d"
#define SPARE_NAME "link"

enum { DATA_DEPTH = 2 };

int redis_folders_open(struct redis_folders *folders, const char *dir, struct fault *fault)
{
    int pool = io_open_dir(AT_FDCWD, dir);
    *folders = (struct redis_folders){pool, -1, -1};
    if (pool < 0 || io_make_dir(pool, "redis", 0700) < 0 ||
        (folders->data = io_open_dir(pool, "redis")) < 0)
        return FAULT_ERRNO(fault, NULL, "cannot use %s/redis", dir);
    /* A file server that refuses root this has no regard for capabilities either. */
    if (ownership_take_tree(folders->data, ".", DATA_DEPTH) < 0 && errno != EPERM)
        return FAULT_ERRNO(fault, NULL, "cannot give root the files in %s/redis", dir);
    const int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    if (io_make_dir(pool, SOCKETS, 0700) < 0 ||
        (folders->sockets = openat(pool, SOCKETS, flags)) < 0 ||
        (ownership_take_folder(folders->sockets) < 0 && errno != EPERM) ||
        fchmod(folders->sockets, 0711) < 0)
        return FAULT_ERRNO(fault, NULL, "cannot use %s/" SOCKETS, dir);
    return 0;
}

int redis_folders_publish(const struct redis_folders *folders, uid_t owner, struct fault *fault)
{
    int sockets = folders->sockets;
    if (owner && fchownat(sockets, REDIS_SOCKET_NAME, owner, (gid_t)-1, AT_SYMLINK_NOFOLLOW) < 0)
        return FAULT_ERRNO(fault, NULL, "cannot give its socket to the user %u", owner);
    unlinkat(sockets, SPARE_NAME, 0);
    if (linkat(sockets, REDIS_SOCKET_NAME, sockets, SPARE_NAME, 0) < 0 ||
        renameat(sockets, SPARE_NAME, folders->pool, REDIS_SOCKET_NAME) < 0)
        return FAULT_ERRNO(fault, NULL, "cannot link its socket into the pool's folder");
    return 0;
}

void redis_folders_close(struct redis_folders *folders)
{
    if (folders->sockets >= 0) {
        unlinkat(folders->pool, REDIS_SOCKET_NAME, 0);
        unlinkat(folders->sockets, REDIS_SOCKET_NAME, 0);
        unlinkat(folders->pool, SOCKETS, AT_REMOVEDIR);
    }
    close_fd(&folders->pool);
    close_fd(&folders->data);
    close_fd(&folders->sockets);
}
