#include "worker/cell/gvisor/guest/relay.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/base/base.h"

int relay_open(struct relay *relay, int *stream, uid_t user)
{
    int ends[2];
    /* Opening /dev/stdout opens the pipe again, which only its owner may. */
    if (seteuid(user) < 0 || pipe(ends) < 0 || seteuid(0) < 0)
        return -1;
    *relay = (struct relay){ends[0], *stream};
    *stream = ends[1];
    return fcntl(ends[0], F_SETFL, O_NONBLOCK);
}

bool relay_step(struct relay *relay)
{
    static char bytes[64 * KB];
    ssize_t size = read(relay->from, bytes, sizeof bytes);
    if (size == 0)
        close_fd(&relay->from);
    for (ssize_t done = 0, written = 0; done < size && written >= 0; done += written)
        written = write(relay->to, bytes + done, (size_t)(size - done));
    return size > 0;
}
