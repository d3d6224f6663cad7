/* What a node and its children keep of root's capabilities. ops/docs/privileges.md says why. */
#pragma once

#include "common/base/privileges.h"

/* A template's forks enter cells and become their users. */
#define CAPABILITIES_OF_PYTHON                                                                     \
    (CAPABILITY(SYS_ADMIN) | CAPABILITY(SYS_CHROOT) | CAPABILITY(SYS_PTRACE) |                     \
     CAPABILITY(SETUID) | CAPABILITY(SETGID) | CAPABILITY(SETPCAP))

/* A node has these too, because its children can have nothing that it lacks. */
#define CAPABILITIES_OF_WORKER                                                                     \
    (CAPABILITIES_OF_PYTHON | CAPABILITY(NET_ADMIN) | CAPABILITY(MKNOD) | CAPABILITY(KILL) |       \
     CAPABILITY(SYS_NICE) | CAPABILITY(CHOWN) | CAPABILITY(FOWNER) | CAPABILITY(FSETID) |          \
     CAPABILITY(DAC_OVERRIDE) | CAPABILITY(DAC_READ_SEARCH))
