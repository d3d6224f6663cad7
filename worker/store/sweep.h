/* Ends conversations that have been idle for the retention time, and clears old leftovers. */
#pragma once

#include <dirent.h>

#include "common/settings.h"

/* Start from {0}. */
struct sweep {
    int stage;
    DIR *listing;
};

/* Deals with one conversation, so that a job never waits long. False once the round is over. */
bool sweep_step(struct sweep *sweep, int store, const struct settings *settings);
