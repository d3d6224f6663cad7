#include "worker/node/claims.h"

#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/digest.h"

static int claim(int claims, int64_t byte)
{
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
    return fcntl(claims, F_SETLK, &lock);
}

static bool is_held(void)
{
    return errno == EAGAIN || errno == EACCES;
}

int claims_open(const char *folder, const char *name, struct fault *fault)
{
    AUTO_FREE char *path = must_format("%s/claims", folder);
    AUTO_CLOSE int claims = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (claims < 0)
        return FAULT_ERRNO(fault, NULL, "cannot open %s", path);
    char hash[DIGEST_SIZE];
    digest_bytes(name, strlen(name), hash);
    hash[14] = '\0';
    /* Names lie above all uids. */
    if (claim(claims, (int64_t)UINT32_MAX + strtoll(hash, NULL, 16)) == 0)
        return take_fd(&claims);
    return is_held()
               ? FAULT(fault, NULL, "a node named %s is already running on this machine", name)
               : FAULT_ERRNO(fault, NULL, "cannot lock %s", path);
}

int claims_take_uid(int claims, int64_t from, uid_t *uid, struct fault *fault)
{
    for (*uid = (uid_t)from; *uid < INT32_MAX; ++*uid) {
        if (getpwuid(*uid))
            continue;
        if (claim(claims, *uid) == 0)
            return 0;
        if (!is_held())
            break;
    }
    return FAULT_ERRNO(fault, NULL, "cannot claim a uid for a worker (first_uid)");
}
