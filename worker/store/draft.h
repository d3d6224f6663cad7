/*
 * The next state of a conversation while a job builds it. What a draft writes has names that nobody
 * else uses, so it has no effect until the journal entry that refers to it exists.
 */
#pragma once

#include "common/config/settings.h"
#include "worker/store/journal.h"

struct draft {
    struct conversation *conversation;
    const struct limits *limits;
    bool dry; /* files are described but not stored */
    struct conversation_state state;
    struct manifest manifest;
    struct chores chores;           /* for the entry; see chores.h */
    struct value *written;          /* names in data/ */
    struct value *linked;           /* more of them, whose bytes are durable already */
    const char *flag;               /* raised while there are any; see garbage.h */
    const struct file **by_content; /* the conversation's files, sorted when first needed */
    struct entry entry;
    const char *staged;
};

/* A file's bytes: in memory, or else the start of an open file. */
struct source {
    const char *data;
    int fd;
    int64_t size;
};

/* A file elsewhere in the store whose bytes are durable and never change, and whose hash is known.
 */
struct linked_source {
    int dir;
    const char *name, *sha256;
    int64_t size;
};

void draft_start(struct draft *draft, struct conversation *conversation,
                 const struct limits *limits);
/* Removes what it wrote, and starts again. */
void draft_discard(struct draft *draft);

/* Fails with `invalid_path`, `too_large` or `quota_exceeded` if such a file cannot be added. */
int draft_check(const struct draft *draft, const char *path, int64_t size, struct fault *fault);
int draft_check_folder(const struct draft *draft, const char *path, struct fault *fault);
/* Fails with `quota_exceeded` if there is no room for another journal entry. */
int draft_check_journal(const struct draft *draft, struct fault *fault);
/* Adds or replaces a file. `file` gives its path, time and flags; the rest comes from the bytes. */
int draft_put(struct draft *draft, const struct file *file, const struct source *source,
              struct fault *fault);
/* As draft_put, but it moves no bytes. */
int draft_link(struct draft *draft, const struct file *file, const struct linked_source *source,
               struct fault *fault);

/* How many bytes the context of that name may have within the quota. */
int64_t draft_room_for_context(const struct draft *draft, const char *name);
/* Adds or replaces a context. Check the room first. */
int draft_put_context(struct draft *draft, const char *name, const struct source *source,
                      struct fault *fault);

/* Makes the workspace, with its contexts, that of an earlier revision. */
int draft_restore(struct draft *draft, const struct manifest *then, struct fault *fault);
/* A name for a new file in data/, which is removed if the draft is discarded; or NULL. */
const char *draft_new_name(struct draft *draft, const char *suffix, struct fault *fault);

/* The revision that the conversation has once this is committed. */
int64_t draft_revision(const struct draft *draft);
/* Writes all of it, including `entry`, but commits nothing. */
int draft_stage(struct draft *draft, const struct entry *entry, struct fault *fault);
/* Makes what is staged durable, as it must be before it is committed. */
int draft_sync(const struct draft *draft, struct fault *fault);
/* Commits. If the entry was added, the conversation is now in the drafted state. */
enum journal_outcome draft_commit(struct draft *draft, struct fault *fault);
/* After JOURNAL_TAKEN the draft remains. This stages its entry again, after the present head. */
int draft_restage(struct draft *draft, struct fault *fault);
