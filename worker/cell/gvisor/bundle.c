#include "worker/cell/gvisor/bundle.h"

#include <errno.h>
#include <jansson.h>

#include "worker/cell/confinement/root.h"
#include "worker/cell/gvisor/guest_protocol.h"

uid_t bundle_guest_uid(const struct settings *settings)
{
    return (uid_t)settings->first_uid;
}

/* Only the init has these, and only towards gVisor's kernel. */
static json_t *describe_capabilities(void)
{
    json_t *held = json_pack("[sssssss]", "CAP_SYS_ADMIN", "CAP_SYS_RESOURCE", "CAP_SETUID",
                             "CAP_SETGID", "CAP_SETPCAP", "CAP_KILL", "CAP_DAC_READ_SEARCH");
    return json_pack("{sO sO so}", "bounding", held, "effective", held, "permitted", held);
}

static json_t *describe_process(const struct settings *settings, const char *preset)
{
    AUTO_ARENA struct arena arena = {0};
    json_t *variables = json_array();
    for (char **variable = root_environment(&arena, settings); *variable; variable++)
        json_array_append_new(variables, json_string(*variable));
    return json_pack("{s[sss] so ss s{sisi} so}", "args", GUEST_INIT,
                     arena_printf(&arena, "%u", bundle_guest_uid(settings)), preset, "env",
                     variables, "cwd", "/", "user", "uid", 0, "gid", 0, "capabilities",
                     describe_capabilities());
}

/* Each is the cell's folder of the same name, whose limits the host's kernel enforces. */
static json_t *describe_mounts(void)
{
    static const struct {
        const char *path, *access;
    } shared[] = {
        {"/run", "rw"}, {"/tmp", "rw"}, {GUEST_WORKSPACE_PARENT, "rw"}, {"/skills", "ro"}};
    json_t *mounts = json_pack("[{ss ss ss s[sss]}]", "destination", "/dev/shm", "type", "tmpfs",
                               "source", "shm", "options", "nosuid", "nodev", "mode=1777");
    for (size_t i = 0; i < COUNT_OF(shared); i++)
        json_array_append_new(mounts, json_pack("{ss ss ss s[ssss]}", "destination", shared[i].path,
                                                "type", "bind", "source", shared[i].path, "options",
                                                "rbind", "nosuid", "nodev", shared[i].access));
    return mounts;
}

int bundle_write(int fd, const struct settings *settings, const char *preset)
{
    json_t *bundle =
        json_pack("{ss ss s{sssb} so so s{}}", "ociVersion", "1.0.0", "hostname", "sandbox", "root",
                  "path", BUNDLE_ROOT, "readonly", true, "process",
                  describe_process(settings, preset), "mounts", describe_mounts(), "linux");
    errno = EINVAL;
    int verdict = bundle ? json_dumpfd(bundle, fd, 0) : -1;
    json_decref(bundle);
    return verdict;
}
