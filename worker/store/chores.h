/*
 * What has to follow a commit. An entry lists its chores; each can be repeated, and the entry is
 * indexed only after all of them, so whoever next opens the conversation finishes what a crash
 * left.
 */
#pragma once

#include "worker/store/conversation.h"

/* For whoever has just added the last entry. After an `end` the conversation is empty. */
int chores_follow(struct conversation *conversation, struct fault *fault);
/* The same for anyone else. It does nothing if the last entry is indexed. */
int chores_finish(struct conversation *conversation, struct fault *fault);
/* Whether the last entry's job has not had its effect until its chores are done. */
bool chores_are_promised(const struct conversation *conversation);
