/* A job between `accepted` and its result, as the scheduler remembers it. */
#pragma once

#include "common/protocol/job.h"
#include "scheduler/entry_id.h"
#include "scheduler/policy/policy.h"

struct queued {
    struct ticket ticket;
    struct job job; /* without fields and warnings */
    char entry[ENTRY_ID_SIZE];
    char node[TOKEN_SIZE], token[TOKEN_SIZE]; /* empty unless it is running */
    int64_t timeout_ms;
    int64_t attempts;
    bool journalled, committing;
    bool cancelled, expired, lost;           /* why it may not run any more */
    struct queued *earlier, *later, *latest; /* see sendings.h */
    char strings[];                          /* what `job` points to */
};

/* Copies what it needs of the job, and leaves the ticket empty. One free() releases it. */
struct queued *queued_new(const char *entry, const struct job *job);
