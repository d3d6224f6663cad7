#include "worker/cell/namespaces/workspace.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/protocol/path.h"
#include "worker/cell/confinement/confine.h"
#include "worker/cell/namespaces/hand_over.h"
#include "worker/cell/namespaces/lower_layer.h"
#include "worker/cell/namespaces/upper_layer.h"

/* Up to these, copying is quicker than mounting. */
enum { COPY_BYTES = 512 * 1024, COPY_FILES = 40 };

static uid_t uid_of(const struct workspace *workspace)
{
    return workspace->sandbox->factory->config->uid;
}

static int read_source(struct workspace *workspace, int source_dir, struct given_file *given,
                       struct fault *fault)
{
    const struct cell_file *file = given->file;
    given->bytes = io_read_range(workspace->arena, source_dir, file->source, 0, file->size);
    if (!given->bytes)
        return FAULT_ERRNO(fault, "storage", "cannot read the stored file \"%s\"", file->path);
    return 0;
}

static int make_copy(const struct workspace *workspace, const struct given_file *given)
{
    const struct cell_file *file = given->file;
    if (file->folder && mkdirat(workspace->dir, file->path, 0700) < 0)
        return -1;
    int flags = file->folder ? O_RDONLY | O_DIRECTORY : O_WRONLY | O_CREAT | O_EXCL;
    AUTO_CLOSE int fd = openat(workspace->dir, file->path, flags | O_CLOEXEC, 0600);
    if (fd < 0 || io_write_all(fd, given->bytes, (size_t)file->size) < 0)
        return -1;
    return hand_over(fd, file, uid_of(workspace));
}

static int copy_in(struct workspace *workspace, int source_dir, struct fault *fault)
{
    workspace->dir = sandbox_open_folder(workspace->sandbox, "sandbox");
    if (workspace->dir < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot open the cell's workspace");
    for (size_t i = 0; i < workspace->count; i++) {
        struct given_file *given = &workspace->given[i];
        const struct cell_file *file = given->file;
        if (!file->folder && read_source(workspace, source_dir, given, fault) < 0)
            return -1;
        if (make_copy(workspace, given) < 0)
            return FAULT_ERRNO(fault, "sandbox", "cannot copy \"%s\" into the cell", file->path);
    }
    return 0;
}

/* Folders in the worker's own mount namespace. Unmounting WORKSPACE_STAGE lets go of them all. */
struct overlay_places {
    const char *upper, *work, *merged;
};

static int place_in_memory(struct workspace *workspace, struct overlay_places *places)
{
    const struct limits *limits = &workspace->sandbox->limits;
    uid_t uid = uid_of(workspace);
    *places = (struct overlay_places){WORKSPACE_STAGE "/upper", WORKSPACE_STAGE "/work",
                                      WORKSPACE_STAGE "/merged"};
    if (confine_mount_scratch(WORKSPACE_STAGE, 0700, limits) < 0)
        return -1;
    if (mkdir(places->upper, 0755) == 0 && chown(places->upper, uid, uid) == 0 &&
        mkdir(places->merged, 0700) == 0 &&
        (workspace->upper = io_open_dir(AT_FDCWD, places->upper)) >= 0)
        return 0;
    umount2(WORKSPACE_STAGE, MNT_DETACH);
    return -1;
}

/* The upper layer is the folder that the overlay is going to cover. */
static int place_on_disk(struct workspace *workspace, struct overlay_places *places)
{
    AUTO_FREE char *upper = disk_share_path(&workspace->sandbox->share, "sandbox");
    AUTO_FREE char *work = disk_share_path(&workspace->sandbox->share, "work");
    *places = (struct overlay_places){arena_text(workspace->arena, upper),
                                      arena_text(workspace->arena, work), WORKSPACE_STAGE};
    return workspace->upper = io_open_dir(AT_FDCWD, upper);
}

/* Returns a detached mount of the workspace. A volatile overlay never waits for the disk. */
static int mount_overlay(struct workspace *workspace, const char *lower)
{
    struct overlay_places places;
    int placed = workspace->sandbox->share.disk ? place_on_disk(workspace, &places)
                                                : place_in_memory(workspace, &places);
    if (placed < 0 || mkdir(places.work, 0700) < 0)
        return -1;
    AUTO_FREE char *layers = must_format("lowerdir=%s,upperdir=%s,workdir=%s,volatile,"
                                         "metacopy=on,index=off,redirect_dir=on,xino=auto",
                                         lower, places.upper, places.work);
    if (mount("workspace", places.merged, "overlay", MS_NOSUID | MS_NODEV, layers) < 0)
        return -1;
    AUTO_FREE char *folder = must_format("%s/" LOWER_LAYER_FOLDER, places.merged);
    return (int)syscall(SYS_open_tree, AT_FDCWD, folder, CONFINE_TREE_CLONE | O_CLOEXEC);
}

static int attach(const struct sandbox *sandbox, int tree)
{
    if (setns(sandbox->init, CLONE_NEWNS) < 0)
        return -1;
    int verdict =
        (int)syscall(SYS_move_mount, tree, "", AT_FDCWD, PATH_WORKSPACE, CONFINE_MOVE_FROM_FD);
    if (verdict == 0)
        verdict = confine_mount_aliases();
    int error = errno;
    if (setns(sandbox->factory->home, CLONE_NEWNS) < 0)
        abort();
    errno = error;
    return verdict;
}

/* By descriptor: a ":" in a name would break the option, and the cell can read it. */
static void add_layer(struct buffer *layers, int dir)
{
    if (dir >= 0)
        buffer_printf(layers, "%s/proc/self/fd/%d", layers->size ? ":" : "", dir);
}

static int overlay_in(struct workspace *workspace, const struct cell_files *files,
                      struct fault *fault)
{
    struct statfs system;
    if (fstatfs(files->source_dir, &system) < 0)
        return FAULT_ERRNO(fault, "storage", "cannot examine the stored files");
    workspace->is_on_nfs = system.f_type == NFS_SUPER_MAGIC;
    int stubs = kept_layers_provide(&workspace->sandbox->factory->layers, files, fault);
    if (stubs < 0)
        return -1;
    AUTO_BUFFER struct buffer lower = {0};
    add_layer(&lower, stubs);
    add_layer(&lower, files->source_dir);
    add_layer(&lower, files->spare_dir);
    AUTO_CLOSE int tree = mount_overlay(workspace, lower.data);
    if (tree < 0 || (workspace->dir = io_open_dir(tree, ".")) < 0 ||
        attach(workspace->sandbox, tree) < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot mount the workspace as an overlay");
    return 0;
}

void workspace_init(struct workspace *workspace, struct sandbox *sandbox, struct arena *arena)
{
    *workspace = (struct workspace){sandbox, arena, .dir = -1, .upper = -1};
}

bool workspace_would_copy(const struct cell_files *files)
{
    if (files->count > COPY_FILES)
        return false;
    int64_t bytes = 0;
    for (size_t i = 0; i < files->count; i++)
        bytes += files->list[i].size;
    return bytes <= COPY_BYTES;
}

int workspace_fill(struct workspace *workspace, const struct cell_files *files, struct fault *fault)
{
    workspace->count = files->count;
    workspace->given = arena_alloc(workspace->arena, files->count * sizeof *workspace->given);
    for (size_t i = 0; i < files->count; i++)
        workspace->given[i].file = &files->list[i];
    return workspace_would_copy(files) ? copy_in(workspace, files->source_dir, fault)
                                       : overlay_in(workspace, files, fault);
}

void workspace_close(struct workspace *workspace)
{
    /* The overlay lasts as long as the cell's mount namespace. */
    if (workspace->is_on_nfs)
        sandbox_kill(workspace->sandbox);
    close_fd(&workspace->dir);
    if (workspace->upper >= 0)
        umount2(WORKSPACE_STAGE, MNT_DETACH);
    close_fd(&workspace->upper);
    workspace->is_on_nfs = false;
}

void workspace_let_go(struct workspace *workspace)
{
    if (workspace->is_on_nfs)
        workspace_close(workspace);
}

int workspace_write(const struct workspace *workspace, const char *path, const void *data,
                    size_t size)
{
    uid_t uid = uid_of(workspace);
    int verdict = io_make_parents(workspace->dir, path, 0755);
    if (verdict == 0)
        verdict = io_write_file(workspace->dir, path, data, size, 0644);
    AUTO_FREE char *part = must_copy(path);
    for (char *end = strchr(part, '\0'); verdict == 0 && end; end = strrchr(part, '/')) {
        *end = '\0';
        verdict = fchownat(workspace->dir, part, uid, uid, 0);
    }
    return verdict;
}

int workspace_open_file(const struct workspace *workspace, const char *path)
{
    return io_open_beneath(workspace->dir, path, O_RDONLY);
}

bool workspace_is_untouched(const struct workspace *workspace, const struct given_file *given,
                            const struct stat *status)
{
    static char now[COPY_BYTES];
    int64_t size = given->file->size;
    if (given->file->folder || status->st_size != size)
        return false;
    if (!given->bytes)
        return upper_layer_spares_bytes(workspace->upper, given->file->path);
    AUTO_CLOSE int fd = workspace_open_file(workspace, given->file->path);
    return fd >= 0 && read(fd, now, (size_t)size) == size &&
           memcmp(now, given->bytes, (size_t)size) == 0;
}
