/*
 * One conversation as the store holds it now. Open it afresh for each job: on NFS, opening a folder
 * is what makes names that another host added visible.
 */
#pragma once

#include "common/base/digest.h"
#include "worker/store/entry.h"
#include "worker/store/manifest.h"

struct conversation {
    struct arena *arena;
    int store; /* borrowed */
    const char *name;
    char life[TOKEN_SIZE];  /* empty while nothing is stored */
    int dir, data, journal; /* the life and two of its folders, or -1 */
    int64_t head;           /* the number of entries */
    struct entry last;      /* entry number `head`; all zero if there is none */
    struct conversation_state state;
    struct manifest manifest;
};

#define AUTO_CONVERSATION __attribute__((cleanup(conversation_close)))
#define CONVERSATION_CLOSED ((struct conversation){.dir = -1, .data = -1, .journal = -1})

/* One that is not stored opens as empty. Close it even if this fails. */
int conversation_open(struct conversation *conversation, struct arena *arena, int store,
                      const char *name, struct fault *fault);
/* As conversation_open, but leaves the manifest empty. */
int conversation_peek(struct conversation *conversation, struct arena *arena, int store,
                      const char *name, struct fault *fault);
/* Opens its folders, and reads nothing. */
int conversation_locate(struct conversation *conversation, struct arena *arena, int store,
                        const char *name, struct fault *fault);
/* Whether one of these failed for what the store holds, rather than because a call failed. */
bool conversation_is_damaged(const struct fault *fault);
int conversation_reopen(struct conversation *conversation, struct fault *fault);
void conversation_close(struct conversation *conversation);

/* Gives it a life if it has none. That becomes durable with its first entry. */
int conversation_begin(struct conversation *conversation, struct fault *fault);
/* Names the entry that comes next, as "LIFE:NUMBER". */
const char *conversation_next_mark(const struct conversation *conversation);
/* Whether its name still has the life that was opened. Returns 1, 0 or -1. */
int conversation_is_in_place(const struct conversation *conversation, struct fault *fault);

int conversation_read_entry(const struct conversation *conversation, struct arena *arena,
                            int64_t number, struct entry *entry, struct fault *fault);
int conversation_read_manifest(const struct conversation *conversation, const char *name,
                               struct manifest *manifest, struct fault *fault);
/* Reads a range of a file into the arena, with a NUL after it. */
const char *conversation_read_file(const struct conversation *conversation, const struct file *file,
                                   int64_t offset, int64_t length, struct fault *fault);
/* Removes a blob or manifest. One that has gone already is no error. */
int conversation_remove_data(const struct conversation *conversation, const char *name,
                             struct fault *fault);
