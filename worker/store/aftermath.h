/*
 * What has to follow a commit. An entry lists its `chores`; each can be repeated, and the entry is
 * indexed only after all of them, so whoever next opens the conversation finishes what a crash
 * left.
 *
 *   prune_from   remove the revisions from this one up to the state's oldest
 *   collect      remove blobs that lost attempts left
 */
#pragma once

#include "worker/store/conversation.h"

/* Does nothing if the last entry is already indexed. */
int aftermath_finish(struct conversation *conversation, struct fault *fault);

/*
 * Decides the fate of the entry that a lost attempt was allowed to create, given as "LIFE:NUMBER":
 * afterwards that entry exists, as the attempt's own or as an abort.
 */
int aftermath_settle(struct conversation *conversation, const char *mark, struct fault *fault);
