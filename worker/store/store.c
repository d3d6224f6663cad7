#include "worker/store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/digest.h"
#include "common/base/io.h"
#include "common/protocol/wire.h"

#define FORMAT "sandpool-store 1\n"

enum { ABANDONED_S = 24 * 3600 };

int store_create_bytes(int dir, const char *path, const void *data, size_t size)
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
    return store_create_bytes(dir, path, bytes.data, bytes.size);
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

int store_replace(int scratch, int folder, const char *name, const struct buffer *bytes)
{
    if (store_create_bytes(scratch, name, bytes->data, bytes->size) < 0 ||
        store_sync(scratch, name) < 0)
        return -1;
    return renameat(scratch, name, folder, name);
}

int store_clear_scratch(int dir)
{
    AUTO_ARENA struct arena arena = {0};
    const struct value *names = io_names(&arena, dir, "tmp");
    for (size_t i = 0; i < value_count(names); i++) {
        const char *path = arena_printf(&arena, "tmp/%s", value_str(value_at(names, i)));
        int abandoned = io_is_older(dir, path, ABANDONED_S);
        if (abandoned < 0 || (abandoned && io_remove_tree(dir, path) < 0))
            return -1;
    }
    return names ? 0 : -1;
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
        if (io_make_dir(root, folders[i], 0700) < 0)
            return -1;
    return 0;
}

/* By link(), so that nodes which start together never read half of it. */
static int write_format(int root)
{
    AUTO_FREE char *temporary = temporary_name();
    if (make_folders(root) < 0 || store_create_bytes(root, temporary, FORMAT, strlen(FORMAT)) < 0 ||
        store_sync(root, temporary) < 0 ||
        (linkat(root, temporary, root, "format", 0) < 0 && errno != EEXIST))
        return -1;
    unlinkat(root, temporary, 0);
    return fsync(root);
}

int store_prepare(const char *path, struct fault *fault)
{
    if (io_make_parents(AT_FDCWD, path, 0755) < 0 || io_make_dir(AT_FDCWD, path, 0700) < 0)
        return FAULT_ERRNO(fault, "storage", "cannot create the store %s", path);
    AUTO_CLOSE int root = io_open_dir(AT_FDCWD, path);
    int formatted = root < 0 ? -1 : io_exists(root, "format");
    if (formatted < 0 || (!formatted && write_format(root) < 0))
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
