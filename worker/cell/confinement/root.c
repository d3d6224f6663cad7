#include "worker/cell/confinement/root.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "common/base/assets.h"
#include "common/base/io.h"
#include "common/protocol/path.h"
#include "worker/cell/confinement/protocol.h"

#define ASSETS "." CELL_ASSETS

enum { MAX_VARIABLES = 64, MEMORY_DEVICES = 1 };

extern const struct asset runtime_assets[];

static int seal(const char *path, unsigned long flags)
{
    return mount(NULL, path, NULL, MS_REMOUNT | MS_BIND | MS_RDONLY | MS_NOSUID | flags, NULL);
}

static int make_dev(void)
{
    static const struct {
        const char *path;
        unsigned minor;
    } devices[] = {
        {"dev/null", 3}, {"dev/zero", 5}, {"dev/full", 7}, {"dev/random", 8}, {"dev/urandom", 9}};
    static const char *const links[][2] = {{"dev/fd", "/proc/self/fd"},
                                           {"dev/stdin", "/proc/self/fd/0"},
                                           {"dev/stdout", "/proc/self/fd/1"},
                                           {"dev/stderr", "/proc/self/fd/2"}};
    if (mount("dev", "dev", "tmpfs", MS_NOSUID, "mode=755,size=64k") < 0)
        return -1;
    for (size_t i = 0; i < COUNT_OF(devices); i++)
        if (mknod(devices[i].path, S_IFCHR | 0666, makedev(MEMORY_DEVICES, devices[i].minor)) < 0)
            return -1;
    for (size_t i = 0; i < COUNT_OF(links); i++)
        if (symlink(links[i][1], links[i][0]) < 0)
            return -1;
    return mkdir("dev/shm", 0755) < 0 ? -1 : seal("dev", MS_NOEXEC);
}

/* The image is read-only, so each place to mount on gets a parent of its own. */
static int make_alias_places(void)
{
    static const char *const aliases[] = {PATH_ALIASES};
    for (size_t i = 0; i < COUNT_OF(aliases); i++) {
        AUTO_FREE char *place = must_format(".%s", aliases[i]);
        AUTO_FREE char *parent = must_format("%.*s", (int)(path_name(place) - place), place);
        if (mount("alias", parent, "tmpfs", MS_NOSUID, "mode=755,size=4k") < 0 ||
            mkdir(place, 0755) < 0 || seal(parent, MS_NODEV) < 0)
            return -1;
    }
    return 0;
}

static int write_account(const char *name, const char *text)
{
    AUTO_FREE char *source = must_format(ASSETS "/%s", name);
    AUTO_FREE char *target = must_format("etc/%s", name);
    if (io_write_file(AT_FDCWD, source, text, strlen(text), 0644) < 0 ||
        mount(source, target, NULL, MS_BIND, NULL) < 0)
        return -1;
    return seal(target, MS_NODEV);
}

static int make_assets(uid_t uid)
{
    if (mount("runtime", ASSETS, "tmpfs", MS_NOSUID | MS_NODEV, "mode=755") < 0)
        return -1;
    for (const struct asset *asset = runtime_assets; asset->name; asset++) {
        AUTO_FREE char *path = must_format(ASSETS "/%s", asset->name);
        if (io_make_parents(AT_FDCWD, path, 0755) < 0 ||
            io_write_file(AT_FDCWD, path, asset->data, asset->size, 0755) < 0)
            return -1;
    }
    AUTO_FREE char *users = must_format("root:x:0:0::/root:/usr/sbin/nologin\n"
                                        "sandbox:x:%u:%u::" CELL_HOME ":/bin/bash\n",
                                        uid, uid);
    AUTO_FREE char *groups = must_format("root:x:0:\nsandbox:x:%u:\n", uid);
    if (write_account("passwd", users) < 0 || write_account("group", groups) < 0)
        return -1;
    return seal(ASSETS, MS_NODEV);
}

int root_enter(const char *image, uid_t uid, struct fault *fault)
{
    if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0 ||
        mount(image, image, NULL, MS_BIND, NULL) < 0 || seal(image, MS_NODEV) < 0 ||
        chdir(image) < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot mount the image %s", image);
    mode_t mask = umask(0);
    bool made = make_dev() == 0 && make_alias_places() == 0 && make_assets(uid) == 0;
    umask(mask);
    if (!made)
        return FAULT_ERRNO(fault, "sandbox", "cannot set up /dev, /mnt, /home and %s in the image",
                           CELL_ASSETS);
    if (syscall(SYS_pivot_root, ".", ".") < 0 || umount2(".", MNT_DETACH) < 0 || chdir("/") < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot make the image the root (pivot_root)");
    return 0;
}

static int new_mount_namespace(struct fault *fault)
{
    int fd = unshare(CLONE_NEWNS) < 0 ? -1 : open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC);
    return fd < 0 ? FAULT_ERRNO(fault, "sandbox", "cannot make a mount namespace") : fd;
}

int root_make_base(const char *image, uid_t uid, int *home, int *base, struct fault *fault)
{
    if ((*home = new_mount_namespace(fault)) < 0)
        return -1;
    if (mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot keep mounts from the host");
    if ((*base = new_mount_namespace(fault)) < 0)
        return -1;
    int verdict = root_enter(image, uid, fault);
    if (setns(*home, CLONE_NEWNS) < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot return to the worker's mount namespace");
    return verdict;
}

char **root_environment(struct arena *arena, const struct settings *settings)
{
    char *rest = arena_printf(arena,
                              "PATH=/usr/local/bin:" CELL_ASSETS "/bin:/usr/bin:/bin\n"
                              "HOME=" CELL_HOME "\nUSER=sandbox\n"
                              "LOGNAME=sandbox\nSHELL=/bin/bash\nLANG=C.UTF-8\nTZ=%s\n%s",
                              settings->timezone, assets_find(runtime_assets, "environment")->data);
    char **variables = arena_alloc(arena, (MAX_VARIABLES + 1) * sizeof *variables);
    size_t count = 0;
    for (char *line; count < MAX_VARIABLES && (line = strsep(&rest, "\n"));)
        if (*line && *line != '#')
            variables[count++] = line;
    return variables;
}
