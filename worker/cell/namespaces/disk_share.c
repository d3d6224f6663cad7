#include "worker/cell/namespaces/disk_share.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/io.h"

enum {
    /* A program may free room as soon as it is refused, so nearly full counts as full. */
    FULL_SHARE = 32,
    FULL_BYTES = 32 * MB,
    FULL_INODES = 500,
    /* More than a program can use up in a millisecond. */
    BYTES_PER_MS = 8 * MB,
    INODES_PER_MS = 500,
};

char *disk_share_path(const struct disk_share *share, const char *folder)
{
    return must_format(DISK_PLACE "/%s.%s", share->name, folder);
}

static int make_folder(const struct disk_share *share, const char *folder, mode_t mode, uid_t owner)
{
    AUTO_FREE char *path = disk_share_path(share, folder);
    mode_t mask = umask(0);
    int made = mkdir(path, mode);
    umask(mask);
    if (made < 0 || (owner && chown(path, owner, owner) < 0))
        return -1;
    return (int)syscall(SYS_open_tree, AT_FDCWD, path, CONFINE_TREE_CLONE | O_CLOEXEC);
}

int disk_share_create(struct disk_share *share, struct disk *disk, uid_t uid,
                      struct confine_disk *mounts)
{
    share->disk = disk;
    digest_token(share->name);
    if ((mounts->workspace = make_folder(share, "sandbox", 0755, uid)) >= 0 &&
        (mounts->tmp = make_folder(share, "tmp", 01777, 0)) >= 0)
        return 0;
    disk->is_faulty = true;
    return -1;
}

void disk_share_remove(struct disk_share *share)
{
    static const char *const folders[] = {"sandbox", "tmp", "work"};
    if (!share->disk)
        return;
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        AUTO_FREE char *path = disk_share_path(share, folders[i]);
        share->disk->is_faulty |= io_remove_tree(AT_FDCWD, path) < 0;
    }
    /* A write that was lost in a cancelled run must not be laid to a later one. */
    if (!share->is_checked)
        disk_share_check(share, &(struct fault){0});
    if (share->has_begun)
        disk_trim(share->disk, share->mark);
    share->disk = NULL;
}

int disk_share_begin(struct disk_share *share, int64_t megabytes, struct fault *fault)
{
    if (!share->disk)
        return 0;
    if (disk_cap(share->disk, megabytes, fault) < 0)
        return -1;
    share->has_begun = true;
    share->mark = disk_mark(share->disk);
    share->room = disk_room(share->disk);
    return 0;
}

int64_t disk_share_look(struct disk_share *share)
{
    struct disk_room room = disk_room(share->disk);
    int64_t bytes = room.bytes - min_of(share->room.bytes / FULL_SHARE, FULL_BYTES);
    int64_t inodes = room.inodes - FULL_INODES;
    share->ran_out_of_bytes |= bytes <= 0;
    share->ran_out_of_inodes |= inodes <= 0;
    if (share->ran_out_of_bytes || share->ran_out_of_inodes)
        return INT32_MAX;
    return max_of(min_of(bytes / BYTES_PER_MS, inodes / INODES_PER_MS), 1) * 1000;
}

struct disk_room disk_share_used(const struct disk_share *share)
{
    if (!share->has_begun)
        return (struct disk_room){0};
    struct disk_room room = disk_room(share->disk);
    return (struct disk_room){share->room.bytes - room.bytes, share->room.inodes - room.inodes};
}

int disk_share_check(struct disk_share *share, struct fault *fault)
{
    share->is_checked = true;
    return share->has_begun ? disk_check(share->disk, share->mark, fault) : 0;
}
