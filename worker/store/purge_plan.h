/* Deciding what a purge takes, before it is committed. purge.h carries that out. */
#pragma once

#include "worker/store/draft.h"

struct purge_request {
    const struct value *paths; /* files or folders */
    bool uploads_only;         /* only their uploaded versions go, and renames are not followed */
};

/* What a purge will leave that its sender may expect gone. Both are lists of paths. */
struct purge_survivors {
    struct value *copies;   /* in the workspace, with the bytes of a purged version */
    struct value *suspects; /* in earlier revisions, and perhaps what a purged file once was */
};

/*
 * Adds the chore to a draft from which the files have already been removed. Returns how many
 * versions the history holds, or -1.
 */
int64_t purge_plan(struct draft *draft, const struct purge_request *request,
                   struct purge_survivors *survivors, struct fault *fault);
