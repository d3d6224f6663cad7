#include "worker/cell/workspace.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/protocol/path.h"
#include "worker/cell/confinement/confine.h"
#include "worker/cell/confinement/root.h"

#define STAGE ROOT_RUN_FOLDER "/stage"

/* From linux/mount.h, which clashes with sys/mount.h in some versions of libc. */
enum { TREE_CLONE = 1, MOVE_FROM_FD = 4 };

/* Below this, copying is quicker than mounting. */
enum { COPY_BYTES = 512 * 1024, NANOSECONDS = 1000000000 };

static mode_t mode_of(const struct file *file)
{
    return file->folder || file->executable ? 0755 : 0644;
}

/* Through an overlay, this copies up the file's metadata but not its bytes. */
static int hand_over(const struct workspace *workspace, const struct file *file)
{
    int64_t time_ns = max_of(file->modified_ns, 0);
    struct timespec time = {time_ns / NANOSECONDS, time_ns % NANOSECONDS};
    if (fchownat(workspace->dir, file->path, workspace->uid, workspace->uid, 0) < 0 ||
        fchmodat(workspace->dir, file->path, mode_of(file), 0) < 0)
        return -1;
    return file->folder ? 0
                        : utimensat(workspace->dir, file->path, (struct timespec[]){time, time}, 0);
}

static int copy_in(struct workspace *workspace, const struct cell *cell,
                   const struct conversation *conversation, struct fault *fault)
{
    if ((workspace->dir = io_open_dir(cell->scratch, CONFINE_HIDDEN PATH_WORKSPACE)) < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot open the cell's workspace");
    for (size_t i = 0; i < workspace->count; i++) {
        struct shown_file *shown = &workspace->shown[i];
        const struct file *file = shown->file;
        if (!file->folder &&
            !(shown->bytes = conversation_read_file(conversation, file, 0, file->size, fault)))
            return -1;
        int made = file->folder ? mkdirat(workspace->dir, file->path, 0755)
                                : io_write_file(workspace->dir, file->path, shown->bytes,
                                                (size_t)file->size, 0644);
        if (made < 0 || hand_over(workspace, file) < 0)
            return FAULT_ERRNO(fault, "sandbox", "cannot copy \"%s\" into the cell", file->path);
    }
    return 0;
}

static int link_lower(struct workspace *workspace, const struct conversation *conversation)
{
    char token[TOKEN_SIZE];
    digest_token(token);
    snprintf(workspace->lower, sizeof workspace->lower, "tmp/%s", token);
    workspace->life = fcntl(conversation->dir, F_DUPFD_CLOEXEC, 0);
    if (mkdirat(workspace->life, workspace->lower, 0755) < 0)
        return -1;
    AUTO_CLOSE int lower = io_open_dir(workspace->life, workspace->lower);
    for (size_t i = 0; lower >= 0 && i < workspace->count; i++) {
        const struct file *file = workspace->shown[i].file;
        if (file->folder ? mkdirat(lower, file->path, 0755)
                         : linkat(conversation->data, file->blob, lower, file->path, 0))
            return -1;
    }
    return take_fd(&lower);
}

/* Returns a detached mount. The layers are mounted in the worker's own namespace. */
static int mount_overlay(struct workspace *workspace, const struct limits *limits, int lower)
{
    if (confine_mount_scratch(STAGE, 0700, limits) < 0)
        return -1;
    if (mkdir(STAGE "/upper", 0755) < 0 || mkdir(STAGE "/work", 0700) < 0 ||
        mkdir(STAGE "/merged", 0700) < 0 ||
        chown(STAGE "/upper", workspace->uid, workspace->uid) < 0 ||
        (workspace->upper = io_open_dir(AT_FDCWD, STAGE "/upper")) < 0) {
        umount2(STAGE, MNT_DETACH);
        return -1;
    }
    /* By descriptor: a ":" in a name would break the option, and the cell can read it. */
    AUTO_FREE char *layers = must_format("lowerdir=/proc/self/fd/%d,upperdir=%s,workdir=%s,"
                                         "metacopy=on,index=off,redirect_dir=on,xino=auto",
                                         lower, STAGE "/upper", STAGE "/work");
    if (mount("workspace", STAGE "/merged", "overlay", MS_NOSUID | MS_NODEV, layers) < 0)
        return -1;
    return (int)syscall(SYS_open_tree, AT_FDCWD, STAGE "/merged", TREE_CLONE | O_CLOEXEC);
}

static int attach(const struct cell *cell, int tree)
{
    if (setns(cell->init, CLONE_NEWNS) < 0)
        return -1;
    int verdict = (int)syscall(SYS_move_mount, tree, "", AT_FDCWD, PATH_WORKSPACE, MOVE_FROM_FD);
    int error = errno;
    if (setns(cell->factory->home, CLONE_NEWNS) < 0)
        abort();
    errno = error;
    return verdict;
}

static int overlay_in(struct workspace *workspace, struct cell *cell,
                      const struct conversation *conversation, struct fault *fault)
{
    AUTO_CLOSE int lower = link_lower(workspace, conversation);
    struct statfs system;
    if (lower < 0 || fstatfs(lower, &system) < 0)
        return FAULT_ERRNO(fault, "storage", "cannot link the workspace's files");
    if (system.f_type == NFS_SUPER_MAGIC)
        workspace->nfs_user = cell;
    AUTO_CLOSE int tree = mount_overlay(workspace, &cell->factory->config->settings.limits, lower);
    if (tree < 0 || (workspace->dir = io_open_dir(tree, ".")) < 0 || attach(cell, tree) < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot mount the workspace as an overlay");
    for (size_t i = 0; i < workspace->count; i++) {
        struct shown_file *shown = &workspace->shown[i];
        struct stat upper;
        if (hand_over(workspace, shown->file) < 0 ||
            fstatat(workspace->upper, shown->file->path, &upper, 0) < 0)
            return FAULT_ERRNO(fault, "sandbox", "cannot hand over \"%s\"", shown->file->path);
        shown->upper_inode = upper.st_ino;
    }
    return 0;
}

int workspace_open(struct workspace *workspace, struct cell *cell,
                   const struct conversation *conversation, const struct manifest *shown,
                   struct fault *fault)
{
    *workspace = WORKSPACE_CLOSED;
    workspace->uid = cell->factory->config->uid;
    workspace->count = shown->count;
    workspace->shown = arena_alloc(conversation->arena, shown->count * sizeof *workspace->shown);
    for (size_t i = 0; i < shown->count; i++)
        workspace->shown[i].file = shown->files[i];
    return shown->file_bytes <= COPY_BYTES ? copy_in(workspace, cell, conversation, fault)
                                           : overlay_in(workspace, cell, conversation, fault);
}

void workspace_close(struct workspace *workspace)
{
    /* The overlay lasts as long as the cell's mount namespace. */
    if (workspace->nfs_user)
        cell_kill(workspace->nfs_user);
    workspace->nfs_user = NULL;
    close_fd(&workspace->dir);
    if (workspace->upper >= 0)
        umount2(STAGE, MNT_DETACH);
    close_fd(&workspace->upper);
    if (workspace->life >= 0)
        io_remove_tree(workspace->life, workspace->lower);
    close_fd(&workspace->life);
}

void workspace_let_go(struct workspace *workspace)
{
    if (workspace->nfs_user)
        workspace_close(workspace);
}

int workspace_write(const struct workspace *workspace, const char *path, const struct value *bytes,
                    struct fault *fault)
{
    int verdict = io_make_parents(workspace->dir, path, 0755);
    if (verdict == 0)
        verdict = io_write_file(workspace->dir, path, bytes->bytes, bytes->size, 0644);
    AUTO_FREE char *part = must_copy(path);
    for (char *end = strchr(part, '\0'); verdict == 0 && end; end = strrchr(part, '/')) {
        *end = '\0';
        verdict = fchownat(workspace->dir, part, workspace->uid, workspace->uid, 0);
    }
    return verdict < 0 ? FAULT_ERRNO(fault, "sandbox", "cannot write \"%s\" in the cell", path) : 0;
}

/* The overlay marks an upper file that has no bytes of its own, and unmarks it at the first write.
 */
static bool is_metadata_only(const struct workspace *workspace, const struct shown_file *shown)
{
    AUTO_CLOSE int upper = io_open_beneath(workspace->upper, shown->file->path, O_RDONLY);
    struct stat status;
    return upper >= 0 && fstat(upper, &status) == 0 && status.st_ino == shown->upper_inode &&
           fgetxattr(upper, "trusted.overlay.metacopy", NULL, 0) >= 0;
}

bool workspace_is_untouched(const struct workspace *workspace, const struct shown_file *shown,
                            const struct stat *status)
{
    static char now[COPY_BYTES];
    int64_t size = shown->file->size;
    if (shown->file->folder || status->st_size != size)
        return false;
    if (!shown->bytes)
        return is_metadata_only(workspace, shown);
    AUTO_CLOSE int fd = io_open_beneath(workspace->dir, shown->file->path, O_RDONLY);
    return fd >= 0 && read(fd, now, (size_t)size) == size &&
           memcmp(now, shown->bytes, (size_t)size) == 0;
}
