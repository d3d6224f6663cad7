#include "ops/command/monitoring/callers.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "common/base/arena.h"

enum { OTHER_DESCRIPTORS = 16 };

struct caller {
    TAILQ_ENTRY(caller) link;
    int fd;
    bool in_line;
};

void callers_init(struct callers *callers, unsigned most)
{
    struct rlimit files = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_NOFILE, &files);
    *callers = (struct callers){.most = most};
    if (files.rlim_cur < 2 * (rlim_t)most + OTHER_DESCRIPTORS)
        callers->most = (unsigned)max_of(1, ((int64_t)files.rlim_cur - OTHER_DESCRIPTORS) / 2);
    TAILQ_INIT(&callers->line);
}

static void leave_line(struct callers *callers, struct caller *caller)
{
    TAILQ_REMOVE(&callers->line, caller, link);
    caller->in_line = false;
    callers->count--;
}

static void join_line(struct callers *callers, struct caller *caller)
{
    TAILQ_INSERT_TAIL(&callers->line, caller, link);
    caller->in_line = true;
    callers->count++;
}

struct caller *callers_add(struct callers *callers, int fd)
{
    if (callers->count == callers->most) {
        struct caller *slowest = TAILQ_FIRST(&callers->line);
        shutdown(slowest->fd, SHUT_RDWR);
        leave_line(callers, slowest);
    }
    struct caller *caller = must_alloc(sizeof *caller);
    caller->fd = fd;
    join_line(callers, caller);
    return caller;
}

void callers_renew(struct callers *callers, struct caller *caller)
{
    if (!caller->in_line)
        return;
    leave_line(callers, caller);
    join_line(callers, caller);
}

void callers_remove(struct callers *callers, struct caller *caller)
{
    if (caller->in_line)
        leave_line(callers, caller);
    free(caller);
}
