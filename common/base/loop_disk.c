#include "common/base/loop_disk.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/loop.h>
#include <linux/magic.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/io.h"

#define MKE2FS "/sbin/mke2fs"
#define FEATURES                                                                                   \
    ("none,extent,flex_bg,uninit_bg,sparse_super,sparse_super2,filetype,dir_index,ext_attr,"       \
     "large_file,huge_file,dir_nlink,extra_isize")
/* Any fixed seed has every such disk list the same names in the same order. */
#define LAYOUT                                                                                     \
    "nodiscard,lazy_itable_init=1,num_backup_sb=0,hash_seed=5a5a5a5a-5a5a-4a5a-8a5a-5a5a5a5a5a5a"
/* The file reads as zeros already, and to replace a file need not write it out. */
#define MOUNT_OPTIONS "noinit_itable,nobarrier,noauto_da_alloc,errors=remount-ro"

enum { BLOCK_BYTES = 4096, INODE_BYTES = 256, DEVICE_TRIES = 100 };
/* What ext4 keeps for itself besides the inodes: a fixed part, and a share of the size. */
enum { OVERHEAD_BYTES = 24 * MB, OVERHEAD_SHARE = 1024 };

static int make_file(const char *folder, int64_t bytes, struct fault *fault)
{
    AUTO_CLOSE int file = open(folder, O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
    struct statfs system;
    if (file < 0 || fstatfs(file, &system) < 0 || ftruncate(file, bytes) < 0)
        return FAULT_ERRNO(fault, NULL, "cannot make a nameless file in %s", folder);
    if (system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC)
        return FAULT(fault, NULL, "%s is itself in memory", folder);
    if (fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, bytes) < 0)
        return FAULT_ERRNO(fault, NULL, "cannot free part of a file in %s", folder);
    return take_fd(&file);
}

/* Returns its process id, or -1. */
static pid_t start_mke2fs(int file, int output, int64_t inodes)
{
    AUTO_FREE char *block = must_format("-b%d", BLOCK_BYTES);
    AUTO_FREE char *inode = must_format("-I%d", INODE_BYTES);
    AUTO_FREE char *count = must_format("-N%" PRId64, inodes);
    char *words[] = {
        MKE2FS, "-qF", "-m0", block, inode, count, "-O", FEATURES, "-E", LAYOUT, "/proc/self/fd/0",
        NULL};
    char *environment[] = {"MKE2FS_CONFIG=/dev/null", NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, file, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    pid_t pid;
    int error = posix_spawn(&pid, MKE2FS, &actions, NULL, words, environment);
    posix_spawn_file_actions_destroy(&actions);
    errno = error;
    return error ? -1 : pid;
}

static int format(int file, int64_t inodes, struct fault *fault)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return FAULT_ERRNO(fault, NULL, "cannot make a pipe");
    AUTO_CLOSE int ours = ends[0], theirs = ends[1];
    pid_t pid = start_mke2fs(file, theirs, inodes);
    if (pid < 0)
        return FAULT_ERRNO(fault, NULL, "cannot start " MKE2FS ", of the package e2fsprogs");
    close_fd(&theirs);
    AUTO_BUFFER struct buffer said = {0};
    io_read_all(ours, &said, MB);
    close_fd(&ours);
    int status;
    if (waitpid(pid, &status, 0) < 0)
        return FAULT_ERRNO(fault, NULL, "cannot wait for " MKE2FS);
    const char *cause = buffer_text(&said) + strspn(buffer_text(&said), "\n");
    return status ? FAULT(fault, NULL, MKE2FS " failed: %.*s", (int)strcspn(cause, "\n"), cause)
                  : 0;
}

/* A container's /dev gains no file when the kernel adds a device. */
static int open_device(const char *path)
{
    int device = open(path, O_RDWR | O_CLOEXEC);
    if (device >= 0 || errno != ENOENT)
        return device;
    AUTO_FREE char *source = must_format("/sys/block%s/dev", strrchr(path, '/'));
    AUTO_BUFFER struct buffer numbers = {0};
    if (io_read_file(AT_FDCWD, source, &numbers, KB) < 0)
        return -1;
    char *rest;
    unsigned kind = (unsigned)strtoul(buffer_text(&numbers), &rest, 10);
    unsigned unit = (unsigned)strtoul(rest + (*rest == ':'), NULL, 10);
    if (mknod(path, S_IFBLK | 0600, makedev(kind, unit)) < 0 && errno != EEXIST)
        return -1;
    return open(path, O_RDWR | O_CLOEXEC);
}

/* Returns the open device. Direct I/O keeps its blocks from being cached a second time. */
static int attach(int file, int *number, struct fault *fault)
{
    AUTO_CLOSE int control = open("/dev/loop-control", O_RDWR | O_CLOEXEC);
    if (control < 0)
        return FAULT_ERRNO(fault, NULL, "cannot open /dev/loop-control");
    struct loop_config config = {
        (uint32_t)file, BLOCK_BYTES, {.lo_flags = LO_FLAGS_AUTOCLEAR | LO_FLAGS_DIRECT_IO}};
    /* Another process may take a free device first. */
    for (int tries = 0; tries < DEVICE_TRIES; tries++) {
        if ((*number = ioctl(control, LOOP_CTL_GET_FREE)) < 0)
            break;
        AUTO_FREE char *path = must_format("/dev/loop%d", *number);
        AUTO_CLOSE int device = open_device(path);
        if (device >= 0 && ioctl(device, LOOP_CONFIGURE, &config) == 0)
            return take_fd(&device);
        if (errno != EBUSY && errno != ENXIO)
            return FAULT_ERRNO(fault, NULL, "cannot set up %s", path);
    }
    return FAULT_ERRNO(fault, NULL, "cannot find a free loop device");
}

int loop_disk_mount(const char *place, const char *folder, int64_t bytes, int64_t inodes,
                    struct fault *fault)
{
    /* mke2fs wants the inodes to take a small part of the whole. */
    int64_t size = bytes + bytes / OVERHEAD_SHARE + OVERHEAD_BYTES + inodes * INODE_BYTES * 2;
    AUTO_CLOSE int file = make_file(folder, size, fault);
    if (file < 0 || format(file, inodes, fault) < 0)
        return -1;
    int number;
    AUTO_CLOSE int device = attach(file, &number, fault);
    if (device < 0)
        return -1;
    AUTO_FREE char *source = must_format("/proc/self/fd/%d", device);
    if (mount(source, place, "ext4", MS_NOSUID | MS_NODEV | MS_NOATIME, MOUNT_OPTIONS) < 0)
        return FAULT_ERRNO(fault, NULL, "cannot mount ext4 on a loop device");
    return number;
}
