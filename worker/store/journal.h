/*
 * A life's numbered entries, from 1 without gaps. Beside them, symbolic links serve as indexes:
 * @ID holds the number of a job's entry, and rN the name of revision N's manifest.
 */
#pragma once

#include "worker/store/conversation.h"

/* Returns 1 with the job's entry, 0 if it has none, or -1. */
int journal_find(const struct conversation *conversation, const char *id, struct entry *entry,
                 struct fault *fault);
/* Returns NULL with a fault. */
const char *journal_manifest_name(const struct conversation *conversation, int64_t revision,
                                  struct fault *fault);

/* Numbers the next entry, writes it to a temporary file, and returns that file's path in the life.
 */
const char *journal_stage(const struct conversation *conversation, struct entry *entry,
                          struct fault *fault);

/* Makes that file durable, as it must be before it is added. */
int journal_sync(const struct conversation *conversation, const char *staged, struct fault *fault);

enum journal_outcome {
    JOURNAL_ADDED,
    JOURNAL_TAKEN,   /* someone else has made that entry */
    JOURNAL_REFUSED, /* with a fault: it was certainly not made */
    JOURNAL_UNSURE,  /* with a fault */
};

/* The point of commitment. The temporary file is removed in any case. */
enum journal_outcome journal_add(const struct conversation *conversation, const char *staged,
                                 struct fault *fault);

/* Whoever added an entry that is not indexed may have failed to do this. */
int journal_make_durable(const struct conversation *conversation, struct fault *fault);

/*
 * Indexing is the last thing done about an entry, so an index shows that all else has been.
 * Returns 1, 0 or -1.
 */
int journal_is_indexed(const struct conversation *conversation, struct fault *fault);
int journal_index_revision(const struct conversation *conversation, struct fault *fault);
int journal_index_job(const struct conversation *conversation, struct fault *fault);
