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
    bool takes_variables; /* no survivor, but as much of a surprise: some revision has a context */
};

/*
 * Adds the chore to a draft from which the files have already been removed, and removes its
 * contexts, since any variable may hold what a file did. Returns 0 if there is nothing to erase,
 * or else more, or -1.
 */
int64_t purge_plan(struct draft *draft, const struct purge_request *request,
                   struct purge_survivors *survivors, struct fault *fault);
