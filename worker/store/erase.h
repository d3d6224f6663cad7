/*
 * The end of a life. It is moved to ended/ and emptied, but for its job ids, which stay there for a
 * day so that a late resend does nothing.
 */
#pragma once

#include "worker/store/conversation.h"

/* Whether the last entry ends the life, so that nothing in it may be shown any more. */
bool erase_is_due(const struct conversation *conversation);
/* Whether someone began to carry that out, which looks like a use. Returns 1, 0 or -1. */
int erase_has_begun(const struct conversation *conversation, struct fault *fault);
/* Carries it out, and reopens the conversation. It can be repeated after a crash. */
int erase_finish(struct conversation *conversation, struct fault *fault);

/* Empties the ended lives of its name, if whoever ended one failed after moving it. */
int erase_leftovers(const struct conversation *conversation, struct fault *fault);

/* Returns 1 with the entry that ended a life in which the job was journalled, 0 if none did. */
int erase_recall(const struct conversation *conversation, const char *id, struct entry *end,
                 struct fault *fault);

/* Finishes emptying the ended lives of a name, and forgets those that are a day old. */
int erase_tidy(int store, const char *name, struct fault *fault);
