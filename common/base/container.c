#include "common/base/container.h"

#include <linux/capability.h>
#include <mntent.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/buffer.h"
#include "common/base/value.h"

#define NEEDED(name)                                                                               \
    {                                                                                              \
        CAP_##name, #name                                                                          \
    }

static const struct {
    unsigned number;
    const char *name;
} needed[] = {
    NEEDED(CHOWN),  NEEDED(DAC_OVERRIDE), NEEDED(FOWNER),     NEEDED(KILL),
    NEEDED(MKNOD),  NEEDED(NET_ADMIN),    NEEDED(SETGID),     NEEDED(SETPCAP),
    NEEDED(SETUID), NEEDED(SYS_ADMIN),    NEEDED(SYS_CHROOT), NEEDED(SYS_PTRACE),
};

bool container_is_around(void)
{
    const char *mark = getenv("SANDPOOL_CONTAINER");
    return mark && *mark;
}

const char *container_missing_capabilities(struct arena *arena)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct held[2] = {0};
    syscall(SYS_capget, &header, held);
    AUTO_BUFFER struct buffer flags = {0};
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        if (!(held[CAP_TO_INDEX(needed[i].number)].effective & CAP_TO_MASK(needed[i].number)))
            buffer_printf(&flags, "%s--cap-add %s", flags.size ? " " : "", needed[i].name);
    return arena_text(arena, buffer_text(&flags));
}

static struct value *list_read_only_cgroups(struct arena *arena)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    if (!mounts)
        return NULL;
    struct value *places = value_new(arena, VALUE_LIST);
    for (const struct mntent *entry; (entry = getmntent(mounts));)
        if (starts_with(entry->mnt_type, "cgroup") && hasmntopt(entry, "ro"))
            value_push_str(places, arena_text(arena, entry->mnt_dir));
    endmntent(mounts);
    return places;
}

int container_unlock_cgroups(struct fault *fault)
{
    AUTO_ARENA struct arena arena = {0};
    const struct value *places = list_read_only_cgroups(&arena);
    if (!places)
        return FAULT_ERRNO(fault, NULL, "cannot list the container's mounts");
    if (value_count(places) && unshare(CLONE_NEWNS) < 0)
        return FAULT_ERRNO(fault, NULL, "cannot make a mount namespace");
    for (size_t i = 0; i < value_count(places); i++) {
        const char *place = value_str(value_at(places, i));
        unsigned long flags = MS_REMOUNT | MS_BIND | MS_NOSUID | MS_NODEV | MS_NOEXEC;
        if (mount(NULL, place, NULL, flags, NULL) < 0)
            return FAULT_ERRNO(fault, NULL, "cannot make %s writable", place);
    }
    return 0;
}

int container_prepare(struct fault *fault)
{
    if (!container_is_around() || geteuid() != 0)
        return 0;
    AUTO_ARENA struct arena arena = {0};
    const char *flags = container_missing_capabilities(&arena);
    if (*flags)
        fault_format(fault, NULL, "the container needs %s", flags);
    else if (container_unlock_cgroups(fault) == 0)
        return 0;
    fault_append(fault, "; run `sandpool doctor` in it to see all that it lacks");
    return -1;
}
