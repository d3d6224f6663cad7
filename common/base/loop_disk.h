/*
 * A scratch file system: ext4 on a loop device, over a sparse file that has no name. The mount is
 * all that holds the device and the file, so the kernel frees both when the mount has gone, however
 * its owner ends. It has no journal and is never flushed, because nothing on it need last.
 */
#pragma once

#include "common/base/fault.h"

/*
 * Mounts a new one on `place`, with its file in `folder`. It has room for at least `bytes` and
 * `inodes`. The caller should have a mount namespace of its own. Faults have no code.
 * Returns the number of its loop device.
 */
int loop_disk_mount(const char *place, const char *folder, int64_t bytes, int64_t inodes,
                    struct fault *fault);
