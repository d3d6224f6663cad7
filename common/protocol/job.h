/* Decoding and validating a job. The scheduler and the workers share this one reading of it. */
#pragma once

#include "common/base/digest.h"
#include "common/protocol/operations.h"

#define JOB_NAME_RULE "1 to 128 of A-Z a-z 0-9 _ . : - and not start with a dot"
#define JOB_STREAM_ADVICE                                                                          \
    "send large files in parts with upload_part, as current clients do by themselves"
/* The `limit_mb` for a job whose size is judged elsewhere. */
#define JOB_ANY_SIZE UINT32_MAX

enum { JOB_VERSION = 1, JOB_NAME_SIZE = 129, JOB_NO_WAIT_LIMIT = -1 };

struct job {
    /* Set whenever they can be read, also for a job that is refused. */
    const char *id, *conversation, *tenant, *explain, *trace;
    const char *user;     /* the person within the tenant, or NULL */
    const char *reply_to; /* the name of the reply stream; by default the conversation */
    struct value *warnings;

    const struct operation *op;
    bool batch;
    int64_t max_wait_ms;
    /* The operation's fields in a fixed order, text as str, numbers as int and paths clean. */
    struct value *fields;
};

/* Keys and values for a log line. */
#define JOB_LOG_FIELDS(job)                                                                        \
    "job", (job)->id, "conversation", (job)->conversation, "tenant", (job)->tenant, "trace",       \
        (job)->trace

/*
 * The job points into `arena` and `data`. One over `limit_mb` is refused as too large. If this
 * fails, job_is_answerable says what to do.
 */
int job_decode(struct job *job, struct arena *arena, const void *data, size_t size,
               int64_t limit_mb, struct fault *fault);
/* The check that job_decode makes of the size. */
int job_check_size(size_t size, int64_t limit_mb, struct fault *fault);

bool job_is_name(const char *text);
bool job_is_answerable(const struct job *job);
/* Whether its outcome is recorded under its id, so that a resend does not repeat it. */
bool job_is_journalled(const struct job *job);
/* Whether it waits for the earlier jobs of its conversation. */
bool job_takes_turn(const struct job *job);
/* Equal for two jobs exactly when they ask for the same thing, for the same user. */
void job_fingerprint(const struct job *job, char hex[DIGEST_SIZE]);
