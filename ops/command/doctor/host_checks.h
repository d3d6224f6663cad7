/* The checks of whether this machine can run a node. */
#pragma once

#include "ops/command/doctor/check.h"

extern const struct check host_checks[];
