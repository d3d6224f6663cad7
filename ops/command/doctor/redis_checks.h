/* The checks of whether a server suits a pool. */
#pragma once

#include "ops/command/doctor/check.h"

extern const struct check redis_checks[];
