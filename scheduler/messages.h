/*
 * What the scripts in common/redis/lua tell the scheduler. Each is a msgpack map, which is read
 * here and nowhere else. A decoded message points into the arena that it was given.
 */
#pragma once

#include "common/base/digest.h"
#include "common/protocol/node_description.h"
#include "common/protocol/operations.h"

/* Part of the answers of lead.lua and tick.lua. */
struct server_state {
    int64_t now_ms;
    int64_t maxmemory;        /* 0 if there is no limit, or it is not known */
    bool has_explain_actions; /* an operator has overridden the setting */
    bool explain_actions;
};

struct node_member {
    const char *id;
    bool present; /* false, with an empty description, once the node is gone */
    struct node_description description;
};

/* A job's record in the `attempts` hash. It holds no pointers, so a copy outlasts the arena. */
struct attempt_record {
    int64_t attempts;
    bool committing, cancelled, expired, lost;
    bool running; /* the fields below hold only if it is */
    char node[TOKEN_SIZE], token[TOKEN_SIZE];
    enum lane lane;
    int64_t since_ms;
};

struct recorded_job {
    const char *entry;
    struct attempt_record record;
};

/* With `leads`, this is all the state that the jobs stream does not hold. */
struct lead_answer {
    const char *eviction_policy;
    bool leads;
    struct server_state server;
    const char *accepted; /* the last entry that an earlier scheduler announced */
    struct node_member *nodes;
    struct recorded_job *jobs;
    size_t node_count, job_count;
};

struct tick_answer {
    struct server_state server;
    bool more; /* the script left work undone, and should run again at once */
};

/* The sizes of the next jobs, measured without reading them. */
struct peek_answer {
    int64_t count; /* how many can safely be read together */
    bool crowded;  /* another follows that does not fit */
    /* The rest is about the first job, if it does not fit even alone; else `entry` is NULL. */
    const char *entry;
    int64_t bytes;
    const struct value *outline; /* the packed job without its long fields */
    int64_t now_ms;
};

/* One message of the signals stream. */
struct queue_signal {
    enum signal_kind {
        SIGNAL_NODE,     /* a node has joined, begun to drain or gone */
        SIGNAL_FINISHED, /* an attempt has published its result */
        SIGNAL_DECLINED, /* an attempt never began, because its node takes no more jobs */
        SIGNAL_RELEASED, /* an attempt was lost */
    } kind;
    struct node_member node;   /* of SIGNAL_NODE */
    const char *entry, *token; /* of the others */
    const char *reason;        /* this and the rest are of SIGNAL_RELEASED */
    bool committing, cancelled;
};

/* `packed` is the string that Redis sent. */
struct lead_answer messages_decode_lead(struct arena *arena, const struct value *packed);
struct tick_answer messages_decode_tick(struct arena *arena, const struct value *packed);
struct queue_signal messages_decode_signal(struct arena *arena, const struct value *packed);
/* Returns false if `packed` is NULL or holds no answer. */
bool messages_decode_peek(struct peek_answer *peek, struct arena *arena,
                          const struct value *packed);
