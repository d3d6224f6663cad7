#include "worker/store/reserve.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "common/base/io.h"

/* Each file of a part holds an inode, and the first also the bytes. The last shows it whole. */
enum { FILES = 24, NAME_SIZE = 32 };

/* In the order in which they are filled. A small file system gives only a share of its size. */
static const struct reserve_part {
    const char *name;
    enum reserve_right right;
    int64_t bytes, share;
} parts[] = {{"end", RESERVE_END, MB, 32}, {"purge", RESERVE_PURGE, 8 * MB, 16}};

static const char *name_of(char name[NAME_SIZE], const struct reserve_part *part, int index)
{
    snprintf(name, NAME_SIZE, "reserve/%s.%d", part->name, index);
    return name;
}

static int64_t size_of(const struct reserve_part *part, const struct statvfs *room)
{
    return min_of(part->bytes, (int64_t)(room->f_blocks * room->f_frsize) / part->share);
}

/* Whether the file system has room for the part so many times over. */
static bool fits(const struct reserve_part *part, const struct statvfs *room, int times)
{
    return (int64_t)(room->f_bavail * room->f_frsize) >= size_of(part, room) * times &&
           (!room->f_files || room->f_favail >= (fsfilcnt_t)FILES * (fsfilcnt_t)times);
}

static void spend(int store, const struct reserve_part *part)
{
    int error = errno;
    char name[NAME_SIZE];
    for (int index = FILES - 1; index >= 0; index--)
        unlinkat(store, name_of(name, part, index), 0);
    /* A journalling file system hands out freed blocks only once their release is durable. */
    AUTO_CLOSE int folder = io_open_dir(store, "reserve");
    if (folder >= 0)
        fsync(folder);
    errno = error;
}

static int create_file(int store, const char *name, int64_t bytes)
{
    AUTO_CLOSE int fd = openat(store, name, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    return fd < 0 || (bytes && (errno = posix_fallocate(fd, 0, bytes))) ? -1 : 0;
}

/* Unless eager, it leaves as much free as it takes, since an erasure may have just spent it. */
static int fill(int store, const struct reserve_part *part, bool is_eager)
{
    char name[NAME_SIZE];
    struct statvfs room;
    int whole = io_exists(store, name_of(name, part, FILES - 1));
    if (whole)
        return whole < 0 ? -1 : 0;
    if (fstatvfs(store, &room) < 0 || io_make_dir(store, "reserve", 0700) < 0)
        return -1;
    /* A file system may keep blocks for root. Whether this process gets them shows by trying. */
    if (is_eager)
        room.f_bavail = room.f_bfree;
    errno = ENOSPC;
    if (!fits(part, &room, is_eager ? 1 : 2))
        return -1;
    for (int index = 0; index < FILES; index++) {
        if (create_file(store, name_of(name, part, index), index ? 0 : size_of(part, &room)) < 0) {
            spend(store, part);
            return -1;
        }
    }
    return 0;
}

void reserve_spend(int store, enum reserve_right right, bool all)
{
    const struct reserve_part *needed = &parts[right == RESERVE_END ? 0 : 1];
    struct statvfs room;
    for (size_t i = COUNT_OF(parts); i-- > 0 && right >= parts[i].right;)
        if (all || (fstatvfs(store, &room) == 0 && !fits(needed, &room, 1)))
            spend(store, &parts[i]);
}

int reserve_check(int store, enum reserve_right right, struct fault *fault)
{
    for (size_t i = 0; i < COUNT_OF(parts) && right < parts[i].right; i++)
        if (fill(store, &parts[i], false) < 0)
            return FAULT_ERRNO(fault, "storage",
                               errno == ENOSPC || errno == EDQUOT
                                   ? "the store is full; end conversations or purge files"
                                   : "cannot keep room in the store for erasing");
    return 0;
}

void reserve_refill(int store)
{
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (fill(store, &parts[i], true) < 0)
            return;
}

bool reserve_would_help(const struct fault *fault)
{
    return fault->error == ENOSPC || fault->error == EDQUOT;
}
