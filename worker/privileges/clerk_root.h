/* Shuts a clerk into the store. */
#pragma once

#include "common/base/fault.h"

/*
 * Loads what libraries would otherwise read when it is first used. Then it leaves the network,
 * makes the store the root folder, gives up every capability, and checks that the store is still
 * usable.
 */
int clerk_root_enter(int store, const char *path, struct fault *fault);

/* Call this last. In a sanitized build it looks for leaks, which a confined thread cannot. */
void clerk_root_finish(void);
