/*
 * What has to follow a commit. An entry lists its `chores`; each can be repeated, and the entry is
 * indexed only after all of them, so whoever next opens the conversation finishes what a crash
 * left.
 *
 *   prune_from   remove the revisions from this one up to the state's oldest
 *   collect      remove what lost attempts left; see garbage.h
 *   purge, skill, end   see purge.h, skills.h and erase.h
 */
#pragma once

#include "worker/store/conversation.h"

/* For whoever has just added the last entry. After an `end` the conversation is empty. */
int chores_follow(struct conversation *conversation, struct fault *fault);
/* The same for anyone else. It does nothing if the last entry is indexed. */
int chores_finish(struct conversation *conversation, struct fault *fault);
/* Whether the last entry's job has not had its effect until its chores are done. */
bool chores_are_promised(const struct conversation *conversation);

/*
 * Decides the fate of the entry that a lost attempt was allowed to create, given as "LIFE:NUMBER":
 * afterwards that entry exists, as the attempt's own or as an abort.
 */
int chores_settle(struct conversation *conversation, const char *mark, struct fault *fault);

/* Adds an entry that belongs to no job, unless another takes its number, and finishes that. */
int chores_add_entry(struct conversation *conversation, struct value *entry, struct fault *fault);
/* Removes what lost attempts wrote, behind an abort that keeps them from committing it. */
int chores_collect(struct conversation *conversation, struct fault *fault);

/*
 * A waiting job's cancellation is journalled out of turn. If all that was added since
 * `conversation` was opened is such entries, of this tenant's other jobs, moves past them and
 * returns true.
 */
bool chores_pass_cancellations(struct conversation *conversation, const char *id,
                               const char *tenant);
