/*
 * The messages on a node's stream. The script assign.lua gives the node an attempt at a job, and
 * cancel.lua asks it to stop one.
 */
#pragma once

#include "common/protocol/job_description.h"

/* It borrows its strings. */
struct assignment {
    const char *entry; /* the job's id in the jobs stream */
    const char *token; /* names this attempt, until the scripts revoke it */
    int64_t attempt;   /* counted from 1 */
    int64_t queue_ms;
    /* "life:number", the journal entry that a lost attempt was allowed to create; or NULL. */
    const char *settle;
    bool cancelled;
    struct job_description job;
};

struct node_message {
    enum { NODE_MESSAGE_ASSIGN, NODE_MESSAGE_CANCEL } kind;
    struct assignment assignment; /* a cancel has only the token */
    const struct value *payload;  /* if it is small enough to come along; otherwise NULL */
};

/* How many messages a node reads from its stream at a time. Start from {0}. */
struct assignment_pace {
    bool is_behind, is_wary;
};

int64_t assignment_pace_count(const struct assignment_pace *pace);
/* Notes a read's outcome: how many messages it gave, or that it was lost. */
void assignment_pace_note(struct assignment_pace *pace, size_t messages, bool lost);

/*
 * The message points into `arena`. Returns false for one that this version does not know, which is
 * to be passed over.
 */
bool assignment_decode(struct node_message *message, struct arena *arena, const void *data,
                       size_t size);
/* Appends to `out` a message that assigns the attempt, without a payload. */
void assignment_encode(struct buffer *out, const struct assignment *assignment);
