/*
 * A run that does not take its turn reads blobs while later jobs may prune them. Its hold is a
 * folder in tmp/, into which whoever prunes first links each blob that the run may need. It costs
 * nothing while nothing is pruned. A purge and `end` remove it with the rest of tmp/.
 */
#pragma once

#include "worker/store/conversation.h"

struct hold {
    const char *path; /* in the life */
    int dir;          /* or -1 */
};

#define HOLD_NONE ((struct hold){.dir = -1})

/* Fails with `storage` if the revision was pruned meanwhile. Release the hold even then. */
int hold_begin(struct hold *hold, const struct conversation *conversation, int64_t revision,
               struct fault *fault);
/* Returns 1 if an erasure has removed it, 0 if not, and -1 if that cannot be told. */
int hold_is_broken(const struct hold *hold, const struct conversation *conversation);
void hold_release(struct hold *hold, const struct conversation *conversation);

/* Gives all holds the blobs that a manifest has released, before those are removed. */
int hold_rescue(const struct conversation *conversation, const struct manifest *manifest,
                struct fault *fault);
