/*
 * The end of a life. It is moved to ended/ and emptied, but for its job ids, which stay there for a
 * day so that a late resend does nothing.
 */
#pragma once

#include "worker/store/conversation.h"

/* Whether the last entry ends the life, so that nothing in it may be shown any more. */
bool ending_is_due(const struct conversation *conversation);
/* Whether someone began to carry that out, which looks like a use. Returns 1, 0 or -1. */
int ending_has_begun(const struct conversation *conversation, struct fault *fault);
/* Carries it out, and reopens the conversation. It can be repeated after a crash. */
int ending_finish(struct conversation *conversation, struct fault *fault);

/* Sets *end to the entry that ended a life in which the job was journalled, or to NULL. */
int ending_recall(const struct conversation *conversation, const char *id, struct value **end,
                  struct fault *fault);

/* Finishes emptying the ended lives of a name, and forgets those that are a day old. */
int ending_tidy(int store, const char *name, struct fault *fault);
