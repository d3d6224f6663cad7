#include "worker/cell/namespaces/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/base/loop_disk.h"

/* From linux/fs.h, which clashes with sys/mount.h in some versions of libc. */
struct trim_range {
    uint64_t start, length, least_length;
};
#define TRIM _IOWR('X', 121, struct trim_range)

enum {
    /* For the folders of parked cells, and what cells that are still dying have left. */
    SPARE_BYTES = 8 * MB,
    /* The room may be this much over the cap, so that the ballast seldom has to change. */
    CAP_TOLERANCE_BYTES = 128 * KB,
    /* The place of the sectors written, among a block device's statistics. */
    WRITTEN_FIELD = 7,
};

static int open_parts(struct disk *disk, int loop)
{
    if ((disk->dir = io_open_dir(AT_FDCWD, DISK_PLACE)) < 0 ||
        (disk->ballast = openat(disk->dir, "ballast", O_RDWR | O_CREAT | O_CLOEXEC, 0600)) < 0)
        return -1;
    /* Not by way of /sys/dev/block, which Podman hides. */
    AUTO_FREE char *path = must_format("/sys/block/loop%d/stat", loop);
    return disk->counters = open(path, O_RDONLY | O_CLOEXEC);
}

static void unmount(struct disk *disk)
{
    close_fd(&disk->dir);
    close_fd(&disk->ballast);
    close_fd(&disk->counters);
    umount2(DISK_PLACE, MNT_DETACH);
    *disk = DISK_NONE;
}

int disk_open(struct disk *disk, const char *folder, int64_t megabytes, int64_t inodes,
              struct fault *fault)
{
    *disk = DISK_NONE;
    int loop = loop_disk_mount(DISK_PLACE, folder, megabytes * MB + SPARE_BYTES, inodes, fault);
    if (loop < 0)
        return -1;
    disk->megabytes = megabytes;
    disk->inodes = inodes;
    if (open_parts(disk, loop) >= 0)
        return 0;
    fault_format_errno(fault, NULL, "cannot open a new disk, or its statistics in /sys");
    unmount(disk);
    return -1;
}

void disk_close(struct disk *disk)
{
    if (disk->dir >= 0)
        unmount(disk);
}

struct disk_room disk_room(struct disk *disk)
{
    struct statfs system = {0};
    disk->is_faulty |= fstatfs(disk->dir, &system) < 0;
    return (struct disk_room){(int64_t)system.f_bavail * system.f_bsize, (int64_t)system.f_ffree};
}

static int change_ballast(const struct disk *disk, int64_t bytes)
{
    struct stat status;
    if (fstat(disk->ballast, &status) < 0)
        return -1;
    return bytes > 0 ? fallocate(disk->ballast, 0, status.st_size, bytes)
                     : ftruncate(disk->ballast, max_of(status.st_size + bytes, 0));
}

int disk_cap(struct disk *disk, int64_t megabytes, struct fault *fault)
{
    int64_t excess = disk_room(disk).bytes - megabytes * MB;
    if ((excess >= 0 && excess <= CAP_TOLERANCE_BYTES) ||
        change_ballast(disk, excess - CAP_TOLERANCE_BYTES / 2) == 0)
        return 0;
    disk->is_faulty = true;
    return FAULT_ERRNO(fault, "sandbox", "cannot cap the worker's disk");
}

int64_t disk_mark(struct disk *disk)
{
    char text[512] = "", *rest = text;
    disk->is_faulty |= pread(disk->counters, text, sizeof text - 1, 0) <= 0;
    int64_t number = 0;
    for (int field = 1; field <= WRITTEN_FIELD; field++)
        number = strtoll(rest, &rest, 10);
    return number;
}

/*
 * Only syncfs reports a lost write, but it also writes out what a small run keeps in the page
 * cache. Setting a time fails once ext4 has lost records of its own and gone read-only.
 */
int disk_check(struct disk *disk, int64_t mark, struct fault *fault)
{
    bool is_sound =
        (disk_mark(disk) == mark || syncfs(disk->dir) == 0) && futimens(disk->ballast, NULL) == 0;
    if (is_sound && !disk->is_faulty)
        return 0;
    errno = is_sound ? EIO : errno;
    disk->is_faulty = true;
    return FAULT_ERRNO(
        fault, "sandbox",
        "the node's disk (disk.dir) is full or failing, and lost what the run wrote");
}

void disk_trim(struct disk *disk, int64_t mark)
{
    if (!disk->is_faulty && disk_mark(disk) != mark &&
        ioctl(disk->dir, TRIM, &(struct trim_range){.length = UINT64_MAX}) < 0)
        disk->is_faulty = true;
}
