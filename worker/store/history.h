/* Earlier revisions: reading them, and letting the oldest go to stay within the quota. */
#pragma once

#include "worker/store/conversation.h"

/* Fills an empty manifest. Fails with `not_found` for a revision that is pruned or yet to come. */
int history_load(const struct conversation *conversation, int64_t revision,
                 struct manifest *manifest, struct fault *fault);

/* Shows each kept revision, oldest first, with its manifest's name. The manifest lasts one call. */
typedef int history_visitor(void *context, int64_t revision, const char *name,
                            struct manifest *manifest, struct fault *fault);
int history_each(const struct conversation *conversation, history_visitor *visit, void *context,
                 struct fault *fault);

/*
 * Advances next->oldest until the history is within `room` bytes. `newest` is the manifest of the
 * revision in `next`. Nothing is removed until that state is committed and history_prune is called.
 */
int history_plan(const struct conversation *conversation, struct conversation_state *next,
                 const struct manifest *newest, int64_t room, struct fault *fault);
/* Removes the revisions from `from` up to before the oldest. It can be repeated after a crash. */
int history_prune(const struct conversation *conversation, int64_t from, struct fault *fault);
