/*
 * Every version that a conversation's files have had, and which of them were one file under
 * different names. The journal says what each `move` did. The renames of a run are inferred: a file
 * was renamed if its name vanished in the revision in which its bytes appeared under another.
 */
#pragma once

#include "common/base/table.h"
#include "worker/store/conversation.h"

/* What one path held during an unbroken range of revisions. */
struct version {
    const char *path;
    const char *sha256; /* NULL for a folder */
    int64_t size;
    bool uploaded;
    int64_t first, last;
    struct version *earlier; /* of the same path, perhaps with a gap between */
    bool vanished;           /* the revision after `last` has no such path */
    bool chosen;
    bool suspect; /* it may be the origin of one that is chosen */
};

struct lineage {
    struct arena *arena;
    struct version **versions; /* in the order of `first` */
    size_t count, room;
    struct table latest;   /* by path */
    struct table released; /* by SHA-256: an int64_t, the bytes of history that it accounts for */
    struct table moves;    /* by the revision that it made: a struct known_move */
    int64_t largest_manifest;
    int64_t context_bytes; /* of history, that contexts account for once the latest have gone too */
    int64_t results_bytes; /* of the journal, that hold what runs displayed */
};

#define AUTO_LINEAGE __attribute__((cleanup(lineage_free)))

/* Start from {0}. Revisions that have been pruned are known as far as the journal lists them. */
int lineage_read(struct lineage *lineage, const struct conversation *conversation,
                 struct fault *fault);
void lineage_free(struct lineage *lineage);

/*
 * Given the versions that are `chosen`, also chooses what those certainly were before they were
 * renamed, and marks as `suspect` what they may have been.
 */
void lineage_trace(struct lineage *lineage);
