#include "worker/cell/confinement/fork_request.h"

#include <errno.h>
#include <string.h>

#include "common/base/passing.h"

enum { CELL_FDS = CELL_STATUS_FD + 1, MAX_FDS = 1 + CELL_FDS + CONFINE_MAX_ENTRANCES };

/*
 * The descriptors are the worker's socket or the init's pidfd; for a runner, the cell's own; and
 * then the entrances of a cgroup. For a runner, the seccomp filter follows this header.
 */
struct fork_request_header {
    enum fork_word kind;
    uid_t uid;
};

static int count_before_entrances(enum fork_word kind)
{
    return kind == FORK_INTO_CELL ? 1 + CELL_FDS : 1;
}

static int send_request(int socket, enum fork_word kind, const struct confine_policy *policy,
                        int fds[MAX_FDS], const struct cgroup_entrances *cgroup)
{
    int count = count_before_entrances(kind);
    memcpy(fds + count, cgroup->fds, (size_t)cgroup->count * sizeof(int));
    struct fork_request_header header = {kind, policy->uid};
    struct iovec parts[] = {{&header, sizeof header}, {policy->filter.data, policy->filter.size}};
    size_t part_count = kind == FORK_INTO_CELL ? 2 : 1;
    return passing_send_parts(socket, parts, part_count, fds, count + cgroup->count) < 0 ? -1 : 0;
}

int fork_request_send_fork(int socket, const struct confine_policy *policy, int worker)
{
    return send_request(socket, FORK_FOR_WORKER, policy, (int[MAX_FDS]){worker}, &policy->slot);
}

int fork_request_send_runner(int socket, const struct confinement *cell, int init_pidfd)
{
    int fds[MAX_FDS] = {init_pidfd};
    memcpy(fds + 1, cell->fds, sizeof cell->fds);
    return send_request(socket, FORK_INTO_CELL, cell->policy, fds, &cell->cgroup);
}

static void close_all(int *fds, int count)
{
    for (int i = 0; i < count; i++)
        close_fd(&fds[i]);
}

static void decode(struct fork_request *request, const struct fork_request_header *header,
                   size_t filter_size, const int *fds, int count)
{
    request->worker = -1;
    request->policy = (struct confine_policy){
        .uid = header->uid, .filter = {.data = (char *)request->filter, .size = filter_size}};
    request->cell =
        (struct confinement){.policy = &request->policy, .fds = {-1, -1, -1, -1, -1}, .init = -1};
    struct cgroup_entrances *cgroup = &request->policy.slot;
    if (header->kind == FORK_INTO_CELL) {
        request->cell.init = fds[0];
        memcpy(request->cell.fds, fds + 1, sizeof request->cell.fds);
        cgroup = &request->cell.cgroup;
    } else {
        request->worker = fds[0];
    }
    for (int i = count_before_entrances(header->kind); i < count; i++)
        cgroup->fds[cgroup->count++] = fds[i];
}

int fork_request_receive(int socket, enum fork_word kind, struct fork_request *request)
{
    struct fork_request_header header = {0};
    struct iovec parts[] = {{&header, sizeof header}, {request->filter, sizeof request->filter}};
    int fds[MAX_FDS] = {0};
    struct passing_receipt got =
        passing_receive_parts(socket, parts, COUNT_OF(parts), 0, fds, MAX_FDS);
    if (got.size < 0 && errno != ECONNRESET)
        return -1;
    int entrances = got.fd_count - count_before_entrances(kind);
    if (got.size >= (ssize_t)sizeof header && header.kind == kind && entrances >= 0 &&
        entrances <= CONFINE_MAX_ENTRANCES && !got.is_cut) {
        decode(request, &header, (size_t)got.size - sizeof header, fds, got.fd_count);
        return 0;
    }
    close_all(fds, got.fd_count);
    errno = got.size <= 0 && !got.fd_count ? EPIPE : EBADMSG;
    return -1;
}

void fork_request_close(struct fork_request *request)
{
    close_fd(&request->worker);
    close_fd(&request->cell.init);
    close_all(request->cell.fds, CELL_FDS);
    close_all(request->cell.cgroup.fds, request->cell.cgroup.count);
    close_all(request->policy.slot.fds, request->policy.slot.count);
}
