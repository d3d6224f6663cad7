#include "worker/store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/digest.h"
#include "common/io.h"
#include "common/wire.h"

#define FORMAT "sandpool-store 1\n"

static int create_file(int dir, const char *path, const void *data, size_t size)
{
    AUTO_CLOSE int fd = openat(dir, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (fd < 0 || io_write_all(fd, data, size) < 0)
        return -1;
    sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    return close(take_fd(&fd));
}

int store_create(int dir, const char *path, const struct value *content)
{
    AUTO_BUFFER struct buffer bytes = {0};
    wire_encode(&bytes, content);
    return create_file(dir, path, bytes.data, bytes.size);
}

int store_sync(int dir, const char *path)
{
    AUTO_CLOSE int fd = openat(dir, path, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? -1 : fsync(fd);
}

static char *temporary_name(void)
{
    char token[TOKEN_SIZE];
    digest_token(token);
    return must_format("tmp/%s", token);
}

int store_replace(int scratch, int folder, const char *name, const struct value *content)
{
    AUTO_FREE char *temporary = temporary_name();
    if (store_create(scratch, temporary, content) == 0 && store_sync(scratch, temporary) == 0 &&
        renameat(scratch, temporary, folder, name) == 0)
        return fsync(folder);
    int error = errno;
    unlinkat(scratch, temporary, 0);
    errno = error;
    return -1;
}

int store_clear_scratch(int dir, int64_t age_s)
{
    AUTO_DIR DIR *scratch = io_open_listing(dir, "tmp");
    for (const struct dirent *item; scratch && (item = io_next(scratch));) {
        struct stat status;
        if (fstatat(dirfd(scratch), item->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            (!age_s || wall_ms() / 1000 - status.st_mtime > age_s) &&
            io_remove_tree(dirfd(scratch), item->d_name) < 0)
            return -1;
    }
    return scratch ? 0 : -1;
}

struct value *store_read(struct arena *arena, int dir, const char *path)
{
    AUTO_BUFFER struct buffer bytes = {0};
    if (io_read_file(dir, path, &bytes, SIZE_MAX - 1) < 0)
        return NULL;
    struct value *content =
        wire_decode_own(arena, arena_copy(arena, buffer_text(&bytes), bytes.size), bytes.size);
    errno = EBADMSG;
    return value_is(content, VALUE_MAP) ? content : NULL;
}

static int make_folders(int root)
{
    static const char *const folders[] = {"tmp", "conversations", "ended", "skills"};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (mkdirat(root, folders[i], 0700) < 0 && errno != EEXIST)
            return -1;
    return 0;
}

/* By link(), so that nodes which start together never read half of it. */
static int write_format(int root)
{
    AUTO_FREE char *temporary = temporary_name();
    if (make_folders(root) < 0 || create_file(root, temporary, FORMAT, strlen(FORMAT)) < 0 ||
        store_sync(root, temporary) < 0 ||
        (linkat(root, temporary, root, "format", 0) < 0 && errno != EEXIST))
        return -1;
    unlinkat(root, temporary, 0);
    return fsync(root);
}

int store_prepare(const char *path, struct fault *fault)
{
    if (io_make_parents(AT_FDCWD, path, 0755) < 0 || (mkdir(path, 0700) < 0 && errno != EEXIST))
        return FAULT_ERRNO(fault, "storage", "cannot create the store %s", path);
    AUTO_CLOSE int root = io_open_dir(AT_FDCWD, path);
    if (root < 0 || (faccessat(root, "format", F_OK, 0) < 0 && write_format(root) < 0))
        return FAULT_ERRNO(fault, "storage", "cannot set up the store %s", path);
    AUTO_BUFFER struct buffer format = {0};
    if (io_read_file(root, "format", &format, KB) < 0)
        return FAULT_ERRNO(fault, "storage", "cannot read %s/format", path);
    const char *found = buffer_text(&format);
    if (!same(found, FORMAT))
        return FAULT(fault, "storage",
                     "the store %s has the format \"%.*s\"; this version reads %s", path,
                     (int)strcspn(found, "\n"), found, "\"sandpool-store 1\"");
    if (make_folders(root) < 0)
        return FAULT_ERRNO(fault, "storage", "cannot write to the store %s", path);
    return 0;
}
