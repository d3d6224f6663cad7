/* Ends conversations that have been idle for the retention time, and clears old leftovers. */
#pragma once

#include <dirent.h>

#include "common/base/digest.h"
#include "common/config/settings.h"

/* Start with the first two, and the rest zero. */
struct sweep {
    int store;
    const struct settings *settings;
    int stage;
    DIR *listing;
    const struct dirent *item; /* of the listing, while it is being dealt with */
    bool checking;             /* the tenants' index, and without a failure so far */
    char token[TOKEN_SIZE];
};

/* Deals with one conversation, so that a job never waits long. False once the round is over. */
bool sweep_step(struct sweep *sweep);
