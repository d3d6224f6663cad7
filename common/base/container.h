/* What a node needs of a container that is not privileged. ops/docs/containers.md has the reasons.
 */
#pragma once

#include "common/base/arena.h"
#include "common/base/fault.h"

/* Whether SANDPOOL_CONTAINER is set, as it is in sandpool's container image. */
bool container_is_around(void);

/* The flags that add the capabilities which this process lacks, such as "--cap-add KILL"; or "". */
const char *container_missing_capabilities(struct arena *arena);

/*
 * Engines mount a container's own cgroups read-only. If so, this moves the process to a mount
 * namespace in which they are writable, and so leaves them as they were for every other process.
 */
int container_unlock_cgroups(struct fault *fault);

/* Both of the above, for a node that is about to start. Outside a container it does nothing. */
int container_prepare(struct fault *fault);
