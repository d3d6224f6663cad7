/* Erasing files from every revision, and their text from the journal. */
#pragma once

#include "worker/store/draft.h"

/*
 * Adds the chore to a draft from which the files have already been removed. `paths` are files or
 * folders; with `uploads_only`, only their uploaded versions go. Returns how many versions earlier
 * revisions hold, or -1.
 */
int64_t purge_plan(struct draft *draft, const struct value *paths, bool uploads_only,
                   struct fault *fault);

/* It can be repeated after a crash. */
int purge_finish(const struct conversation *conversation, const struct value *chore,
                 struct fault *fault);
