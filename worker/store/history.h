/* Earlier revisions: reading them, and letting the oldest go to stay within the quota. */
#pragma once

#include "worker/store/conversation.h"

/* Fills an empty manifest. Fails with `not_found` for a revision that is pruned or yet to come. */
int history_load(const struct conversation *conversation, int64_t revision,
                 struct manifest *manifest, struct fault *fault);

/* The bytes of the blobs that a manifest released. */
int64_t history_released_bytes(const struct manifest *manifest);

/*
 * Advances next->oldest until the history is within `room` bytes. `newest` is the manifest of the
 * revision in `next`. Nothing is removed until that state is committed and history_prune is called.
 */
int history_plan(const struct conversation *conversation, struct state *next,
                 const struct manifest *newest, int64_t room, struct fault *fault);
/* Removes the revisions from `from` up to before the oldest. It can be repeated after a crash. */
int history_prune(const struct conversation *conversation, int64_t from, struct fault *fault);

/* Removes what no kept revision uses, such as blobs that a lost attempt wrote. */
int history_collect(const struct conversation *conversation, struct fault *fault);
