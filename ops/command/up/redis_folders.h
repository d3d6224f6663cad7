/*
 * Redis's places in a pool's folder. That folder may belong to a user, or lie in a private home, so
 * programs without capabilities cannot use it. They inherit descriptors of two folders of root's
 * within it: one for Redis's data, and one in which Redis makes its socket.
 */
#pragma once

#include <sys/types.h>

#include "common/base/fault.h"

#define REDIS_SOCKET_NAME "redis.sock"

struct redis_folders {
    int pool, data, sockets;
};

/* Makes what is absent. Close them even if this fails. */
int redis_folders_open(struct redis_folders *folders, const char *dir, struct fault *fault);

/* Gives the socket that Redis has just made to `owner`, and links it into the pool's folder. */
int redis_folders_publish(const struct redis_folders *folders, uid_t owner, struct fault *fault);

/* Removes the socket too. */
void redis_folders_close(struct redis_folders *folders);
