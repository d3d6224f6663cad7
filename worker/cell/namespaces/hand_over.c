#include "worker/cell/namespaces/hand_over.h"

#include <sys/stat.h>
#include <unistd.h>

enum { NANOSECONDS = 1000000000 };

int hand_over(int fd, const struct cell_file *file, uid_t owner)
{
    int64_t time_ns = max_of(file->modified_ns, 0);
    struct timespec time = {time_ns / NANOSECONDS, time_ns % NANOSECONDS};
    if (fchown(fd, owner, owner) < 0 ||
        fchmod(fd, file->folder || file->executable ? 0755 : 0644) < 0)
        return -1;
    return file->folder ? 0 : futimens(fd, (struct timespec[]){time, time});
}
