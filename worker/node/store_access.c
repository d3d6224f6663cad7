#include "worker/node/store_access.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "common/base/io.h"
#include "common/base/log.h"
#include "common/base/ownership.h"

/* Whatever else is in the store's folder is the operator's. */
static const char *const parts[] = {"conversations", "ended",   "skills", "staging",
                                    "tenants",       "reserve", "tmp"};

static int refuse_link(int dir, const char *name, const char *folder, struct fault *fault)
{
    struct stat status;
    if (fstatat(dir, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT
                   ? 0
                   : FAULT_ERRNO(fault, "storage", "cannot examine %s/%s", folder, name);
    if (!S_ISLNK(status.st_mode))
        return 0;
    return FAULT(fault, "storage",
                 "%s/%s is a symbolic link, which a clerk cannot follow out of the store; move or "
                 "mount the folder there",
                 folder, name);
}

/* To a clerk, a conversation or a tenant's skills behind such a link would seem to be absent. */
static int refuse_links(int store, const char *part, const char *path, struct fault *fault)
{
    if (refuse_link(store, part, path, fault) < 0)
        return -1;
    if (same(part, "tmp"))
        return 0;
    AUTO_FREE char *folder = must_format("%s/%s", path, part);
    AUTO_DIR DIR *listing = io_open_listing(store, part);
    for (struct dirent *item; listing && (item = io_next(listing));)
        if (item->d_type != DT_DIR && refuse_link(dirfd(listing), item->d_name, folder, fault) < 0)
            return -1;
    if (errno && errno != ENOENT)
        return FAULT_ERRNO(fault, "storage", "cannot list %s", folder);
    return 0;
}

static long take_parts(int store)
{
    long count = ownership_take_folder(store);
    for (size_t i = 0; count >= 0 && i < COUNT_OF(parts); i++) {
        long more = ownership_take_tree(store, parts[i], 1);
        count = more < 0 ? -1 : count + more;
    }
    return count;
}

int store_access_ensure(int store, const char *path, struct fault *fault)
{
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (refuse_links(store, parts[i], path, fault) < 0)
            return -1;
    /* A server decides by the user alone, so there a clerk may do whatever the node may. */
    struct statfs system;
    if (fstatfs(store, &system) == 0 && system.f_type == NFS_SUPER_MAGIC)
        return 0;
    long count = take_parts(store);
    if (count > 0)
        LOG_WARNING("store.taken_over", "store", path, "files", DECIMAL(count));
    /* So may others that refuse root. A clerk finds out as it starts. */
    if (count < 0 && errno != EPERM && errno != EACCES)
        return FAULT_ERRNO(fault, "storage", "cannot give root the files of the store %s", path);
    if (count < 0)
        LOG_WARNING("store.not_taken_over", "store", path, "reason", strerror(errno));
    return 0;
}
