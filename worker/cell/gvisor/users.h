/*
 * The user namespace in which runsc runs. It is root there, and has no privilege on the host. Two
 * users are mapped: the program's, to the worker's uid, and root, to that uid plus
 * USERS_ROOT_OFFSET.
 */
#pragma once

#include <sys/types.h>

#include "common/base/fault.h"

/* Above every `first_uid`, so it is no other worker's. */
#define USERS_ROOT_OFFSET 0x80000000U

/* Returns the namespace's descriptor, or -1 with a fault. */
int users_make_namespace(uid_t guest_uid, uid_t host_uid, struct fault *fault);
/* Makes this process its root, for good. It dies with its parent. Sets errno. */
int users_enter_namespace(int users);
