/* The checks of whether a container lets a node work. Each remedy is a flag of `docker run`. */
#pragma once

#include "ops/command/doctor/check.h"

/* They must come before the host's, which then see the cgroups as a node would. */
extern const struct check container_checks[];
