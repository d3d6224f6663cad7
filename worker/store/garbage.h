/*
 * What attempts wrote to data/ and never committed. A draft leaves a flag in tmp/ for as long as it
 * has such files, so that whoever comes later can tell, without reading the history, that there is
 * something to collect.
 */
#pragma once

#include "common/base/table.h"
#include "worker/store/conversation.h"

/* Raises a flag for the next entry, and returns its path in the life; or NULL. */
const char *garbage_flag(const struct conversation *conversation, struct fault *fault);
/* Whether a flag other than `own`, which may be NULL, has stood for `age_s`. Returns 1, 0 or -1. */
int garbage_is_flagged(const struct conversation *conversation, const char *own, int64_t age_s,
                       struct fault *fault);

/* Notes a manifest, by its name, and its blobs as in use. */
void garbage_spare(struct table *used, const char *name, const struct manifest *manifest);
/* Removes the rest, with its flags and staged entries. `used` must cover every kept revision. */
int garbage_remove(const struct conversation *conversation, struct table *used,
                   struct fault *fault);
/* Both of these, for every kept revision. */
int garbage_collect(const struct conversation *conversation, struct fault *fault);
