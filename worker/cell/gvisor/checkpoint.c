#include "worker/cell/gvisor/checkpoint.h"

#include <bsd/string.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "common/base/base.h"

enum { SEALS = F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL };

int checkpoint_add_file(struct gvisor_checkpoint *checkpoint, const char *name, int source)
{
    struct packet_fds *held = &checkpoint->held;
    if (held->count == PACKET_MOST_FDS || strlen(name) >= sizeof *checkpoint->names) {
        errno = E2BIG;
        return -1;
    }
    AUTO_CLOSE int copy = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    ssize_t copied = copy < 0 ? -1 : 1;
    for (off_t done = 0; copied > 0;)
        copied = sendfile(copy, source, &done, 64 * MB);
    if (copied < 0 || fcntl(copy, F_ADD_SEALS, SEALS) < 0)
        return -1;
    strlcpy(checkpoint->names[held->count], name, sizeof *checkpoint->names);
    held->fds[held->count++] = take_fd(&copy);
    return 0;
}

void checkpoint_close(struct gvisor_checkpoint *checkpoint)
{
    packet_close_fds(&checkpoint->held);
}

int checkpoint_send(const struct gvisor_checkpoint *checkpoint, int socket)
{
    return packet_send(socket, checkpoint, sizeof *checkpoint, &checkpoint->held);
}

int checkpoint_receive(struct gvisor_checkpoint *checkpoint, int socket, struct fault *fault)
{
    struct packet_fds held;
    ssize_t size = packet_receive(socket, checkpoint, sizeof *checkpoint, &held);
    bool is_whole = size == sizeof *checkpoint && held.count == checkpoint->held.count;
    checkpoint->held = held;
    return is_whole ? 0 : FAULT(fault, "sandbox", "the Python template gave no checkpoint");
}
