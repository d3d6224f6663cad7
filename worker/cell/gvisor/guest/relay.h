/*
 * Carries one of a program's output streams from a pipe of gVisor's own to the worker's. When a
 * pipe of the host is nearly full, gVisor cuts even a blocking write to it short. Linux never does,
 * so programs such as unbuffered Python do not check, and would lose the rest.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct relay {
    int from; /* -1 once every writer has closed it */
    int to;
};

/* Takes over `*stream`, and puts there the end that `user` is to write to. -1 with errno. */
int relay_open(struct relay *relay, int *stream, uid_t user);
/* Passes on some of what is waiting, and returns whether there was any. */
bool relay_step(struct relay *relay);
