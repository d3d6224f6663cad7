/* Facts about this machine that both `up` and `doctor` need. */
#pragma once

#include "common/base/arena.h"

/* The path of an executable on PATH, or NULL. */
char *host_find_program(struct arena *arena, const char *name);
/* The same for redis-server, or else valkey-server. */
char *host_find_redis(struct arena *arena);

/* The folder of this process's cgroup if the machine has only cgroup v2, and otherwise NULL. */
char *host_unified_cgroup(struct arena *arena);

/*
 * Whether a node started from here needs systemd to give it a scope: cgroup v2 hands controllers
 * down only from a cgroup without processes, and this one holds some that are not ours to move.
 */
bool host_needs_scope(struct arena *arena);
