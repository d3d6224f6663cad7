/* Implements cell_host.h. */
#include <fcntl.h>
#include <sys/socket.h>

#include "common/base/io.h"
#include "worker/cell/cell_host.h"
#include "worker/cell/namespaces/workspace.h"

int cell_host_open(struct cell_host *host, const char *node, struct fault *fault)
{
    if (io_make_parents(AT_FDCWD, WORKSPACE_STAGE "/", 0700) < 0 ||
        io_make_dir(AT_FDCWD, DISK_PLACE, 0700) < 0 ||
        io_make_dir(AT_FDCWD, KEPT_LAYERS_PLACE, 0700) < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot make the folders in %s", CELL_HOST_FOLDER);
    return cgroup_tree_create(&host->cgroups, node, fault);
}

void cell_host_close(const struct cell_host *host)
{
    cgroup_tree_remove(&host->cgroups);
}

int cell_host_link_template(int ends[2], struct fault *fault)
{
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return FAULT_ERRNO(fault, NULL, "cannot make a socket");
    return 0;
}
