#include "ops/command/local/save.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/digest.h"
#include "common/base/io.h"
#include "common/client/download.h"
#include "common/protocol/path.h"
#include "ops/command/terminal/watch.h"

enum { BLOCK_BYTES = 1 << 16, MAX_NAMESAKES = 10000 };

int save_open_folder(const char *path, struct fault *fault)
{
    AUTO_FREE char *inside = must_format("%s/", path);
    AUTO_CLOSE int folder =
        io_make_parents(AT_FDCWD, inside, 0777) < 0 ? -1 : io_open_dir(AT_FDCWD, path);
    return folder < 0 ? FAULT_ERRNO(fault, NULL, "cannot save files in %s", path)
                      : take_fd(&folder);
}

static int open_parent(int folder, const char *path, struct fault *fault)
{
    AUTO_FREE char *parts = must_copy(path);
    AUTO_CLOSE int dir = io_open_dir(folder, ".");
    for (char *part = parts, *slash; dir >= 0 && (slash = strchr(part, '/')); part = slash + 1) {
        *slash = '\0';
        AUTO_CLOSE int above = take_fd(&dir);
        if (mkdirat(above, part, 0777) == 0 || errno == EEXIST)
            dir = openat(above, part, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        if (dir < 0 && (errno == ENOTDIR || errno == ELOOP))
            return FAULT(fault, NULL, "%s is a link or a file here, not a folder", part);
    }
    return dir < 0 ? FAULT_ERRNO(fault, NULL, "cannot make its folder") : take_fd(&dir);
}

static bool have_same_bytes(int dir, const char *name, int fd)
{
    AUTO_CLOSE int other = openat(dir, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    if (other < 0 || fstat(other, &status) < 0 || !S_ISREG(status.st_mode))
        return false;
    char ours[BLOCK_BYTES], theirs[BLOCK_BYTES];
    for (off_t at = 0;; at += BLOCK_BYTES) {
        ssize_t got = pread(fd, ours, sizeof ours, at);
        if (got < 0 || pread(other, theirs, sizeof theirs, at) != got ||
            memcmp(ours, theirs, (size_t)got) != 0)
            return false;
        if (got < BLOCK_BYTES)
            return true;
    }
}

/* NFS cannot rename exclusively, and FAT cannot link. */
static int claim_name(int dir, const char *from, const char *to)
{
    if (renameat2(dir, from, dir, to, RENAME_NOREPLACE) == 0)
        return 0;
    return errno == EINVAL ? linkat(dir, from, dir, to, 0) : -1;
}

static const char *numbered(struct arena *arena, const char *path, int number)
{
    size_t extension = strlen(path_extension(path));
    int stem = (int)(strlen(path) - (extension ? extension + 1 : 0));
    return number ? arena_printf(arena, "%.*s-%d%s", stem, path, number, path + stem) : path;
}

/* Returns NULL with errno. */
static const char *place(const struct saver *saver, struct arena *arena, int dir, const char *draft,
                         int fd, const char *path)
{
    if (saver->overwrite)
        return renameat(dir, draft, dir, path_name(path)) == 0 ? path : NULL;
    for (int number = 0; number < MAX_NAMESAKES; number++) {
        const char *choice = numbered(arena, path, number);
        if (claim_name(dir, draft, path_name(choice)) == 0)
            return choice;
        if (errno != EEXIST)
            return NULL;
        if (have_same_bytes(dir, path_name(choice), fd))
            return choice;
    }
    errno = EEXIST;
    return NULL;
}

/* Writing to the disk starts at once, so that little is left to wait for at the end. */
static int write_piece(void *context, const char *bytes, size_t size, struct fault *fault)
{
    int fd = *(int *)context;
    if (io_write_all(fd, bytes, size) < 0)
        return FAULT_ERRNO(fault, NULL, "cannot write it");
    sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    return 0;
}

static int fetch(const struct saver *saver, const char *path, int fd,
                 const struct transfer_watcher *watcher, struct fault *fault)
{
    AUTO_ARENA struct arena arena = {0};
    struct value *job = client_new_step(&arena, saver->job, "download", NULL);
    value_set_str(job, "path", path);
    value_set_int(job, "revision", saver->revision);
    return download_run(saver->client, &(struct download){job, write_piece, &fd, watcher}, fault);
}

static const char *save_in(int dir, const struct saver *saver, struct arena *arena,
                           const char *path, const struct value *data,
                           const struct transfer_watcher *watcher, struct fault *fault)
{
    char token[TOKEN_SIZE];
    digest_token(token);
    const char *draft = arena_printf(arena, ".sandpool-%s", token);
    AUTO_CLOSE int fd = openat(dir, draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0) {
        fault_format_errno(fault, NULL, "cannot create it");
        return NULL;
    }
    const char *saved = NULL;
    if ((data ? write_piece(&fd, data->bytes, data->size, fault)
              : fetch(saver, path, fd, watcher, fault)) == 0) {
        saved = fsync(fd) < 0 ? NULL : place(saver, arena, dir, draft, fd, path);
        if (!saved)
            fault_format_errno(fault, NULL, "cannot put it in place");
    }
    unlinkat(dir, draft, 0);
    return saved;
}

const char *save_bytes(const struct saver *saver, struct arena *arena, const char *path,
                       const struct value *data, struct fault *fault)
{
    if (!path_is_clean(path)) {
        fault_format(fault, NULL, "that is not a path inside the workspace");
        return NULL;
    }
    AUTO_CLOSE int dir = open_parent(saver->folder, path, fault);
    if (dir < 0)
        return NULL;
    struct transfer_watch watch;
    watch_begin(&watch, !saver->is_quiet);
    const char *saved = save_in(dir, saver, arena, path, data, &watch.watcher, fault);
    watch_end(&watch);
    return saved;
}

const char *save_file(const struct saver *saver, struct arena *arena, const char *path,
                      struct fault *fault)
{
    return save_bytes(saver, arena, path, NULL, fault);
}

const char *save_shown_path(struct arena *arena, const char *folder, const char *path)
{
    return arena_printf(arena, "%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/",
                        path);
}
