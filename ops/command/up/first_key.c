#include "ops/command/up/first_key.h"

#include <bsd/stdlib.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/digest.h"
#include "common/base/io.h"
#include "common/base/log.h"

enum { KEY_BYTES = 32 };

static int write_key(int fd, uid_t owner)
{
    unsigned char random[KEY_BYTES];
    char key[2 * KEY_BYTES + 1];
    arc4random_buf(random, sizeof random);
    digest_to_hex(random, sizeof random, key);
    if (dprintf(fd, "%s default\n", key) < 0 || fchown(fd, owner, (gid_t)-1) < 0)
        return -1;
    return fsync(fd);
}

int first_key_make(const char *path, uid_t owner, struct fault *fault)
{
    int exists = io_exists(AT_FDCWD, path);
    if (exists)
        return exists > 0 ? 0 : FAULT_ERRNO(fault, NULL, "cannot examine %s", path);
    AUTO_FREE char *temporary = must_format("%s.XXXXXX", path);
    AUTO_CLOSE int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd < 0 || write_key(fd, owner) < 0 || rename(temporary, path) < 0) {
        fault_format_errno(fault, NULL, "cannot make %s", path);
        if (fd >= 0)
            unlink(temporary);
        return -1;
    }
    LOG_INFO("keys.created", "file", path, "tenant", "default");
    return 0;
}
