/*
 * An entry is never pruned, and the next job has to read it, so that of a run, a copy or a move
 * holds only the start of a long list of files. The manifests name those files anyway: the entry
 * notes which of them make up the rest, and a hash that shows whether the list has come back
 * exactly. ops/docs/store.md has the format.
 */
#pragma once

#include "worker/store/conversation.h"

/*
 * Shortens the lists in an entry's `result` and `replay`, for a job that took the workspace from
 * `before`, at that revision, to `after`. The lists themselves stay as they are.
 */
void long_lists_abridge(struct entry *entry, int64_t revision, const struct manifest *before,
                        const struct manifest *after);

/*
 * Makes the lists of up to `most` items whole again, where no pruning or purge prevents it. Returns
 * {name: full length} for those that stay short, or NULL with a fault. Take away the entry's
 * `replay` first if it is not wanted.
 */
struct value *long_lists_restore(struct entry *entry, const struct conversation *conversation,
                                 int64_t most, struct fault *fault);
