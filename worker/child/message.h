/*
 * What a node and its children say to each other. A message has a kind, a head whose shape the kind
 * fixes, and for some kinds a body. Both ends are the same binary, so none of this is versioned.
 */
#pragma once

#include "common/config/limits.h"
#include "common/protocol/assignment.h"
#include "common/protocol/outcome_summary.h"
#include "worker/operations/task/child_context.h"

enum message_kind {
    /* To the child. */
    MESSAGE_CONFIG,  /* always the first; the body is a struct child_config */
    MESSAGE_JOB,     /* the body is the payload */
    MESSAGE_CANCEL,  /* stop the job in hand, if there is one */
    MESSAGE_VERDICT, /* the answer to MESSAGE_COMMIT */
    /* To the node. */
    MESSAGE_FILTER,  /* the listener of its allow-list is attached */
    MESSAGE_READY,   /* it takes jobs from here on */
    MESSAGE_FAILED,  /* it cannot go on */
    MESSAGE_EVENT,   /* the body is an event to publish */
    MESSAGE_EXTEND,  /* the job has many bytes to move, and needs more time */
    MESSAGE_COMMIT,  /* it asks for leave to commit */
    MESSAGE_RESULT,  /* the body is the result, and the attempt is over */
    MESSAGE_RELEASE, /* it gives the job back, and the attempt is over */
    MESSAGE_KINDS,
};

enum message_way { MESSAGE_TO_CHILD, MESSAGE_TO_NODE };

struct commit_request {
    const char *mark;    /* "life:number", the journal entry that it wants to create */
    bool records_cancel; /* that entry says that the job was cancelled */
};

/* It borrows its strings and its body. */
struct message {
    enum message_kind kind;
    union {
        struct assignment assignment;   /* JOB */
        enum commit_leave verdict;      /* VERDICT */
        const char *reason;             /* FAILED, RELEASE */
        const char *event_type;         /* EVENT */
        int64_t extra_ms;               /* EXTEND */
        struct commit_request commit;   /* COMMIT */
        struct outcome_summary summary; /* RESULT */
    };
    struct limits limits; /* JOB: those of its tenant */
    const char *body;
    size_t size;
};

/* Appends the head to `out`. */
void message_encode_head(struct buffer *out, const struct message *message);

/* Whether a message of this kind, with a body of this size, may travel this way. */
bool message_is_allowed(uint32_t kind, uint64_t body_size, enum message_way way);
/*
 * Completes a message whose kind is set, with strings in `arena`. Returns false if the head does
 * not have that kind's shape.
 */
bool message_decode_head(struct message *message, struct arena *arena, const void *head,
                         size_t size);
