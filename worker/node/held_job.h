/*
 * What a node keeps of a job that it holds, and the question that it puts to Redis at each stage.
 * This does no I/O: attempts.c decides when to ask, and moves the job from stage to stage.
 */
#pragma once

#include "worker/child/message.h"
#include "worker/node/fetch.h"

enum held_stage {
    HELD_FETCHING, /* asking for the payload */
    HELD_WAITING,  /* for a worker or clerk */
    HELD_RUNNING,
    HELD_COMMITTING, /* asking whether it may */
    HELD_PROBING,    /* asking whether a client could read a result of this size */
    HELD_FINISHING,  /* asking to publish the result */
    HELD_RELEASING,  /* asking to take the job back */
};

struct held_job {
    struct arena arena; /* has the strings of all that follows */
    const char *prefix;
    struct assignment assignment;
    enum held_stage stage;
    struct fetch fetch;
    struct buffer body; /* the payload, and later the result */
    bool has_large_result;
    struct commit_request commit;
    struct outcome_summary summary;
    const char *release_reason;
};

/* Takes over `arena`, which `assignment` points into, and leaves it empty. */
void held_job_init(struct held_job *job, const struct assignment *assignment, struct arena *arena,
                   const char *prefix);
void held_job_free(struct held_job *job);

/* These copy what a later question needs. */
void held_job_keep_commit(struct held_job *job, const struct commit_request *commit);
void held_job_keep_result(struct held_job *job, const struct outcome_summary *summary,
                          const char *result, size_t size);
void held_job_keep_reason(struct held_job *job, const char *reason);
/* Redis will not carry the payload or the result: keeps a small result that says so instead. */
void held_job_answer_oversize(struct held_job *job);

/* Whether Redis may refuse the stage's question, or its answer, for its size. */
bool held_job_is_large(const struct held_job *job);
/* Starts a script that takes the job's entry and token first. */
void held_job_script(const struct held_job *job, struct command *command, const char *name);
/* For a stage that asks something. The command borrows from the job and from `scratch`. */
void held_job_question(const struct held_job *job, struct command *command, struct buffer *scratch);
