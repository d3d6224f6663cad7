#include "worker/node/sandboxing.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/base/io.h"
#include "worker/cell/cell_host.h"
#include "worker/runtimes/templates.h"

struct sandboxing {
    const struct child_config *config;
    /* The node keeps both ends, so requests wait there while a template is being replaced. */
    int worker_ends[TEMPLATE_COUNT], template_ends[TEMPLATE_COUNT];
    int socket_count;
};

const char *sandboxing_make_folder(void)
{
    io_make_parents(AT_FDCWD, CELL_HOST_FOLDER "/", 0700);
    return CELL_HOST_FOLDER;
}

static int make_sockets(struct sandboxing *sandboxing, struct fault *fault)
{
    int wanted = templates_kept(sandboxing->config->settings.python_preload);
    for (; sandboxing->socket_count < wanted; sandboxing->socket_count++) {
        int pair[2];
        if (cell_host_link_template(pair, fault) < 0)
            return -1;
        sandboxing->worker_ends[sandboxing->socket_count] = pair[0];
        sandboxing->template_ends[sandboxing->socket_count] = pair[1];
    }
    return 0;
}

struct sandboxing *sandboxing_open(struct child_config *config, const char *name,
                                   struct fault *fault)
{
    struct sandboxing *sandboxing = must_alloc(sizeof *sandboxing);
    sandboxing->config = config;
    if (cell_host_open(&config->host, name, fault) == 0 && make_sockets(sandboxing, fault) == 0)
        return sandboxing;
    sandboxing_close(sandboxing);
    return NULL;
}

void sandboxing_close(struct sandboxing *sandboxing)
{
    if (!sandboxing)
        return;
    cell_host_close(&sandboxing->config->host);
    for (int i = 0; i < sandboxing->socket_count; i++) {
        close(sandboxing->worker_ends[i]);
        close(sandboxing->template_ends[i]);
    }
    free(sandboxing);
}

size_t sandboxing_template_count(const struct sandboxing *sandboxing)
{
    return (size_t)sandboxing->socket_count;
}

struct inherited_fds sandboxing_template_fds(const struct sandboxing *sandboxing, int index)
{
    return (struct inherited_fds){&sandboxing->template_ends[index], 1};
}

struct inherited_fds sandboxing_worker_fds(const struct sandboxing *sandboxing)
{
    return (struct inherited_fds){sandboxing->worker_ends, sandboxing->socket_count};
}

bool sandboxing_is_on_demand(int index)
{
    return templates_row(index)->on_demand;
}

bool sandboxing_has_requests(const struct sandboxing *sandboxing, int index)
{
    return io_is_readable(sandboxing->template_ends[index], 0);
}

void sandboxing_refuse_requests(const struct sandboxing *sandboxing, int index)
{
    while (recv(sandboxing->template_ends[index], &(char){0}, 1, MSG_DONTWAIT) > 0)
        continue;
}
