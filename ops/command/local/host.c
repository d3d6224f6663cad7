#include "ops/command/local/host.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/io.h"

char *host_find_program(struct arena *arena, const char *name)
{
    const char *variable = getenv("PATH");
    char *folders = arena_text(arena, variable ? variable : "/usr/local/bin:/usr/bin:/bin");
    for (const char *folder; (folder = strsep(&folders, ":"));) {
        char *path = arena_printf(arena, "%s/%s", folder, name);
        struct stat status;
        if (*folder && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
            access(path, X_OK) == 0)
            return path;
    }
    return NULL;
}

char *host_find_redis(struct arena *arena)
{
    char *redis = host_find_program(arena, "redis-server");
    return redis ? redis : host_find_program(arena, "valkey-server");
}

char *host_unified_cgroup(struct arena *arena)
{
    AUTO_BUFFER struct buffer text = {0};
    if (access("/sys/fs/cgroup/cgroup.controllers", F_OK) < 0 ||
        io_read_file(AT_FDCWD, "/proc/self/cgroup", &text, MB) < 0)
        return NULL;
    char *lines = text.data;
    for (const char *line; (line = strsep(&lines, "\n"));)
        if (starts_with(line, "0::"))
            return arena_printf(arena, "/sys/fs/cgroup%s", line + 3);
    return NULL;
}

bool host_needs_scope(struct arena *arena)
{
    const char *cgroup = host_unified_cgroup(arena);
    AUTO_BUFFER struct buffer members = {0};
    if (!cgroup || access("/run/systemd/system", F_OK) < 0 ||
        io_read_file(AT_FDCWD, arena_printf(arena, "%s/cgroup.procs", cgroup), &members, MB) < 0)
        return false;
    return !same(buffer_text(&members), arena_printf(arena, "%d\n", getpid()));
}
