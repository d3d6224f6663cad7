/*
 * Giving up what root may do. ops/docs/privileges.md says which daemon keeps what. Capabilities
 * belong to a thread, so a process calls these before it starts a second one.
 */
#pragma once

#include <linux/capability.h>
#include <sys/types.h>

#include "common/base/fault.h"

#define CAPABILITY(name) (UINT64_C(1) << CAP_##name)

/*
 * Keeps those of `held` that the caller has. A program that it executes gets no more than
 * `passed_on`, whatever that program's mode or file capabilities.
 */
int privileges_keep(uint64_t held, uint64_t passed_on, struct fault *fault);

/* The row of a table of options for a daemon that can do the following, and the most it takes. */
#define PRIVILEGES_OPTION "run-as", "UID", "once started, become this user, with no capability"
#define PRIVILEGES_LAST_UID (UINT32_MAX - 1)

/* Becomes this user, who may be root, in the group `nogroup`, with no capability or core dump. */
int privileges_become(uid_t user, struct fault *fault);

/* No crash of the caller or its descendants writes a core file, or pipes one to a helper. */
int privileges_forbid_core_dumps(struct fault *fault);
